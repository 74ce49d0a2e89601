// Slices at places that are known only at run time, and padding. A slice that would stick out is
// moved inside.
#include <algorithm>

#include "ops/xla/elements.h"

namespace ab::xla {
namespace {

void CheckWindow(const Site& site, int starts, const Shape& window) {
  const Shape& whole = site.shape(0);
  Require(Compatible(site.shape(starts, 1)[0], whole.rank()) && window.rank() == whole.rank(),
          "a slice of {} at {} indices does not suit {}", window, site.partial_shape(starts),
          whole);
  for (int axis = 0; axis < whole.rank(); ++axis)
    Require(whole[axis] == kUnknown || window[axis] <= whole[axis],
            "a slice of {} does not fit into {}", window, whole);
}

// In bytes.
int64_t OffsetOfWindow(const Tensor& whole, const Shape& window, const Tensor& starts) {
  const Dims at = starts.ToIntegers();
  int64_t offset = 0;
  for (int axis = 0; axis < whole.rank(); ++axis)
    offset =
        offset * whole.dim(axis) + std::clamp<int64_t>(at[axis], 0, whole.dim(axis) - window[axis]);
  return offset * static_cast<int64_t>(SizeOf(whole.dtype()));
}

const Op kXlaDynamicSlice =
    Define(
        "XlaDynamicSlice(input: T, start_indices: Tindices, const size_indices: Tindices) -> "
        "(output: T) "
        "where T: type; Tindices: index")
        .Shape([](Inference& c) {
          c.SetShape(0, c.ValueAsShape(2));
          if (c.output_shape(0).has_rank()) CheckWindow(c, 1, c.output_shape(0));
        })
        .Prepare([](const Site& site) -> Kernel {
          const Shape& window = site.output_shape(0);
          return [copy = compute::StridedCopy(site.dtype(0), {window, site.shape(0).Strides()},
                                              Layout::Dense(window))](Call& call) {
            const Tensor& whole = call.input(0);
            copy(whole.bytes() + OffsetOfWindow(whole, call.output(0).shape(), call.input(1)),
                 call.output(0).bytes());
          };
        })
        .Gradient([](const Backward& b) -> Symbols {
          return {Emit("XlaDynamicUpdateSlice", {b.x().Zeros(), b.dy(), b.x(1)})};
        });

// In place where it can, as that is how a decoder adds to its cache.
const Op kXlaDynamicUpdateSlice =
    Define(
        "XlaDynamicUpdateSlice(input: T, update: T, indices: Tindices) -> (output: T) where T: "
        "type; Tindices: index")
        .Shape([](Inference& c) {
          SameShape(c);
          CheckWindow(c, 2, c.shape(1));
        })
        .AllocatesOutputs()
        .Prepare([](const Site& site) -> Kernel {
          const Shape& window = site.shape(1);
          if (window.num_elements() == 0)
            return [](Call& call) { call.SetOutput(0, call.TakeInput(0)); };
          return [copy = compute::StridedCopy(site.dtype(0), Layout::Dense(window),
                                              {window, site.shape(0).Strides()})](Call& call) {
            Tensor whole = TakeToChange(call, 0);
            copy(call.input(1).bytes(),
                 whole.bytes() + OffsetOfWindow(whole, call.input(1).shape(), call.input(2)));
            call.SetOutput(0, std::move(whole));
          };
        })
        .Gradient([](const Backward& b) -> Symbols {
          return {Emit("XlaDynamicUpdateSlice", {b.dy(), b.x(1).Zeros(), b.x(2)}),
                  Emit("XlaDynamicSlice", {b.dy(), b.x(2), b.x(1).shape().As(b.x(2).dtype())})};
        });

Padding PaddingOf(const Site& site) {
  const int rank = site.shape(0).rank();
  return {VectorOf(site, 2, rank), VectorOf(site, 3, rank), VectorOf(site, 4, rank)};
}

const Op kXlaPad =
    Define(
        "XlaPad(input: T, padding_value: T, const padding_low: Tindices, const padding_high: "
        "Tindices, "
        "const padding_interior: Tindices) -> (output: T) where T: type; Tindices: index")
        .Shape([](Inference& c) {
          c.shape(1, 0);
          c.SetShape(0, Shape::OfRank(c.shape(0).rank()));
          c.SetShape(0, PaddingOf(c).ShapeOf(c.shape(0)));
        })
        .Prepare([](const Site& site) -> Kernel {
          return [padding = PaddingOf(site)](Call& call) {
            padding.Apply(call.input(0), call.input(1), call.output(0));
          };
        })
        .Gradient([](const Backward& b) -> Symbols {
          const Symbol none = b.x(2).Zeros();
          const Symbol spread = Emit("XlaPad", {b.dy(), b.x(1).Zeros(), -b.x(2), -b.x(3), none});
          return {
              Emit("StridedSlice", {spread, none, spread.shape().As(none.dtype()), b.x(4) + 1})};
        });

const Op kXlaSetDynamicDimensionSize =
    Define(
        "XlaSetDynamicDimensionSize(input: T, const dim_index: int32, const size: int32) -> "
        "(output: T) where T: type")
        .Shape([](Inference& c) {
          Shape shape = c.shape(0);
          int64_t& size = shape[CheckedAxis(c.Int(1), shape.rank())];
          const int64_t bound = std::exchange(size, kUnknown);
          c.SetShape(0, shape);
          size = c.Int(2);
          Require(size >= 0 && (bound == kUnknown || size <= bound),
                  "the size {} is outside its bound of {}", size, bound);
          c.SetShape(0, shape);
        })
        .Kernel([](Call& call) {
          WriteOutputs(call, {Copied(call.input(0),
                                     {call.output(0).shape(), call.input(0).shape().Strides()})});
        });

// Hints to XLA's compiler.
void ForwardEach(Inference& c) {
  for (int i = 0; i < c.num_outputs(); ++i) c.Forward(i, i);
}

const Op kXlaSharding = Define(
                            "XlaSharding(input: T) -> (output: T) where T: type; sharding: string "
                            "= ''; unspecified_dims: list(int) = []")
                            .Shape(ForwardEach)
                            .Gradient(PassGradient);
const Op kXlaOptimizationBarrier =
    Define("XlaOptimizationBarrier(input: T) -> (output: T) where T: list(type) >= 0")
        .Shape(ForwardEach)
        .Gradient(PassGradient);
const Op kXlaSetBound =
    Define("XlaSetBound(input: int32, bound: int32) -> (output: int32)").Shape(ForwardEach);
const Op kXlaReplicaId = Define("XlaReplicaId() -> (id: int32)").Shape([](Inference& c) {
  c.SetConstant(0, Tensor::Scalar(0));
});

// The message has {0}, {1} and so on where the sizes go.
const Op kAssertShapes =
    Define(
        "_AssertShapes(condition: bool, sizes: T) -> () where T: list(type) >= 0; message: string")
        .Stateful()
        .Kernel([](Call& call) {
          if (call.input(0).scalar<bool>()) return;
          std::string message = call.attrs().GetString("message");
          for (int i = 1; i < call.num_inputs(); ++i) {
            const std::string mark = fmt::format("{{{}}}", i - 1);
            for (size_t at = 0; (at = message.find(mark, at)) != std::string::npos;)
              message.replace(at, mark.size(), std::to_string(call.input(i).ToInteger()));
          }
          throw InvalidArgument("{}", message);
        });

}  // namespace
}  // namespace ab::xla
