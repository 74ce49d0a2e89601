#include "base/arena_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <vector>

#include "base/fork.h"

namespace ab {
namespace {

using Arena = AlignedArray<std::byte>;
using ArenaClock = std::chrono::steady_clock;

// An arena that no run takes from one sweep to the next is freed. Making it again costs less than
// the run that needs it, so these can be short.
constexpr unsigned kRunsBetweenSweeps = 256;
constexpr std::chrono::seconds kTimeBetweenSweeps{10};

// Read by every run, and false in most processes.
std::atomic<bool> has_surplus_arenas{false};

class ArenaPool {
 public:
  // Never destroyed, because a host's threads may still run while it exits.
  static ArenaPool& Get() {
    static ArenaPool& pool = *new ArenaPool;
    return pool;
  }

  // Gives the smallest that suits, or else one that is too small and so to be replaced, or none.
  Arena Take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    auto found = std::ranges::lower_bound(idle_, bytes, {}, &Idle::size);
    // A small run must not keep a huge arena alive.
    if (found == idle_.end() || found->size() > std::max(2 * bytes, kIdleArenaBytes)) {
      if (found == idle_.begin()) return {};
      --found;
    }
    Arena arena = std::move(found->arena);
    idle_.erase(found);
    bytes_ -= arena.size();
    return arena;
  }

  bool FollowsLargeRun() {
    const std::lock_guard lock(mutex_);
    return ArenaClock::now() < large_runs_follow_until_;
  }

  // Leaves `arena` alone unless it `is_kept`.
  void Put(Arena& arena, bool is_kept) {
    const std::lock_guard lock(mutex_);
    if (arena.size() > kIdleArenaBytes)
      large_runs_follow_until_ = ArenaClock::now() + kTimeBetweenSweeps;
    if (!is_kept) return;
    // In front of its equals, so that the next run finds it in the cache.
    const auto place = std::ranges::lower_bound(idle_, arena.size(), {}, &Idle::size);
    bytes_ += idle_.insert(place, {std::move(arena)})->size();
    if (bytes_ > kIdleArenaBytes && !has_surplus_arenas) has_surplus_arenas = true;
  }

  void NoteRun() {
    if (++runs_ % kRunsBetweenSweeps != 0 && ArenaClock::now() < next_sweep_.load()) return;
    next_sweep_ = ArenaClock::now() + kTimeBetweenSweeps;
    std::vector<Arena> freed;
    const std::lock_guard lock(mutex_);
    for (size_t i = idle_.size(); i-- > 0;) {
      if (std::exchange(idle_[i].is_recent, false) || bytes_ <= kIdleArenaBytes) continue;
      bytes_ -= freed.emplace_back(std::move(idle_[i].arena)).size();
      idle_.erase(idle_.begin() + static_cast<ptrdiff_t>(i));
    }
    has_surplus_arenas = bytes_ > kIdleArenaBytes;
  }

  bool FreeAll() {
    std::vector<Idle> freed;
    const std::lock_guard lock(mutex_);
    freed.swap(idle_);
    bytes_ = 0;
    return !freed.empty();
  }

 private:
  struct Idle {
    size_t size() const { return arena.size(); }

    Arena arena;
    bool is_recent = true;
  };

  Mutex mutex_;
  std::vector<Idle> idle_;  // The smallest first.
  size_t bytes_ = 0;
  ArenaClock::time_point large_runs_follow_until_;
  std::atomic<unsigned> runs_{0};
  std::atomic<ArenaClock::time_point> next_sweep_{};
};

}  // namespace

ScopedArena::ScopedArena(size_t bytes) {
  if (bytes != 0) {
    memory_ = ArenaPool::Get().Take(bytes);
    if (memory_.size() < bytes) {
      memory_ = {};
      is_kept_ = bytes <= kIdleArenaBytes || ArenaPool::Get().FollowsLargeRun();
      memory_ = Arena(bytes);
    }
  }
  if (has_surplus_arenas.load(std::memory_order_relaxed)) ArenaPool::Get().NoteRun();
}

void ScopedArena::Return() noexcept {
  try {
    ArenaPool::Get().Put(memory_, is_kept_);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the arena is freed instead.
  }
}

bool FreeIdleArenas() { return ArenaPool::Get().FreeAll(); }

}  // namespace ab
