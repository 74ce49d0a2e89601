#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <string>
#include <vector>

#include "base/fork.h"
#include "framework/call.h"
#include "framework/resources.h"
#include "ops/random/philox.h"

namespace ab {

// A queue of tuples of tensors, between runs on any threads. Those that must wait are served in the
// order in which they came, and stop when their run is cancelled or out of time.
class Queue final : public Resource {
 public:
  static constexpr std::string_view kKind = "queue";
  using Tuple = std::vector<Tensor>;

  enum class Order : uint8_t { kFifo, kPaddedFifo, kRandom, kLowestFirst };

  struct Spec {
    Order order;
    std::vector<DType> types;
    std::vector<Shape> shapes;  // Empty if any will do.
    int64_t capacity;
    int64_t least_left = 0;  // While it is open, so many stay behind to be mixed with later ones.
    uint64_t seed = 0;
    uint64_t seed2 = 0;

    friend bool operator==(const Spec&, const Spec&) = default;
  };

  explicit Queue(Spec spec);

  const Spec& spec() const { return spec_; }
  int64_t size();
  bool is_closed();
  std::string Describe() const override { return std::string(kKind); }

  // Adds `count` tuples, which must suit the spec. Throws CANCELLED if the queue is closed.
  void Put(int64_t count, FunctionRef<Tuple(int64_t)> tuple, const Environment& environment);

  // Throws OUT_OF_RANGE if the queue is closed and has too few: none, or without `may_be_fewer`
  // less than `count`. After any error, they are all still in the queue.
  std::vector<Tuple> Take(int64_t count, bool may_be_fewer, const Environment& environment);

  // Puts that are waiting are cancelled, or else waited for.
  void Close(bool cancels_puts, const Environment& environment);

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Line = std::list<const void*>;
  class Place;

  Lock Locked();
  Tuple TakeOne();
  void Insert(Tuple tuple, bool at_front);

  const Spec spec_;
  Mutex mutex_;
  std::condition_variable changed_;
  int forks_ = ForkDepth();
  Line putters_;
  Line takers_;
  std::deque<Tuple> tuples_;  // For kLowestFirst, a heap.
  PhiloxWords random_;
  bool is_closed_ = false;
};

}  // namespace ab
