// Ops on queues.
#include "base/text.h"
#include "framework/handle_forms.h"
#include "framework/shared_name.h"
#include "ops/list/containers.h"
#include "ops/list/padding.h"
#include "ops/queue/queue.h"

namespace ab {
namespace {

Queue::Spec SpecOf(const Attrs& attrs, Queue::Order order) {
  const int64_t capacity = attrs.GetInt("capacity");
  Queue::Spec spec{order, attrs.GetTypes("component_types"), attrs.GetShapes("shapes"),
                   capacity < 0 ? INT32_MAX : capacity};
  if (order == Queue::Order::kLowestFirst) {
    if (!spec.shapes.empty() || spec.types.empty())
      spec.shapes.insert(spec.shapes.begin(), Shape());
    spec.types.insert(spec.types.begin(), DType::kInt64);
  }
  if (order == Queue::Order::kRandom) {
    spec.least_left = attrs.GetInt("min_after_dequeue");
    spec.seed = attrs.GetInt("seed");
    spec.seed2 = attrs.GetInt("seed2");
    Require(spec.least_left >= 0 && spec.least_left < spec.capacity,
            "'min_after_dequeue' is {}, but must be from 0 to below the capacity, {}",
            spec.least_left, spec.capacity);
  }
  const bool pads = order == Queue::Order::kPaddedFifo;
  Require((spec.shapes.empty() && !pads) || spec.shapes.size() == spec.types.size(),
          "there are {} shapes for {} types", spec.shapes.size(), spec.types.size());
  for (const Shape& shape : spec.shapes) {
    Require(pads ? shape.has_rank() : shape.is_complete(), "the {} of {} must be known",
            pads ? "rank" : "sizes", shape);
  }
  return spec;
}

Op DefineQueue(
    std::string_view name, Queue::Order order,
    std::string_view attrs = "component_types: list(type) >= 1; shapes: list(shape) >= 0 = []") {
  const auto prepare = [order](const Site& site) -> Kernel {
    return [spec = SpecOf(site.attrs(), order), name = SharedNameOf(site.instance())](Call& call) {
      const auto queue = call.environment().resources->FindOrCreate<Queue>(
          call.attrs().GetString("container"), name, [&] { return std::make_shared<Queue>(spec); });
      Require(queue->spec() == spec, "'{}' names a queue with other attributes", name);
      call.SetOutput(0, Tensor::OfObject(DType::kResource, queue));
    };
  };
  return DefineBothForms(
      name,
      fmt::format("() -> (handle: $) where {}; capacity: int = -1; container: string = ''; "
                  "shared_name: string = ''",
                  attrs),
      Effect::kReads, [&](Op op) { op.Shape(ScalarShape).AllocatesOutputs().Prepare(prepare); });
}

const Op kFifoQueue = DefineQueue("FIFOQueue", Queue::Order::kFifo);
const Op kPaddingFifoQueue = DefineQueue("PaddingFIFOQueue", Queue::Order::kPaddedFifo);
const Op kPriorityQueue =
    DefineQueue("PriorityQueue", Queue::Order::kLowestFirst,
                "component_types: list(type) >= 0 = []; shapes: list(shape) >= 0");
const Op kRandomShuffleQueue =
    DefineQueue("RandomShuffleQueue", Queue::Order::kRandom,
                "component_types: list(type) >= 1; shapes: list(shape) >= 0 = []; "
                "min_after_dequeue: int = 0; seed: int = 0; seed2: int = 0");

Queue& QueueOf(const Call& call) { return call.input(0).object<Queue>(); }

// The queue of an op that moves tuples of these types.
Queue& QueueOf(const Call& call, std::string_view types_attr) {
  Require(call.attrs().GetInt("timeout_ms") == -1,
          "'timeout_ms' must be -1. Give the run a timeout instead.");
  Queue& queue = QueueOf(call);
  const std::vector<DType>& types = call.attrs().GetTypes(types_attr);
  if (types != queue.spec().types)
    throw InvalidArgument("the queue holds ({}), not ({})", Join(queue.spec().types), Join(types));
  return queue;
}

void Enqueue(Call& call, bool is_batch) {
  Queue& queue = QueueOf(call, "Tcomponents");
  const Queue::Spec& spec = queue.spec();
  Queue::Tuple given;
  for (int i = 1; i < call.num_inputs(); ++i) {
    const Tensor& tensor = given.emplace_back(call.input(i).Detached());
    const Shape shape = tensor.shape().Slice(is_batch ? 1 : 0);
    if (!spec.shapes.empty()) {
      Require(Compatible(shape, spec.shapes[i - 1]), "component {} is {}, but the queue holds {}",
              i - 1, shape, spec.shapes[i - 1]);
    }
    Require(i > 1 || spec.order != Queue::Order::kLowestFirst || shape.is_scalar(),
            "a priority must be a scalar, not {}", shape);
  }
  const auto tuple = [&](int64_t row) {
    Queue::Tuple rows = given;
    for (size_t i = 0; i < rows.size() && is_batch; ++i) rows[i] = given[i].Row(row);
    return rows;
  };
  queue.Put(is_batch ? given[0].dim(0) : 1, tuple, call.environment());
}

void RequireEqualRows(Inference& c) {
  int64_t rows = kUnknown;
  for (int i = 1; i < c.num_inputs(); ++i) rows = Merge(rows, c.shape_of_rank_at_least(i, 1)[0]);
}

Op DefineEnqueue(std::string_view name, bool is_batch) {
  return DefineBothForms(
      name,
      "(handle: $, components: Tcomponents) -> () where "
      "Tcomponents: list(type) >= 1; timeout_ms: int = -1",
      Effect::kWrites, [&](Op op) {
        if (is_batch) op.Shape(RequireEqualRows);
        op.MayBlock().Kernel([is_batch](Call& call) { Enqueue(call, is_batch); });
      });
}

const Op kQueueEnqueue = DefineEnqueue("QueueEnqueue", false);
const Op kQueueEnqueueMany = DefineEnqueue("QueueEnqueueMany", true);

void DequeueOne(Call& call) {
  Queue::Tuple tuple =
      std::move(QueueOf(call, "component_types").Take(1, false, call.environment()).front());
  for (int i = 0; i < call.num_outputs(); ++i) call.SetOutput(i, std::move(tuple[i]));
}

void DequeueBatch(Call& call, bool may_be_fewer) {
  Queue& queue = QueueOf(call, "component_types");
  const Queue::Spec& spec = queue.spec();
  const int64_t count = call.input(1).ToInteger();
  Require(count >= 0, "cannot dequeue {} elements", count);
  Require(!spec.shapes.empty(), "only a queue that was given its `shapes` can make batches");
  std::vector<Queue::Tuple> tuples = queue.Take(count, may_be_fewer, call.environment());
  for (int i = 0; i < call.num_outputs(); ++i) {
    std::vector<Tensor> items(tuples.size());
    for (size_t row = 0; row < tuples.size(); ++row) items[row] = std::move(tuples[row][i]);
    call.SetOutput(i, spec.shapes[i].is_complete()
                          ? StackItems(spec.types[i], spec.shapes[i], items)
                          : StackPadded(items, spec.shapes[i], Tensor::Zeros(spec.types[i], {})));
  }
}

Op DefineDequeue(std::string_view name, std::string_view count, void (*kernel)(Call&)) {
  return DefineBothForms(name,
                         fmt::format("(handle: ${}) -> (components: component_types) where "
                                     "component_types: list(type) >= 1; timeout_ms: int = -1",
                                     count),
                         Effect::kWrites,
                         [&](Op op) { op.MayBlock().AllocatesOutputs().Kernel(kernel); });
}

const Op kQueueDequeue = DefineDequeue("QueueDequeue", "", DequeueOne);
const Op kQueueDequeueMany =
    DefineDequeue("QueueDequeueMany", ", n: int32", [](Call& call) { DequeueBatch(call, false); });
const Op kQueueDequeueUpTo =
    DefineDequeue("QueueDequeueUpTo", ", n: int32", [](Call& call) { DequeueBatch(call, true); });

const Op kQueueClose = DefineBothForms(
    "QueueClose", "(handle: $) -> () where cancel_pending_enqueues: bool = false", Effect::kWrites,
    [](Op op) {
      op.MayBlock().Kernel([](Call& call) {
        QueueOf(call).Close(call.attrs().GetBool("cancel_pending_enqueues"), call.environment());
      });
    });

const Op kQueueSize =
    DefineBothForms("QueueSize", "(handle: $) -> (size: int32)", Effect::kReads, [](Op op) {
      op.Shape(ScalarShape).Kernel([](Call& call) {
        call.output(0).scalar<int32_t>() = static_cast<int32_t>(QueueOf(call).size());
      });
    });

const Op kQueueIsClosed =
    DefineBothForms("QueueIsClosed", "(handle: $) -> (is_closed: bool)", Effect::kReads, [](Op op) {
      op.Shape(ScalarShape).Kernel([](Call& call) {
        call.output(0).scalar<bool>() = QueueOf(call).is_closed();
      });
    });

}  // namespace
}  // namespace ab
