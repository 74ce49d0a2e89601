#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "framework/instance.h"

namespace ab {

// Where the time of some runs went. For one thread at a time.
class Profile {
 public:
  struct Entry {
    std::string op;
    std::string node;
    int64_t calls = 0;
    double seconds = 0;
    double flops = 0;
  };

  // One call of an entry's step.
  struct Event {
    size_t entry;
    double start;  // In seconds since the profile was made.
    double seconds;
  };

  // For a step that has just ended.
  void Add(const InstancePtr& instance, double seconds, double flops) {
    const auto [found, is_new] = indices_.try_emplace(instance, entries_.size());
    if (is_new) entries_.push_back({std::string(instance->op->name()), instance->name});
    Entry& entry = entries_[found->second];
    ++entry.calls;
    entry.seconds += seconds;
    entry.flops += flops;
    if (events_.size() == kMostEvents) return;
    const std::chrono::duration<double> now = std::chrono::steady_clock::now() - made_;
    events_.push_back({found->second, now.count() - seconds, seconds});
  }

  // In the order in which the steps first ran.
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Event>& events() const { return events_; }

 private:
  static constexpr size_t kMostEvents = 100'000;

  std::chrono::steady_clock::time_point made_ = std::chrono::steady_clock::now();
  std::map<InstancePtr, size_t> indices_;
  std::vector<Entry> entries_;
  std::vector<Event> events_;
};

}  // namespace ab
