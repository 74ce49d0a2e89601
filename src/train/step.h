// One step of training, with the batch's rows shared out among the components of a parallel device.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "train/optimizer.h"

namespace ab::train {

// The replicas that sum their gradients. anabranch/training.h explains each.
struct Group {
  int key;
  float timeout_seconds;
  int64_t bucket_size;
  bool uses_mpi;
};

class DataParallelStep {
 public:
  // Given some rows of each input, it returns float vectors with a number for each row: the loss,
  // and then any metrics.
  using Measure = FunctionRef<ValueList(const ValueList&)>;

  // Traces `measure`. The optimizer's weights must be on the device, which need not be parallel.
  DataParallelStep(const DeviceName& device, const Optimizer& optimizer,
                   std::vector<DType> input_types, Measure measure, const Group& group);

  // The means over the batch of the loss and the metrics, from before any update.
  Tensor Run(std::span<const Tensor> batch, bool updates) const;

 private:
  struct Traced {
    std::shared_ptr<Callable> function;
    ValueList captures;
  };

  Traced Trace(std::span<const DType> input_types, FunctionRef<Value(const ValueList&)> body) const;
  ValueList WeightedSums(Measure measure, const ValueList& inputs) const;
  Value TraceTraining(const Optimizer& optimizer, Measure measure, const ValueList& inputs) const;
  Value AllReduce(const Value& x, int instance) const;
  void ReduceInBuckets(std::span<const Weight> weights, std::span<Tape::Gradient> gradients) const;

  EagerOps ops_;
  const DeviceName& device_;
  Group group_;
  bool is_parallel_ = false;
  int components_ = 1;
  int first_replica_ = 0;
  int replicas_ = 1;
  Traced train_;
  Traced evaluate_;
};

}  // namespace ab::train
