#include "base/threads.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/cores.h"
#include "base/cpu.h"
#include "base/fork.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/start_thread.h"

namespace ab {
namespace {

// Long enough to bridge the serial steps between two threaded kernels of a model.
constexpr std::chrono::microseconds kSpinTime{300};

// Handing work to a spinning thread and collecting it costs about 1,500 cycles, and the data then
// lies in another core's cache. Below this much work a thread does not repay that.
constexpr double kMinCyclesPerThread = 12'000;

// Enough pieces that a thread which starts late or is preempted costs little.
constexpr int64_t kRangesPerThread = 4;

thread_local int thread_limit = kMaxThreads;

// The cores that this thread counts on. It claims them when it first has work to share out, so
// that a tiny model touches no shared memory.
constexpr int kNotSharing = -1;
thread_local int claim = kNotSharing;
thread_local int cores_of_claim = 0;  // How many the thread could use when it made its claim.

struct Job;
class Worker;

// One thread's part in a job.
struct alignas(kAlignment) Share {
  std::atomic<int64_t> next;
  int64_t end;
  Job* job;
  Worker* worker;
};

struct Job {
  FunctionRef<void(int64_t)> task;
  std::span<Share> shares;
  std::atomic<int> helpers{0};  // Workers that were offered a share and have not left.
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  // Runs `own`, then whatever is left of the other shares.
  void Work(Share& own) noexcept {
    const size_t first = &own - shares.data();
    for (size_t i = 0; i < shares.size(); ++i) {
      Share& share = shares[(first + i) % shares.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) Run(index);
      }
    }
  }

