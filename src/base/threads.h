// Data parallelism on the process's one thread pool.
//
// The caller works too, and finishes the job alone if the workers are busy elsewhere. Workers start
// on first use, so a process whose limit is one thread never has any. A forked child starts afresh.
#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace ab {

// How many threads, this one included, a job started from this thread may use: at most as many as
// this thread has cores to run on. It is 1 inside a task, so nested jobs run in place.
int ThreadLimit();

// Lowers this thread's ThreadLimit for a scope. A limit of zero or less changes nothing.
class ScopedThreadLimit {
 public:
  explicit ScopedThreadLimit(int limit) : saved_(limit > 0 ? Lower(limit) : 0) {}
  ScopedThreadLimit(const ScopedThreadLimit&) = delete;
  ScopedThreadLimit& operator=(const ScopedThreadLimit&) = delete;
  ~ScopedThreadLimit() {
    if (saved_ > 0) Restore(saved_);
  }

 private:
  static int Lower(int limit);
  static void Restore(int limit);

  int saved_;
};

// Marks a thread as running a model. When the limits of such threads add up to more than the cores,
// each ThreadLimit shrinks in proportion, since a worker would only take turns with a caller.
class ScopedCoreSharing {
 public:
  ScopedCoreSharing();
  ScopedCoreSharing(const ScopedCoreSharing&) = delete;
  ScopedCoreSharing& operator=(const ScopedCoreSharing&) = delete;
  ~ScopedCoreSharing();

 private:
  bool is_outermost_;
};

// Runs task(0) to task(count - 1), each once, and rethrows the first exception.
//
// Each thread starts on its own contiguous share and then takes from the others', so equal calls
// give a core the same tasks and it finds their data in its cache.
void ParallelTasks(int64_t count, FunctionRef<void(int64_t)> task);

// The threads worth using for work that takes one thread about `cycles`: at most ThreadLimit().
int ThreadsFor(double cycles);

// Covers [0, count) with calls of range(begin, end). Small work is one call on this thread.
// The ranges depend on the thread count, so results must not.
void ParallelFor(int64_t count, double cycles_per_item, FunctionRef<void(int64_t, int64_t)> range);

// Polls `ready` for about as long as a sleep and a wake-up would cost. False if it never held.
bool SpinUntil(FunctionRef<bool()> ready);

}  // namespace ab
