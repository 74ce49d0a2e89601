#include "train/step.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/memory.h"
#include "parallel/mpi.h"
#include "parallel/parallel_tensor.h"
#include "runtime/eager/tracer.h"
#include "train/rows.h"

namespace ab::train {

DataParallelStep::DataParallelStep(const DeviceName& device, const Optimizer& optimizer,
                                   std::vector<DType> input_types, Measure measure,
                                   const Group& group)
    : ops_(optimizer.ops()), device_(device), group_(group) {
  const Value probe = ops_.Constant(Tensor::Scalar(0), device);
  if (const auto* parallel = dynamic_cast<const ParallelTensor*>(probe->custom())) {
    is_parallel_ = true;
    replicas_ = components_ = parallel->components().size();
  }
  if (group.uses_mpi) {
    Require(components_ == 1, "under MPI, each process is one replica");
    first_replica_ = Mpi().rank;
    replicas_ = Mpi().size;
  }
  input_types.push_back(DType::kFloat);
  train_ = Trace(input_types, [&](const ValueList& inputs) {
    return TraceTraining(optimizer, measure, inputs);
  });
  evaluate_ = Trace(input_types, [&](const ValueList& inputs) {
    return AllReduce(ops_.OfList("Pack", WeightedSums(measure, inputs)), 0);
  });
}

DataParallelStep::Traced DataParallelStep::Trace(std::span<const DType> input_types,
                                                 FunctionRef<Value(const ValueList&)> body) const {
  static std::atomic<int64_t> count{0};
  Tracer tracer(ops_.context());
  ValueList inputs;
  for (const DType type : input_types)
    inputs.push_back(tracer.AddInput(type, Shape::UnknownRank()));
  Tracer::Traced traced = tracer.Finish(ToHandles({body(inputs)}));
  const std::string name = fmt::format("__training_step_{}", count++);
  const std::shared_ptr<Callable> function = MakeCallable(name, std::move(traced.program));
  // A component that is a client's device knows a function only by its name.
  ops_.context().functions().Link(name, function);
  return {function, ToValues(traced.captures)};
}

// The last input has the weight of each row.
ValueList DataParallelStep::WeightedSums(Measure measure, const ValueList& inputs) const {
  ValueList sums = measure({inputs.begin(), inputs.end() - 1});
  Require(!sums.empty(), "the measure must give a loss");
  for (Value& sum : sums)
    sum = ops_("Sum", {ops_("Mul", {ops_.Reshape(sum, {-1}), inputs.back()}), Scalar(0)});
  return sums;
}

Value DataParallelStep::TraceTraining(const Optimizer& optimizer, Measure measure,
                                      const ValueList& inputs) const {
  Tape tape;
  Handles sources;
  for (const Weight& weight : optimizer.weights()) {
    tape.Watch(*weight.handle);
    sources.push_back(weight.handle);
  }
  const ValueList sums = WeightedSums(measure, inputs);
  tape.Stop();
  std::vector<Tape::Gradient> gradients =
      tape.Differentiate(ops_.context(), ToHandles({sums.front()}), {}, sources, true);
  Require(std::ranges::any_of(gradients, [](const Tape::Gradient& g) { return bool{g.values}; }),
          "the loss depends on none of the variables that are trained");
  if (replicas_ > 1) ReduceInBuckets(optimizer.weights(), gradients);
  optimizer.Apply(gradients);
  return AllReduce(ops_.OfList("Pack", sums), 0);
}

Value DataParallelStep::AllReduce(const Value& x, int instance) const {
  if (replicas_ == 1) return x;
  return ops_("CollectiveReduce", {x},
              {{"communication_hint", std::string(group_.uses_mpi ? "mpi" : "auto")},
               {"group_size", int64_t{replicas_}},
               {"group_key", int64_t{group_.key}},
               {"instance_key", int64_t{instance}},
               {"merge_op", std::string("Add")},
               {"final_op", std::string("Id")},
               {"subdiv_offsets", std::vector<int64_t>()},
               {"timeout_seconds", group_.timeout_seconds}});
}

void DataParallelStep::ReduceInBuckets(std::span<const Weight> weights,
                                       std::span<Tape::Gradient> gradients) const {
  std::vector<size_t> bucket;
  std::vector<int64_t> sizes;
  int instance = 0;
  const auto reduce = [&] {
    ValueList parts;
    for (const size_t i : bucket)
      parts.push_back(ops_.Reshape(Dense(ops_, gradients[i], weights[i]), {-1}));
    const Value axis = Scalar(0);
    const int count = static_cast<int>(parts.size());
    const Value joined = count == 1 ? parts[0] : ops_.OfList("ConcatV2", parts, {axis});
    parts = ops_.RunAll("SplitV",
                        {AllReduce(joined, ++instance), Handle::Of(Tensor::Vector(sizes)), axis},
                        count, {{"num_split", int64_t{count}}});
    for (int i = 0; i < count; ++i)
      gradients[bucket[i]] = {ops_.Reshape(parts[i], weights[bucket[i]].shape), {}};
    bucket.clear();
    sizes.clear();
  };
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!gradients[i].values) continue;
    const int64_t size = weights[i].shape.num_elements();
    if (!bucket.empty() && (std::reduce(sizes.begin(), sizes.end(), size) > group_.bucket_size ||
                            weights[i].dtype != weights[bucket[0]].dtype))
      reduce();
    bucket.push_back(i);
    sizes.push_back(size);
  }
  reduce();
}

// All shares are of one size. Where the rows run out, the first is repeated with no weight.
Tensor DataParallelStep::Run(std::span<const Tensor> batch, bool updates) const {
  std::vector<std::string> numbers(batch.size());
  std::vector<NamedInput> named;
  for (size_t i = 0; i < batch.size(); ++i)
    named.push_back({numbers[i] = std::to_string(i), batch[i]});
  const int64_t rows = CountRows(named);
  Require(rows > 0, "a batch needs at least one row");
  const int64_t share = CeilDiv<int64_t>(rows, replicas_);
  std::vector<ValueList> components(batch.size() + 1);
  for (int replica = first_replica_; replica < first_replica_ + components_; ++replica) {
    std::vector<int64_t> chosen;
    std::vector<float> weights;
    for (int64_t row = share * replica; row < share * (replica + 1); ++row) {
      chosen.push_back(row < rows ? row : 0);
      weights.push_back(row < rows ? 1 / static_cast<float>(rows) : 0);
    }
    for (size_t i = 0; i < batch.size(); ++i)
      components[i].push_back(Handle::Of(GatherRows(batch[i], chosen)));
    components.back().push_back(Handle::Of(Tensor::Vector(weights)));
  }
  ValueList inputs;
  for (const ValueList& each : components)
    inputs.push_back(is_parallel_ ? ops_.OfList("TPUReplicatedInput", each, {}, &device_)
                                  : each[0]);
  const Traced& traced = updates ? train_ : evaluate_;
  inputs.insert(inputs.end(), traced.captures.begin(), traced.captures.end());
  return FirstComponent(ops_.Call(traced.function, inputs).front());
}

}  // namespace ab::train
