// TF1's tensor arrays: lists that are resources, each element of which is written once. A float
// scalar, the flow, passes through the ops so that the graph orders them.
#include <memory>
#include <mutex>
#include <vector>

#include "framework/op.h"
#include "framework/resources.h"
#include "ops/array/indices.h"
#include "ops/list/containers.h"

namespace ab {
namespace {

class TensorArray final : public Resource {
 public:
  static constexpr std::string_view kKind = "tensor array";

  TensorArray(const Attrs& attrs, int64_t size)
      : dtype_(WithoutRef(attrs.GetType("dtype"))),
        grows_(attrs.GetBool("dynamic_size")),
        clears_(attrs.GetBool("clear_after_read")),
        has_one_shape_(attrs.GetBool("identical_element_shapes")),
        element_shape_(attrs.GetShape("element_shape")),
        elements_(size) {}

  std::string Describe() const override { return std::string(kKind); }

  int64_t size() const {
    const auto lock = LockOpen();
    return std::ssize(elements_);
  }

  Shape element_shape() const {
    const auto lock = LockOpen();
    return element_shape_;
  }

  // Adds to what is known of the elements' shape.
  void Promise(const Shape& shape) {
    const auto lock = LockOpen();
    element_shape_ = Merge(element_shape_, shape);
  }

  void Write(int64_t index, const Tensor& value) {
    const auto lock = LockOpen();
    if (grows_ && index >= std::ssize(elements_)) elements_.resize(index + 1);
    Element& element = At(index);
    Require(value.dtype() == dtype_ && Compatible(value.shape(), element_shape_),
            "cannot put {} in an array of {}{}", value, dtype_, element_shape_);
    Require(!element.value && !element.was_read, "element {} has been written or read already",
            index);
    if (has_one_shape_) element_shape_ = value.shape();
    element.value = value.Detached();
  }

  // An element that was never written is zeros, if their shape is known.
  Tensor Read(int64_t index, DType dtype) {
    const auto lock = LockOpen();
    Require(dtype == dtype_, "the array holds {}, not {}", dtype_, dtype);
    Element& element = At(index);
    Require(!clears_ || !element.was_read,
            "element {} was cleared by an earlier read. Set 'clear_after_read' to false.", index);
    Require(element.value || element_shape_.is_complete(),
            "element {} was never written, and its shape is known only as {}", index,
            element_shape_);
    Tensor value = element.value ? element.value : Tensor::Zeros(dtype_, element_shape_);
    element.was_read = true;
    if (clears_) element.value.Reset();
    return value;
  }

  void Close() {
    const auto lock = LockOpen();
    closed_ = true;
    elements_.clear();
  }

 private:
  struct Element {
    Tensor value;
    bool was_read = false;
  };

  std::unique_lock<std::mutex> LockOpen() const {
    std::unique_lock lock(mutex_);
    Require(!closed_, "the tensor array has been closed");
    return lock;
  }

  Element& At(int64_t index) {
    Require(index >= 0 && index < std::ssize(elements_), "an array of {} has no element {}",
            elements_.size(), index);
    return elements_[index];
  }

