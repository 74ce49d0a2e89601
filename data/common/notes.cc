#include "data/common/notes.h"

#include <utility>

#include "data/common/text.h"

namespace anabranch::data {

Notes::Notes(Listener listener)
    : state_(std::make_shared<State>(State{listener ? std::move(listener) : [](const auto&) {}})) {}

void Notes::Say(const std::string& note) const {
  // A folder may have a note for each of a million files. Those are then said again.
  constexpr size_t kMostRemembered = 1000;
  if (state_->said.size() == kMostRemembered) state_->said.clear();
  if (state_->said.insert(note).second) state_->listener(note);
}

void Notes::Count(std::string_view what, const std::function<std::string()>& where,
                  int64_t times) const {
  if (times == 0) return;
  auto tally = state_->tallies.find(what);
  if (tally == state_->tallies.end())
    tally = state_->tallies.emplace(what, Tally{0, where ? where() : ""}).first;
  tally->second.count += times;
}

void Notes::Finish() const {
  for (const auto& [what, tally] : std::exchange(state_->tallies, {})) {
    std::string note = what;
    note.replace(note.find('#'), 1, std::to_string(tally.count));
    ReplaceAll(note, "(s)", tally.count == 1 ? "" : "s");
    if (!tally.first.empty())
      note += fmt::format(" ({}{})", tally.count == 1 ? "" : "first: ", tally.first);
    state_->listener(note);
  }
}

void Notes::Skipped(const std::string& why) const {
  ++state_->skipped;
  state_->listener("skipped " + why);
}

}  // namespace anabranch::data
