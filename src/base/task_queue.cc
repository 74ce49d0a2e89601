#include "base/task_queue.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/fork.h"
#include "base/start_thread.h"
#include "base/threads.h"

namespace ab {

struct TaskQueue::State {
  const int fork_depth = ForkDepth();
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> tasks;
  bool busy = false;
  bool stopping = false;
  std::atomic<bool> wanted{false};  // Whether the thread has something to do; polled without lock.
  std::thread thread;

  void Announce() {
    wanted.store(!busy && (!tasks.empty() || stopping), std::memory_order_relaxed);
    changed.notify_all();
  }

  void Serve() {
    os::NameThisThread("anabranch-queue");
    const auto is_wanted = [&] { return wanted.load(std::memory_order_relaxed); };
    while (true) {
      SpinUntil(is_wanted);
      std::unique_lock lock(mutex);
      changed.wait(lock, is_wanted);
      if (tasks.empty()) return;
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      busy = true;
      wanted.store(false, std::memory_order_relaxed);
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      busy = false;
      Announce();
    }
  }
};

TaskQueue::TaskQueue() : state_(std::make_unique<State>().release()) {}

TaskQueue::~TaskQueue() {
  const std::unique_ptr<State> last(&state());
  {
    const std::lock_guard lock(last->mutex);
    last->stopping = true;
    last->Announce();
  }
  if (last->thread.joinable()) last->thread.join();
}

// A parent's state is abandoned, not destroyed: its thread is gone and its mutex may be locked.
TaskQueue::State& TaskQueue::state() {
  State* current = state_.load(std::memory_order_acquire);
  if (current->fork_depth == ForkDepth()) return *current;
  auto fresh = std::make_unique<State>();
  return state_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

void TaskQueue::Add(std::function<void()> task, int most_pending) {
  State& s = state();
  std::unique_lock lock(s.mutex);
  if (!s.thread.joinable()) s.thread = StartThread([&s] { s.Serve(); });
  if (most_pending > 0) {
    s.changed.wait(lock, [&] { return std::ssize(s.tasks) + (s.busy ? 1 : 0) < most_pending; });
  }
  s.tasks.push_back(std::move(task));
  s.Announce();
}

void TaskQueue::Drain() {
  State& s = state();
  std::unique_lock lock(s.mutex);
  s.changed.wait(lock, [&] { return !s.busy && s.tasks.empty(); });
}

bool TaskQueue::TryTakeTurn() {
  State& s = state();
  const std::lock_guard lock(s.mutex);
  if (s.busy || !s.tasks.empty()) return false;
  s.busy = true;
  return true;
}

void TaskQueue::EndTurn() {
  State& s = state();
  const std::lock_guard lock(s.mutex);
  s.busy = false;
  s.Announce();
}

}  // namespace ab
