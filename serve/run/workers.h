#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace anabranch::serve {

// A fixed number of threads that take work in the order of its arrival.
class Workers {
 public:
  explicit Workers(int count);
  // Does all that was posted, and all that this posts in turn.
  ~Workers();

  // The work must not throw.
  void Post(std::function<void()> work);

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace anabranch::serve