  const DType dtype_;
  const bool grows_;
  const bool clears_;
  const bool has_one_shape_;
  mutable std::mutex mutex_;
  Shape element_shape_;
  std::vector<Element> elements_;
  bool closed_ = false;
};

TensorArray& ArrayOf(const Call& call) { return call.input(0).object<TensorArray>(); }

// Reading clears elements, so it is a write too.
Op DefineArrayOp(std::string definition) {
  return Define(std::move(definition)).Stateful().AllocatesOutputs();
}

void SetFlow(Call& call) { call.SetOutput(call.num_outputs() - 1, Tensor::Scalar(0.0F)); }

std::vector<Tensor> ReadAll(const Call& call, std::span<const int64_t> indices) {
  std::vector<Tensor> items(indices.size());
  for (size_t i = 0; i < indices.size(); ++i)
    items[i] = ArrayOf(call).Read(indices[i], call.instance().output_types[0]);
  return items;
}

Shape ShapeOfNothing(const Shape& promised) {
  if (promised.is_complete()) return promised;
  throw Unimplemented("cannot join no elements when their shape is known only as {}", promised);
}

const Op kTensorArrayV3 =
    DefineArrayOp(
        "TensorArrayV3(size: int32) -> (handle: resource, flow: float) "
        "where dtype: type; element_shape: shape = unknown; dynamic_size: bool = false; "
        "clear_after_read: bool = true; identical_element_shapes: bool = false; "
        "tensor_array_name: string = ''")
        .Shape([](Inference& c) {
          c.shape(0, 0);
          ScalarShape(c);
          c.SetContents(
              0, {WithoutRef(c.attrs().GetType("dtype")), c.attrs().GetShape("element_shape")});
        })
        .Kernel([](Call& call) {
          const int64_t size = call.input(0).scalar<int32_t>();
          Require(size >= 0, "an array cannot have {} elements", size);
          call.SetOutput(0, Tensor::OfObject(DType::kResource,
                                             std::make_shared<TensorArray>(call.attrs(), size)));
          SetFlow(call);
        });

const Op kTensorArraySizeV3 =
    Define("TensorArraySizeV3(handle: resource, flow_in: float) -> (size: int32)")
        .Stateful(Effect::kReads)
        .Shape(ScalarShape)
        .Kernel([](Call& call) {
          call.output(0).scalar<int32_t>() = static_cast<int32_t>(ArrayOf(call).size());
        });

const Op kTensorArrayCloseV3 =
    DefineArrayOp("TensorArrayCloseV3(handle: resource) -> ()").Kernel([](Call& call) {
      ArrayOf(call).Close();
    });

const Op kTensorArrayWriteV3 =
    DefineArrayOp(
        "TensorArrayWriteV3(handle: resource, index: int32, value: T, flow_in: float) "
        "-> (flow_out: float) where T: type")
        .Shape([](Inference& c) {
          c.shape(1, 0);
          ScalarShape(c);
        })
        .Kernel([](Call& call) {
          ArrayOf(call).Write(call.input(1).scalar<int32_t>(), call.input(2));
          SetFlow(call);
        });

const Op kTensorArrayReadV3 =
    DefineArrayOp(
        "TensorArrayReadV3(handle: resource, index: int32, flow_in: float) -> (value: dtype) "
        "where dtype: type")
        .Shape([](Inference& c) {
          c.shape(1, 0);
          c.SetShape(0, c.contents(0).shape);
        })
        .Kernel([](Call& call) {
          call.SetOutput(0, ArrayOf(call).Read(call.input(1).scalar<int32_t>(),
                                               call.instance().output_types[0]));
        });

const Op kTensorArrayScatterV3 =
    DefineArrayOp(
        "TensorArrayScatterV3(handle: resource, indices: int32, value: T, flow_in: float) "
        "-> (flow_out: float) where T: type")
        .Shape([](Inference& c) {
          ScalarShape(c);
          const int64_t count = c.shape(1, 1)[0];
          Require(Compatible(count, c.shape_of_rank_at_least(2, 1)[0]),
                  "there are {} indices for the rows of {}", count, c.shape(2));
        })
        .Kernel([](Call& call) {
          const std::vector<Tensor> rows = UnstackItems(call.input(2));
          for (size_t i = 0; i < rows.size(); ++i)
            ArrayOf(call).Write(call.input(1).data<int32_t>()[i], rows[i]);
          SetFlow(call);
        });

const Op kTensorArrayGatherV3 =
    DefineArrayOp(
        "TensorArrayGatherV3(handle: resource, indices: int32, flow_in: float) "
        "-> (value: dtype) where dtype: type; element_shape: shape = unknown")
        .Shape([](Inference& c) {
          c.SetShape(0, Concat(c.shape(1, 1),
                               Merge(c.contents(0).shape, c.attrs().GetShape("element_shape"))));
        })
        .Kernel([](Call& call) {
          TensorArray& array = ArrayOf(call);
          array.Promise(call.attrs().GetShape("element_shape"));
          const std::vector<Tensor> items = ReadAll(call, IndexList(call.input(1)).span());
          const Shape shape =
              items.empty() ? ShapeOfNothing(array.element_shape()) : items[0].shape();
          call.SetOutput(0, StackItems(call.instance().output_types[0], shape, items));
        });

const Op kTensorArraySplitV3 =
    DefineArrayOp(
        "TensorArraySplitV3(handle: resource, value: T, lengths: int64, flow_in: float) "
        "-> (flow_out: float) where T: type")
        .Shape([](Inference& c) {
          c.shape(2, 1);
          ScalarShape(c);
        })
        .Kernel([](Call& call) {
          TensorArray& array = ArrayOf(call);
          const std::vector<Tensor> parts =
              SplitItems(call.input(1), call.input(2).values<int64_t>());
          Require(array.size() <= std::ssize(parts), "there are {} lengths for an array of {}",
                  parts.size(), array.size());
          for (int64_t i = 0; i < std::ssize(parts); ++i) array.Write(i, parts[i]);
          SetFlow(call);
        });

void ConcatArray(Call& call) {
  TensorArray& array = ArrayOf(call);
  const DType dtype = call.instance().output_types[0];
  std::vector<Tensor> items(array.size());
  const std::span<int64_t> lengths = call.Allocate(1, {std::ssize(items)}).values<int64_t>();
  Shape row = call.attrs().GetShape("element_shape_except0");
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    items[i] = array.Read(i, dtype);
    Require(items[i].rank() > 0, "cannot concatenate scalars. Gather them instead.");
    row = Merge(row, items[i].shape().Slice(1));
    lengths[i] = items[i].dim(0);
  }
  call.SetOutput(0, ConcatItems(dtype, items.empty() ? ShapeOfNothing(row) : row, items, lengths));
}

const Op kTensorArrayConcatV3 =
    DefineArrayOp(
        "TensorArrayConcatV3(handle: resource, flow_in: float) "
        "-> (value: dtype, lengths: int64) "
        "where dtype: type; element_shape_except0: shape = unknown")
        .Shape([](Inference& c) {
          c.SetShape(0, Concat({kUnknown}, c.attrs().GetShape("element_shape_except0")));
          c.SetShape(1, {kUnknown});
        })
        .Kernel(ConcatArray);

}  // namespace
}  // namespace ab
