// What std::thread does not offer.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>

namespace os {

using CoreSet = std::bitset<1024>;

// Those on which this thread may run.
CoreSet OwnCores();
// Adds to a thread's, where it has inherited fewer than the process has.
void AlsoRunOn(std::thread::native_handle_type thread, const CoreSet& cores);

// The tightest CPU quota of this process's control groups and their ancestors, in cores. `root`
// goes in front of every path that is read.
std::optional<int64_t> QuotaCores(const std::string& root = "");

extern const char* single_threaded_flag;

// True only if the process has no thread but this one.
inline bool IsSingleThreaded() { return *single_threaded_flag != 0; }

void NameThisThread(const char* name);

// Threads that start while it lasts will run none of the host's signal handlers.
class ScopedSignalBlock {
 public:
  ScopedSignalBlock();
  ScopedSignalBlock(const ScopedSignalBlock&) = delete;
  ScopedSignalBlock& operator=(const ScopedSignalBlock&) = delete;
  ~ScopedSignalBlock();

 private:
  [[maybe_unused]] std::array<uint64_t, 16> saved_{};
};

// Any may be null. Always true, so that it can initialise a static.
bool OnFork(void (*before)(), void (*in_parent)(), void (*in_child)());

// A pointer for each thread. Unlike a thread_local's destructor, `at_thread_end` does not run when
// the process exits, where waiting for other threads could hang. The key is never freed.
class ThreadKey {
 public:
  explicit ThreadKey(void (*at_thread_end)(void* value));

  void* Get() const;
  void Set(void* value) const;

 private:
  uintptr_t key_ = 0;
  [[maybe_unused]] void (*at_thread_end_)(void* value);
};

// A thread with a stack of a chosen size. Zero is the system's choice.
struct SizedThread {
  void (*work)(void*);
  void* argument;
  void* handle = nullptr;

  bool Start(size_t stack_bytes, size_t guard_bytes);
  void Join() const;
};

}  // namespace os
