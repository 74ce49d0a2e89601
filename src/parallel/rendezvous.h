// Where a tensor waits between the op that sends it and the one that receives it.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <string>

#include "framework/call.h"
#include "framework/resources.h"

namespace ab {

class Rendezvous final : public Resource {
 public:
  static constexpr std::string_view kKind = "rendezvous";

  static std::shared_ptr<Rendezvous> Of(Resources& shared);

  // TensorFlow's form. The incarnation keeps a restarted sender from being taken for the old one.
  static std::string Key(std::string_view from, uint64_t incarnation, std::string_view to,
                         std::string_view name);

  // Both work within the environment's step. Tensors with one key arrive in order.
  void Send(const std::string& key, const Tensor& value, const Environment& environment);
  Tensor Receive(const std::string& key, const Environment& asking);

  // Drops what the step has left.
  void EndStep(int64_t step_id);

  // In a cluster, `fetch` is asked first. It gives no tensor for a key whose sender is this task.
  // Ops that belong to no step of a function meet in `eager_step`, which for TensorFlow is the id
  // of the client's context.
  using Fetch = std::function<Tensor(const std::string& key, const Environment&)>;
  void JoinCluster(int64_t eager_step, Fetch fetch);

  // From now on, what is sent to either can be received from both.
  void ShareTensorsWith(Rendezvous& other);

  std::string Describe() const override { return std::string(kKind); }

 private:
  struct Table {
    std::mutex mutex;
    std::condition_variable changed;
    std::map<std::pair<int64_t, std::string>, std::deque<Tensor>> waiting;
  };

  std::shared_ptr<Table> table();
  int64_t StepOf(const Environment& environment) const {
    return environment.step_id == Environment::kNoStep ? eager_step_.load() : environment.step_id;
  }

  std::mutex mutex_;
  std::shared_ptr<Table> table_ = std::make_shared<Table>();
  Fetch fetch_;
  std::atomic<int64_t> eager_step_{Environment::kNoStep};
};

}  // namespace ab
