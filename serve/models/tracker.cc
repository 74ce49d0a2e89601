#include "serve/models/tracker.h"

#include <algorithm>
#include <ranges>
#include <thread>

#include "base/os/pages.h"
#include "serve/models/report.h"

namespace anabranch::serve {

using Status = api::ModelVersionStatus;

void Tracker::Configure(std::optional<api::ModelConfig> config) {
  config_ = std::move(config);
  served_.is_wanted = config_.has_value();
  failures_.clear();
}

void Tracker::Poll() {
  trouble_.reset();
  try {
    const Folders candidates = config_ ? Candidates() : Folders();
    std::erase_if(failures_, [&](const auto& each) { return !candidates.contains(each.first); });
    const Folders kept = LoadWanted(candidates);
    MoveLabels();
    if (!kept.empty() || candidates.empty()) UnloadAllBut(kept);
    if (config_ && candidates.empty()) {
      throw Failure(TF_NOT_FOUND,
                    "{0} has no version that is wanted. Each is a numbered folder, such as {0}/1.",
                    config_->base_path());
    }
    logged_trouble_.clear();
  } catch (const Error& error) {
    trouble_ = error;
    if (std::exchange(logged_trouble_, error.what()) != error.what())
      Log("{}: {}", name_, error.what());
  }
  Publish();
}

Tracker::Folders Tracker::Candidates() const {
  Folders folders;
  try {
    folders = VersionFolders(config_->base_path());
  } catch (const Error&) {
    if (!options_.is_any_model) throw;
  }
  if (options_.is_any_model && folders.empty()) return {{1, config_->base_path()}};
  const api::ServableVersionPolicy& policy = config_->model_version_policy();
  std::erase_if(folders, [&](const auto& each) {
    return policy.has_specific() &&
           std::ranges::count(policy.specific().versions(), each.first) == 0;
  });
  return folders;
}

// The latest are those that load, so a broken one lets the next in line serve.
Tracker::Folders Tracker::LoadWanted(const Folders& candidates) {
  Folders loaded;
  for (const auto& [number, path] : std::views::reverse(candidates)) {
    const api::ServableVersionPolicy& policy = config_->model_version_policy();
    if (!policy.has_all() && !policy.has_specific() &&
        loaded.size() == std::max(policy.latest().num_versions(), 1U))
      break;
    if (Load(number, path)) loaded.emplace(number, path);
  }
  return loaded;
}

bool Tracker::Load(int64_t number, const std::string& path) {
  using Seconds = std::chrono::duration<double>;
  const auto old = served_.available.find(number);
  const bool is_replacing = old != served_.available.end();
  if (is_replacing && old->second->path == path) return true;

  const Stamp stamp(path);
  int tries = 0;
  if (const auto last = failures_.find(number);
      last != failures_.end() && last->second.stamp == stamp) {
    tries = last->second.tries;
    if (tries > options_.load_retries ||
        Clock::now() - last->second.time < Seconds(options_.retry_seconds))
      return false;
  }
  const auto require_unchanged = [&] {
    if (Stamp(path) != stamp) throw Error(TF_UNAVAILABLE, "its files are still being written");
  };
  if (!is_replacing) SetState(number, Status::LOADING);
  Publish();
  try {
    if (stamp.is_fresh) std::this_thread::sleep_for(Seconds(kFreshSeconds));
    require_unchanged();
    const Clock::time_point start = Clock::now();
    VersionPtr version = load_(name_, number, path);
    require_unchanged();
    Log("{}: loaded version {} from {} in {:.2f} s", name_, number, path,
        Seconds(Clock::now() - start).count());
    if (is_replacing) unloaded_.push_back(old->second);
    served_.available[number] = std::move(version);
    failures_.erase(number);
    SetState(number, Status::AVAILABLE);
    Publish();
    return true;
  } catch (const std::exception&) {
    const Error error = CurrentError();
    Log("{}: cannot load version {} from {}: {}", name_, number, path, error.what());
    failures_.insert_or_assign(number, Failed{stamp, tries + 1, Clock::now()});
    SetState(number, is_replacing ? Status::AVAILABLE : Status::END, &error);
    if (!trouble_) trouble_ = error;
    return false;
  }
}

// A label stays with its old version until its new one can take over.
void Tracker::MoveLabels() {
  const std::map<std::string, int64_t> old = std::exchange(served_.labels, {});
  if (!config_) return;
  for (const auto& [label, number] : config_->version_labels()) {
    const bool is_available = served_.available.contains(number);
    served_.labels[label] = is_available || !old.contains(label) ? number : old.at(label);
    if (is_available || options_.allows_early_labels || trouble_) continue;
    trouble_ = Failure(TF_FAILED_PRECONDITION,
                       "the label {} is for version {} of {}, which is not available. Add that to "
                       "the model_version_policy.",
                       Quoted(label), number, Quoted(name_));
  }
}

void Tracker::UnloadAllBut(const Folders& kept) {
  const auto stands_in = [&](int64_t number) {
    return std::ranges::any_of(served_.labels, [&](const auto& label) {
      return label.second == number && config_->version_labels().at(label.first) != number;
    });
  };
  std::erase_if(served_.available, [&](const auto& each) {
    if (kept.contains(each.first) || stands_in(each.first)) return false;
    unloaded_.push_back(each.second);
    SetState(each.first, Status::UNLOADING);
    return true;
  });
}

// It happens here, so that no request has to wait for it.
bool Tracker::FreeUnloaded() {
  for (auto version = unloaded_.begin(); version != unloaded_.end();) {
    if (version->use_count() > 1) {
      ++version;
      continue;
    }
    const int64_t number = (*version)->number;
    version = unloaded_.erase(version);
    os::TrimHeap();  // The library returns the weights' pages, and this those of the graph.
    Log("{}: unloaded version {}", name_, number);
    const auto status = served_.statuses.find(number);
    if (status != served_.statuses.end() && status->second.state() == Status::UNLOADING)
      SetState(number, Status::END);
    Publish();
  }
  return unloaded_.empty();
}

void Tracker::SetState(int64_t number, Status::State state, const Error* error) {
  Status& status = served_.statuses[number];
  status.set_version(number);
  status.set_state(state);
  status.mutable_status()->set_error_code(
      static_cast<api::StatusProto::Code>(error == nullptr ? TF_OK : error->code()));
  status.mutable_status()->set_error_message(error == nullptr ? ""
                                                              : data::Printable(error->what()));
}

void Tracker::Publish() {
  constexpr int kMostEnded = 32;
  const auto has_ended = [](const auto& each) { return each.second.state() == Status::END; };
  while (std::ranges::count_if(served_.statuses, has_ended) > kMostEnded)
    served_.statuses.erase(std::ranges::find_if(served_.statuses, has_ended));
  catalog_.Publish(name_, served_);
}

}  // namespace anabranch::serve