  void Run(int64_t index) noexcept {
    if (failed.load(std::memory_order_relaxed)) return;
    try {
      task(index);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

// A thread with a mailbox for one share. The mailbox goes from empty to a share (Offer), then back
// (Withdraw) or to busy (the thread took it) and back.
class alignas(kAlignment) Worker {
 public:
  // False if the system refuses a thread.
  bool Start() {
    try {
      std::thread thread = StartThread([this] { Serve(); });
      thread_ = thread.native_handle();
      thread.detach();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void AlsoRunOn(const os::CoreSet& cores) const { os::AlsoRunOn(thread_, cores); }

  bool Offer(Share& share) {
    void* empty = nullptr;
    if (!mailbox_.compare_exchange_strong(empty, &share)) return false;
    if (asleep_.load()) {
      const std::lock_guard lock(mutex_);
      wake_.notify_one();
    }
    return true;
  }

  bool Withdraw(Share& share) {
    void* offered = &share;
    return mailbox_.compare_exchange_strong(offered, nullptr);
  }

 private:
  [[noreturn]] void Serve() {
    os::NameThisThread("anabranch");
    const ScopedFloatMode float_mode;
    thread_limit = 1;
    while (true) {
      AwaitOffer();
      void* offered = mailbox_.load();
      if (offered == nullptr || !mailbox_.compare_exchange_strong(offered, this)) continue;
      Share& share = *static_cast<Share*>(offered);
      Job& job = *share.job;
      job.Work(share);
      mailbox_.store(nullptr);
      job.helpers.fetch_sub(1, std::memory_order_release);  // The job may be gone after this.
    }
  }

  void AwaitOffer() {
    if (SpinUntil([&] { return mailbox_.load(std::memory_order_relaxed) != nullptr; })) return;
    std::unique_lock lock(mutex_);
    asleep_.store(true);
    // Any wake-up returns to spinning: even if this offer was withdrawn, the next one is near.
    if (mailbox_.load() == nullptr) wake_.wait(lock);  // NOLINT(*-spuriously-wake-up-functions)
    asleep_.store(false);
  }

  std::atomic<void*> mailbox_{nullptr};  // Null, a Share, or `this` for busy.
  std::atomic<bool> asleep_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread::native_handle_type thread_{};
};

class Pool {
 public:
  // Never destroyed: workers outlive main, and the library is linked so as not to be unloaded.
  static Pool& Get() {
    alignas(Pool) static std::byte storage[sizeof(Pool)];
    static Pool* const pool = [] {
      // A child has none of the threads, and perhaps a locked mutex.
      os::OnFork(nullptr, nullptr, [] { std::construct_at(reinterpret_cast<Pool*>(storage)); });
      return std::construct_at(reinterpret_cast<Pool*>(storage));
    }();
    return *pool;
  }

  void Run(Job& job) {
    const std::span<Share> offered = job.shares.subspan(1);
    const size_t workers = Grow(offered.size());
    ShareCallersCores(workers);
    size_t candidate = 0;
    for (Share& share : offered) {
      job.helpers.fetch_add(1, std::memory_order_relaxed);
      while (candidate < workers && !workers_[candidate]->Offer(share)) ++candidate;
      if (candidate == workers) {
        job.helpers.fetch_sub(1, std::memory_order_relaxed);
        break;
      }
      share.worker = workers_[candidate++].get();
    }
    job.Work(job.shares[0]);
    for (Share& share : offered) {
      if (share.worker != nullptr && share.worker->Withdraw(share)) {
        job.helpers.fetch_sub(1, std::memory_order_relaxed);
      }
    }
    while (!SpinUntil([&] { return job.helpers.load(std::memory_order_acquire) == 0; })) {
      std::this_thread::yield();
    }
  }

  // Of all threads.
  std::atomic<int>& claims() { return claims_; }

 private:
  // Tries to have `wanted` workers, and returns how many there are.
  size_t Grow(size_t wanted) {
    if (const size_t size = size_.load(std::memory_order_acquire); size >= wanted) return size;
    const std::lock_guard lock(mutex_);
    while (size_ < wanted) {
      auto worker = std::make_unique<Worker>();
      if (!worker->Start()) break;
      workers_[size_] = std::move(worker);
      ++size_;
    }
    return size_;
  }

  // A worker is born with the affinity of whoever started it, but serves every caller. So it may
  // run wherever one of them may.
  void ShareCallersCores(size_t workers) {
    thread_local os::CoreSet shared{};
    thread_local std::pair<int, size_t> shared_with{};
    const os::CoreSet& own = AvailableCores().mask;
    if (own == shared && shared_with == std::pair(ForkDepth(), workers)) return;
    shared = own;
    shared_with = {ForkDepth(), workers};
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < workers; ++i) workers_[i]->AlsoRunOn(own);
  }

  std::mutex mutex_;
  std::atomic<size_t> size_{0};
  std::array<std::unique_ptr<Worker>, kMaxThreads> workers_;
  alignas(kAlignment) std::atomic<int> claims_{0};
};

// Where the `index`th of `parts` near-equal parts of [0, count) begins.
int64_t PartBegin(int64_t count, int64_t parts, int64_t index) {
  return count / parts * index + std::min(index, count % parts);
}

void RunOnThreads(int threads, int64_t count, FunctionRef<void(int64_t)> task) {
  const Scratch<Share> shares(threads);
  Job job{task, shares.span()};
  for (int i = 0; i < threads; ++i) {
    Share& share = *std::construct_at(&shares[i]);
    share.next.store(PartBegin(count, threads, i), std::memory_order_relaxed);
    share.end = PartBegin(count, threads, i + 1);
    share.job = &job;
  }
  const ScopedThreadLimit no_nesting(1);
  Pool::Get().Run(job);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace

int ThreadLimit() {
  if (thread_limit == 1 && claim != 0) return 1;
  int cores = cores_of_claim;
  if (claim <= 0) cores = thread_limit == 1 ? 1 : AvailableCores().count;
  const int limit = std::min(thread_limit, cores);
  if (claim == kNotSharing) return limit;
  std::atomic<int>& claims = Pool::Get().claims();
  if (claim == 0) {
    cores_of_claim = cores;
    claims.fetch_add(claim = limit, std::memory_order_relaxed);
  }
  const int share = claim * cores / std::max(cores, claims.load(std::memory_order_relaxed));
  return std::clamp(share, 1, limit);
}

ScopedCoreSharing::ScopedCoreSharing() : is_outermost_(claim == kNotSharing) {
  if (is_outermost_) claim = 0;
}

ScopedCoreSharing::~ScopedCoreSharing() {
  if (!is_outermost_) return;
  if (claim > 0) Pool::Get().claims().fetch_sub(claim, std::memory_order_relaxed);
  claim = kNotSharing;
}

int ScopedThreadLimit::Lower(int limit) {
  return std::exchange(thread_limit, std::min(thread_limit, limit));
}

void ScopedThreadLimit::Restore(int limit) { thread_limit = limit; }

int ThreadsFor(double cycles) {
  if (cycles < 2 * kMinCyclesPerThread) return 1;
  return static_cast<int>(std::min<double>(ThreadLimit(), cycles / kMinCyclesPerThread));
}

void ParallelTasks(int64_t count, FunctionRef<void(int64_t)> task) {
  const int threads = count > 1 ? static_cast<int>(std::min<int64_t>(ThreadLimit(), count)) : 1;
  if (threads > 1) return RunOnThreads(threads, count, task);
  for (int64_t i = 0; i < count; ++i) task(i);
}

void ParallelFor(int64_t count, double cycles_per_item, FunctionRef<void(int64_t, int64_t)> range) {
  if (count <= 0) return;
  const double cycles = static_cast<double>(count) * cycles_per_item;
  const int threads = static_cast<int>(std::min<int64_t>(ThreadsFor(cycles), count));
  if (threads == 1) return range(0, count);
  const int64_t ranges = std::min(count, threads * kRangesPerThread);
  RunOnThreads(threads, ranges, [&](int64_t i) {
    range(PartBegin(count, ranges, i), PartBegin(count, ranges, i + 1));
  });
}

bool SpinUntil(FunctionRef<bool()> ready) {
  constexpr int kPollsPerClockRead = 64;
  std::chrono::steady_clock::time_point deadline;
  for (bool first = true;; first = false) {
    for (int i = 0; i < kPollsPerClockRead; ++i) {
      if (ready()) return true;
      CpuRelax();
    }
    const auto now = std::chrono::steady_clock::now();
    if (first) deadline = now + kSpinTime;
    if (now >= deadline) return false;
  }
}

}  // namespace ab
