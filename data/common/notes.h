// What was dropped, changed or guessed on the way, for whoever has the user's ear.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

namespace anabranch::data {

// Copies share what has been said. For one thread at a time.
class Notes {
 public:
  using Listener = std::function<void(const std::string&)>;

  explicit Notes(Listener listener = {});

  // The same note is said only once.
  void Say(const std::string& note) const;

  // For what may happen to every row. Finish says how often it did, and where first. In `what`, "#"
  // stands for the count and "(s)" for a plural's ending: "skipped # blank line(s)".
  void Count(std::string_view what, const std::function<std::string()>& where = {},
             int64_t times = 1) const;
  void Finish() const;

  // A bad row that is passed over.
  void Skipped(const std::string& why) const;
  int64_t skipped() const { return state_->skipped; }

 private:
  struct Tally {
    int64_t count = 0;
    std::string first;
  };
  struct State {
    Listener listener;
    std::set<std::string> said{};
    std::map<std::string, Tally, std::less<>> tallies{};
    int64_t skipped = 0;
  };

  std::shared_ptr<State> state_;
};

}  // namespace anabranch::data
