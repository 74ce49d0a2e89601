#include "ops/queue/queue.h"

#include <algorithm>
#include <cmath>

#include "ops/random/seeds.h"

namespace ab {
namespace {

bool IsLessUrgent(const Queue::Tuple& a, const Queue::Tuple& b) {
  return a[0].scalar<int64_t>() > b[0].scalar<int64_t>();
}

}  // namespace

// A place in a line, with the queue locked except while it waits.
class Queue::Place {
 public:
  Place(Queue& queue, Line& line, const Environment& environment)
      : queue_(queue),
        line_(line),
        environment_(environment),
        lock_(queue.Locked()),
        entry_(line.insert(line.end(), this)) {}
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() {
    line_.erase(entry_);
    queue_.changed_.notify_all();
  }

  // Waits to be first in line, and for `is_ready`.
  void Await(FunctionRef<bool()> is_ready) {
    const auto may_go = [&] { return line_.front() == this && is_ready(); };
    if (may_go()) return;
    queue_.changed_.notify_all();  // What it has done so far may be what the other line waits for.
    environment_.Await(lock_, queue_.changed_, INFINITY, may_go);
  }

 private:
  Queue& queue_;
  Line& line_;
  const Environment& environment_;
  Lock lock_;
  Line::iterator entry_;
};

Queue::Queue(Spec spec) : spec_(std::move(spec)), random_(StreamOfSeeds(spec_.seed, spec_.seed2)) {}

// Those who waited in the parent of a fork do not exist in the child.
Queue::Lock Queue::Locked() {
  Lock lock(mutex_);
  if (std::exchange(forks_, ForkDepth()) != ForkDepth()) {
    std::construct_at(&changed_);
    putters_.clear();
    takers_.clear();
  }
  return lock;
}

int64_t Queue::size() {
  const Lock lock = Locked();
  return std::ssize(tuples_);
}

bool Queue::is_closed() {
  const Lock lock = Locked();
  return is_closed_;
}

void Queue::Put(int64_t count, FunctionRef<Tuple(int64_t)> tuple, const Environment& environment) {
  Place place(*this, putters_, environment);
  for (int64_t i = 0; i < count; ++i) {
    place.Await([&] { return is_closed_ || std::ssize(tuples_) < spec_.capacity; });
    if (is_closed_) throw Cancelled("the queue is closed");
    if (i > 0) environment.CheckAlive();
    Insert(tuple(i), false);
  }
}

// It takes them as they come, so that a batch may be larger than the queue. The lowest can only be
// chosen once there are enough.
std::vector<Queue::Tuple> Queue::Take(int64_t count, bool may_be_fewer,
                                      const Environment& environment) {
  Place place(*this, takers_, environment);
  std::vector<Tuple> taken;
  try {
    while (std::ssize(taken) < count) {
      const int64_t wanted = count - std::ssize(taken);
      const int64_t enough = spec_.order == Order::kLowestFirst ? wanted : spec_.least_left + 1;
      place.Await([&] { return is_closed_ || std::ssize(tuples_) >= enough; });
      if (is_closed_ && tuples_.empty() && may_be_fewer && !taken.empty()) break;
      if (is_closed_ && std::ssize(tuples_) < (may_be_fewer ? 1 : wanted)) {
        throw OutOfRange("the queue is closed, and has {} elements where {} are needed",
                         tuples_.size() + taken.size(), count);
      }
      taken.push_back(TakeOne());
    }
  } catch (const Error&) {
    for (; !taken.empty(); taken.pop_back()) Insert(std::move(taken.back()), true);
    throw;
  }
  return taken;
}

void Queue::Close(bool cancels_puts, const Environment& environment) {
  if (cancels_puts) {
    const Lock lock = Locked();
    is_closed_ = true;
    return changed_.notify_all();
  }
  Place place(*this, putters_, environment);
  place.Await([] { return true; });
  if (std::exchange(is_closed_, true)) throw Cancelled("the queue is closed already");
}

Queue::Tuple Queue::TakeOne() {
  if (spec_.order == Order::kLowestFirst) std::ranges::pop_heap(tuples_, IsLessUrgent);
  if (spec_.order == Order::kRandom) tuples_.back().swap(tuples_[random_() % tuples_.size()]);
  const bool is_last = spec_.order == Order::kLowestFirst || spec_.order == Order::kRandom;
  Tuple tuple = std::move(is_last ? tuples_.back() : tuples_.front());
  is_last ? tuples_.pop_back() : tuples_.pop_front();
  return tuple;
}

void Queue::Insert(Tuple tuple, bool at_front) {
  const bool is_heap = spec_.order == Order::kLowestFirst;
  tuples_.insert(at_front && !is_heap ? tuples_.begin() : tuples_.end(), std::move(tuple));
  if (is_heap) std::ranges::push_heap(tuples_, IsLessUrgent);
}

}  // namespace ab
