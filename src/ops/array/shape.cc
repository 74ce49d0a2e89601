// Ops that read or change a tensor's shape and leave its elements alone.
#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "framework/op.h"

namespace ab {
namespace {

void SetIntegers(Inference& c, int output, const Dims& values) {
  c.SetConstant(output, Tensor::OfIntegers(c.output_dtype(output), {std::ssize(values)}, values));
}

void InferShapes(Inference& c) {
  for (int i = 0; i < c.num_outputs(); ++i) {
    const Shape& shape = c.partial_shape(i);
    if (shape.is_complete()) {
      SetIntegers(c, i, shape);
    } else {
      c.SetShape(i, {shape.has_rank() ? shape.rank() : kUnknown});
    }
  }
}

const Op kShape =
    Define("Shape(input: T) -> (output: out_type) where T: type; out_type: index = int32")
        .Shape(InferShapes);

const Op kShapeN = Define(
                       "ShapeN(input: N*T) -> (output: N*out_type) "
                       "where N: int >= 1; T: type; out_type: index = int32")
                       .Shape(InferShapes);

const Op kSize =
    Define("Size(input: T) -> (output: out_type) where T: type; out_type: index = int32")
        .Shape([](Inference& c) {
          c.SetShape(0, {});
          const int64_t size = c.shape(0).num_elements();
          if (size != kUnknown)
            c.SetConstant(0, Tensor::OfIntegers(c.output_dtype(0), {}, {&size, 1}));
        });

const Op kRank = Define("Rank(input: T) -> (output: int32) where T: type").Shape([](Inference& c) {
  c.SetShape(0, {});
  c.SetConstant(0, Tensor::Scalar<int32_t>(c.shape(0).rank()));
});

int64_t ProductOfPositive(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t dim : shape) product = CheckedMultiply(product, std::max<int64_t>(dim, 1));
  return product;
}

void InferReshape(Inference& c) {
  // Old graphs give a scalar for a vector of one.
  const int64_t rank = c.partial_shape(1).is_scalar() ? 1 : c.shape(1, 1)[0];
  Require(rank <= kMaxRank, "a tensor has at most {} dimensions, not {}", kMaxRank, rank);
  if (rank != kUnknown) c.SetShape(0, Shape::OfRank(static_cast<int>(rank)));

  const Dims wanted = c.Ints(1);
  const auto wildcards = std::ranges::count(wanted, kUnknown);
  Require(wildcards <= 1 && std::ranges::all_of(wanted, [](int64_t dim) { return dim >= -1; }),
          "cannot reshape to {}: one size may be -1, and the others must be 0 or more", wanted);
  const Shape& input = c.partial_shape(0);
  Shape output(wanted);
  if (input.is_complete()) {
    if (wildcards == 1) {
      // With a zero on both sides any size would do. The one that matches the rest is meant.
      const bool has_zero = std::ranges::count(wanted, 0) > 0;
      const int64_t size = has_zero ? ProductOfPositive(input) : input.num_elements();
      *std::ranges::find(output, kUnknown) = size / ProductOfPositive(output);
    }
    Require(output.num_elements() == input.num_elements(),
            "cannot reshape {} to {}: the input has {} elements", input, wanted,
            input.num_elements());
  }
  c.SetView(0, output);
}

const Op kReshape = Define(
                        "Reshape(tensor: T, const shape: Tshape) -> (output: T) "
                        "where T: type; Tshape: index = int32")
                        .Shape(InferReshape)
                        .Gradient(ReshapeGradient);

const Op kExpandDims = Define(
                           "ExpandDims(input: T, const dim: Tdim) -> (output: T) "
                           "where T: type; Tdim: index = int32")
                           .Shape([](Inference& c) {
                             Shape shape = c.shape(0);
                             c.SetShape(0, Shape::OfRank(shape.rank() + 1));
                             shape.insert(CheckedAxis(c.Int(1), shape.rank() + 1), 1);
                             c.SetView(0, shape);
                           })
                           .Gradient(ReshapeGradient);

void InferSqueeze(Inference& c) {
  const Shape& input = c.shape(0);
  const std::vector<int64_t>& axes = c.attrs().GetInts("squeeze_dims");
  if (axes.empty() && !input.is_complete()) return;
  SmallVector<bool, 8> named(input.rank());
  for (const int64_t given : axes) {
    const int axis = CheckedAxis(given, input.rank());
    Require(Compatible(input[axis], 1), "cannot squeeze axis {} of {}: its size must be 1", given,
            input);
    named[axis] = true;
  }
  Shape output;
  for (int i = 0; i < input.rank(); ++i) {
    if (axes.empty() ? input[i] != 1 : !named[i]) output.push_back(input[i]);
  }
  c.SetView(0, output);
}

const Op kSqueeze =
    Define("Squeeze(input: T) -> (output: T) where T: type; squeeze_dims: list(int) >= 0 = []")
        .Shape(InferSqueeze)
        .Gradient(ReshapeGradient);

size_t AlignmentOf(DType type) { return SizeOf(type) / (kComplex.contains(type) ? 2 : 1); }

void InferBitcast(Inference& c) {
  const DType from = c.dtype(0);
  const DType to = c.output_dtype(0);
  Shape shape = c.shape(0);
  if (SizeOf(from) > SizeOf(to)) {
    shape.push_back(static_cast<int64_t>(SizeOf(from) / SizeOf(to)));
  } else if (SizeOf(from) < SizeOf(to)) {
    const auto parts = static_cast<int64_t>(SizeOf(to) / SizeOf(from));
    Require(!shape.empty() && Compatible(shape.back(), parts),
            "cannot view {}{} as {}: the last dimension must be {}", from, shape, to, parts);
    shape.pop_back();
  }
  // The input may lie where the output's type may not, and is then copied.
  if (AlignmentOf(to) <= AlignmentOf(from)) {
    c.SetView(0, shape);
  } else {
    c.SetShape(0, shape);
  }
}

const Op kBitcast =
    Define("Bitcast(input: T) -> (output: type) where T: number; type: number")
        .Shape(InferBitcast)
        .Kernel([](Call& call) {
          std::memcpy(call.output(0).bytes(), call.input(0).bytes(), call.input(0).byte_size());
        });

// Ends the rule if the sizes are not known.
Shape KnownShape(const Site& site, int input) {
  site.value(input);
  return site.ValueAsShape(input);
}

// A negative size is a number like any other here. TensorFlow.js passes -1 through.
Dims BroadcastSizes(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return BroadcastSizes(b, a);
  Dims result = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = result[a.size() - b.size() + i];
    Require(size == b[i] || size == 1 || b[i] == 1, "cannot broadcast {} with {}", a, b);
    if (size == 1) size = b[i];
  }
  return result;
}

