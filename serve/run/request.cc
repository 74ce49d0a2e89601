#include "serve/run/request.h"

#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

// False if that would pass the limit.
bool TryToAdd(std::atomic<size_t>& total, size_t amount, size_t limit) {
  for (size_t old = total; old + amount <= limit;) {
    if (total.compare_exchange_weak(old, old + amount)) return true;
  }
  return false;
}

}  // namespace

Reply CurrentFailure() {
  const Error error = CurrentError();
  return {error.code(), error.what()};
}

Share::~Share() {
  LeaveQueue();
  load_.bytes -= bytes_;
}

void Share::JoinQueue() {
  is_queued_ = TryToAdd(load_.requests, 1, load_.limits.queue_length);
  if (is_queued_) return;
  throw Failure(TF_UNAVAILABLE, "the server is busy with {} requests. Try again later.",
                load_.limits.queue_length);
}

void Share::LeaveQueue() {
  if (std::exchange(is_queued_, false)) --load_.requests;
}

void Share::HoldBytes(size_t total) {
  if (total <= bytes_) return;
  // One request always fits when it is alone.
  if (!TryToAdd(load_.bytes, total - bytes_, std::max(load_.limits.queue_bytes, total))) {
    throw Failure(TF_UNAVAILABLE, "the server is busy with {} bytes of requests. Try again later.",
                  load_.limits.queue_bytes);
  }
  bytes_ = total;
}

}  // namespace anabranch::serve
