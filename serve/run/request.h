// A request from its arrival to its answer, and the bounds on all that are under way.
#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "data/common/server_module.h"

namespace anabranch::serve {

using Clock = std::chrono::steady_clock;

inline Clock::duration DurationOf(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

// What the requests under way hold together.
struct Load {
  const Limits limits;
  std::atomic<size_t> requests = 0;
  std::atomic<size_t> bytes = 0;
};

// A request's share of the load. Both ways to add to it throw UNAVAILABLE past a limit.
class Share {
 public:
  explicit Share(Load& load) : load_(load) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share();

  void JoinQueue();
  void LeaveQueue();
  void HoldBytes(size_t total);

 private:
  Load& load_;
  bool is_queued_ = false;
  size_t bytes_ = 0;
};

// The encoded reply, or with another code than TF_OK the error's message.
struct Reply {
  TF_Code code;
  std::string bytes;
};

// Of the exception that is being handled.
Reply CurrentFailure();

class Request {
 public:
  Request(Load& load, const char* own_protocol) : share(load), protocol(own_protocol) {}
  virtual ~Request() = default;

  // It is called once, on any thread.
  virtual void Answer(Reply reply) = 0;

  Share share;
  // Set by the port when the deadline has passed or the client has gone.
  std::atomic<bool> is_abandoned = false;

  // For metrics.
  const char* const protocol;
  const char* method = "";
  std::string model;  // Empty until it has been found, so that clients cannot make up labels.
  Clock::time_point start;
};

using RequestPtr = std::shared_ptr<Request>;

}  // namespace anabranch::serve
