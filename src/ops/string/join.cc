// Ops that put strings together.
#include <algorithm>

#include "ops/string/strings.h"

namespace ab {
namespace {

// Scalars are repeated; all other inputs have one shape.
void JoinShape(Inference& c) {
  Shape shape = Shape::UnknownRank();
  bool all_scalars = true;
  for (int i = 0; i < c.num_inputs(); ++i) {
    all_scalars &= c.partial_shape(i).is_scalar();
    if (c.partial_shape(i).rank() > 0) shape = Merge(shape, c.partial_shape(i));
  }
  c.SetShape(0, all_scalars ? Shape() : shape);
}

const Op kStringJoin = Define(
                           "StringJoin(inputs: N*string) -> (output: string) where N: int >= 0; "
                           "separator: string = ''")
                           .Shape(JoinShape)
                           .Kernel([](Call& call) {
                             const std::string& separator = call.attrs().GetString("separator");
                             std::string joined;
                             for (int64_t i = 0; i < call.output(0).size(); ++i) {
                               joined.clear();
                               for (int input = 0; input < call.num_inputs(); ++input) {
                                 const Tensor& strings = call.input(input);
                                 if (input > 0) joined += separator;
                                 joined +=
                                     strings.data<String>()[strings.rank() == 0 ? 0 : i].view();
                               }
                               call.output(0).data<String>()[i].Assign(joined);
                             }
                           });

Dims JoinedAxes(const Site& site) {
  Dims axes;
  for (const int64_t index : site.Ints(1)) {
    const int axis = CheckedAxis(index, site.shape(0).rank());
    Require(std::ranges::count(axes, axis) == 0, "axis {} is given twice", axis);
    axes.push_back(axis);
  }
  return axes;
}

void ReduceJoinShape(Inference& c) {
  const bool keep_dims = c.attrs().GetBool("keep_dims");
  const Shape& input = c.shape(0);
  if (keep_dims) c.SetShape(0, Shape::OfRank(input.rank()));
  const Dims axes = JoinedAxes(c);
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool is_joined = std::ranges::count(axes, axis) != 0;
    if (keep_dims || !is_joined) shape.push_back(is_joined ? 1 : input[axis]);
  }
  c.SetShape(0, shape);
}

// The offset of each combination of indices along `axes`, with the first varying fastest.
std::vector<int64_t> Offsets(const Shape& shape, const Dims& axes) {
  if (std::ranges::any_of(axes, [&](int64_t axis) { return shape[axis] == 0; })) return {};
  const Dims strides = shape.Strides();
  std::vector<int64_t> offsets = {0};
  for (const int64_t axis : axes) {
    const size_t count = offsets.size();
    offsets.resize(count * shape[axis]);
    for (size_t i = count; i < offsets.size(); ++i) offsets[i] = offsets[i - count] + strides[axis];
  }
  return offsets;
}

Kernel PrepareReduceJoin(const Site& site) {
  const Dims joined = JoinedAxes(site);
  Dims kept;
  for (int axis = site.shape(0).rank() - 1; axis >= 0; --axis) {
    if (std::ranges::count(joined, axis) == 0) kept.push_back(axis);
  }
  return [starts = Offsets(site.shape(0), kept), parts = Offsets(site.shape(0), joined),
          separator = site.attrs().GetString("separator")](Call& call) {
    std::string text;
    for (size_t i = 0; i < starts.size(); ++i) {
      text.clear();
      for (size_t j = 0; j < parts.size(); ++j) {
        if (j > 0) text += separator;
        text += call.input(0).data<String>()[starts[i] + parts[j]].view();
      }
      call.output(0).data<String>()[i].Assign(text);
    }
  };
}

const Op kReduceJoin =
    Define(
        "ReduceJoin(inputs: string, const reduction_indices: int32) -> (output: string) "
        "where keep_dims: bool = false; separator: string = ''")
        .Shape(ReduceJoinShape)
        .Prepare(PrepareReduceJoin);

void SegmentJoinShape(Inference& c) {
  const int rank = c.shape(1).rank();
  const Shape& inputs = c.shape_of_rank_at_least(0, rank);
  Merge(inputs.Slice(0, rank), c.shape(1));
  c.SetShape(0, Concat({kUnknown}, inputs.Slice(rank)));
  Require(c.Int(2) >= 0, "num_segments must not be negative");
  c.SetShape(0, Concat({c.Int(2)}, inputs.Slice(rank)));
}

void JoinSegments(Call& call) {
  Tensor& output = call.output(0);
  const std::string& separator = call.attrs().GetString("separator");
  const int64_t width = output.size() / output.dim(0);
  std::vector<std::string> joined(output.size());
  std::vector<bool> is_begun(output.dim(0));
  const String* next = call.input(0).data<String>();
  for (const int64_t segment : call.input(1).ToIntegers()) {
    Require(segment >= 0 && segment < output.dim(0), "the segment id {} is not in [0, {})", segment,
            output.dim(0));
    for (std::string& text : std::span(joined).subspan(segment * width, width)) {
      if (is_begun[segment]) text += separator;
      text += next++->view();
    }
    is_begun[segment] = true;
  }
  std::ranges::copy(joined, output.data<String>());
}

const Op kUnsortedSegmentJoin =
    Define(
        "UnsortedSegmentJoin(inputs: string, segment_ids: Tindices, "
        "const num_segments: Tnumsegments) -> (output: string) where separator: string = ''; "
        "Tindices: index; Tnumsegments: index = int32")
        .Shape(SegmentJoinShape)
        .Kernel(JoinSegments);

}  // namespace
}  // namespace ab
