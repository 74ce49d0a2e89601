#include "serve/run/workers.h"

#include <tuple>
#include "base/os/service.h"

namespace anabranch::serve {

Workers::Workers(int count) {
  for (int i = 0; i < count; ++i) threads_.emplace_back(&Workers::Work, this);
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::Post(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(work));
  // Under the lock: once the work can be done, the server may stop, and this object go.
  changed_.notify_one();
}

void Workers::Work() {
  // So the ports, which do little but are few, still refuse and answer probes when all are busy.
  os::LowerThisThreadsPriority();
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_ending_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    work();
  }
}

}  // namespace anabranch::serve