const Op kBroadcastArgs =
    Define("BroadcastArgs(const s0: T, const s1: T) -> (r0: T) where T: index = int32")
        .Shape([](Inference& c) {
          const int64_t a = c.shape(0, 1)[0];
          const int64_t b = c.shape(1, 1)[0];
          c.SetShape(0, {a == kUnknown || b == kUnknown ? kUnknown : std::max(a, b)});
          SetIntegers(c, 0, BroadcastSizes(c.Ints(0), c.Ints(1)));
        });

// The axes over which the gradient for each operand of a broadcast is summed.
void InferBroadcastGradientArgs(Inference& c) {
  for (int i = 0; i < 2; ++i) {
    c.shape(i, 1);
    c.SetShape(i, {kUnknown});
  }
  const Shape operands[] = {KnownShape(c, 0), KnownShape(c, 1)};
  const int rank = Broadcast(operands[0], operands[1]).rank();
  for (int i = 0; i < 2; ++i) {
    const int missing = rank - operands[i].rank();
    Dims axes;
    for (int axis = 0; axis < rank && operands[0] != operands[1]; ++axis) {
      if (axis < missing || operands[i][axis - missing] == 1) axes.push_back(axis);
    }
    SetIntegers(c, i, axes);
  }
}

const Op kBroadcastGradientArgs =
    Define(
        "BroadcastGradientArgs(const s0: T, const s1: T) -> (r0: T, r1: T) "
        "where T: index = int32")
        .Shape(InferBroadcastGradientArgs);

void InferConcatOffset(Inference& c) {
  c.shape(0, 0);
  for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, c.shape(i + 1, 1));
  Dims expected = c.Ints(1);
  const int axis = CheckedAxis(c.Int(0), static_cast<int>(expected.size()));
  Dims offset(expected.size());
  for (int i = 0; i < c.num_outputs(); ++i) {
    const Dims part = c.Ints(i + 1);
    if (part.size() == expected.size()) expected[axis] = part[axis];
    Require(part == expected, "the shapes {} and {} may differ only on axis {}", c.Ints(1), part,
            axis);
    SetIntegers(c, i, offset);
    offset[axis] = CheckedAdd(offset[axis], part[axis]);
  }
}

const Op kConcatOffset =
    Define(
        "ConcatOffset(const concat_dim: int32, const shape: N*shape_type) "
        "-> (offset: N*shape_type) where N: int >= 2; shape_type: index = int32")
        .Shape(InferConcatOffset);

}  // namespace
}  // namespace ab
