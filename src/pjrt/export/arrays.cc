// Ops that move elements.
#include "base/text.h"
#include "framework/prepared.h"
#include "ops/array/strided_slice.h"
#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

int AxisIn(const Use& c, int input, int rank) {
  return CheckedAxis(c.Known(input).ToInteger(), rank);
}

// The two columns of a matrix of paddings or crops, for the axes from `first` on.
std::pair<Dims, Dims> Margins(const Tensor& pairs, int rank, int first = 0, int sign = 1) {
  std::pair margins{Dims(rank), Dims(rank)};
  const Dims values = pairs.ToIntegers();
  for (size_t i = 0; i < values.size(); ++i)
    (i % 2 == 0 ? margins.first : margins.second)[first + i / 2] = sign * values[i];
  return margins;
}

Terms SplitAsOutputs(const Use& c, const Term& x, int axis) {
  Terms parts;
  int64_t begin = 0;
  for (int i = 0; i < c.num_outputs(); ++i) {
    const Shape& shape = c.output_shape(i);
    const int64_t count = shape.rank() == x.rank() ? shape[axis] : 1;
    parts.push_back(Reshape(Slice(x, axis, begin, count), shape));
    begin += count;
  }
  return parts;
}

Term SliceByRanges(const Use& c) {
  const Tensor& begin = c.Known(1);
  const StridedSlice slice(c.shape(0), {&begin, &c.Known(2), &c.Known(3), begin.size()}, c.attrs());
  Term x = c.x();
  for (int axis = 0; const StridedSlice::Range& range : slice.ranges())
    x = Slice(x, axis++, range.begin, range.count, range.step);
  return Reshape(x, c.output_shape(0));
}

Term MirrorPad(const Use& c) {
  Term x = c.x();
  const auto [before, after] = Margins(c.Known(1), x.rank());
  const int64_t skipped = c.attrs().GetString("mode") == "REFLECT" ? 1 : 0;
  for (int i = 0; i < x.rank(); ++i) {
    if (before[i] + after[i] == 0) continue;
    x = Concatenate({Slice(x, i, before[i] - 1 + skipped, before[i], -1), x,
                     Slice(x, i, x.shape[i] - 1 - skipped, after[i], -1)},
                    i);
  }
  return x;
}

Term Tile(const Use& c) {
  const Dims times = c.Known(1).ToIntegers();
  Shape spread;
  Dims axes;
  for (size_t i = 0; i < times.size(); ++i) {
    spread = Concat(spread, {times[i], c.shape(0)[i]});
    axes.push_back(spread.rank() - 1);
  }
  return Reshape(BroadcastTo(c.x(), spread, axes), c.output_shape(0));
}

Term Gather(const Use& c) {
  RequireCase(c.attrs().GetInt("batch_dims") == 0, "a gather with batch dimensions");
  const Term x = c.x();
  const Term indices = Convert(c.x(1), DType::kInt64);
  const int axis = AxisIn(c, 2, x.rank());
  c.Check(Binary("and", Compare("GE", indices, 0),
                 Compare("LT", indices, static_cast<double>(x.shape[axis]))),
          fmt::format("an index is not in [0, {})", x.shape[axis]));
  Dims offsets = Ascending(x.rank() - 1);
  for (int64_t& offset : offsets) offset += offset >= axis ? indices.rank() : 0;
  Dims sizes = x.shape;
  sizes[axis] = 1;
  return Apply("gather", {x, indices}, c.output_shape(0),
               fmt::format("dimension_numbers = #stablehlo.gather<offset_dims = [{0}], "
                           "collapsed_slice_dims = [{1}], "
                           "start_index_map = [{1}], index_vector_dim = {2}>, slice_sizes = {3}",
                           Join(offsets), axis, indices.rank(), ArrayAttribute(sizes)));
}

Term OneHot(const Use& c) {
  const Shape& shape = c.output_shape(0);
  const int axis = CheckedAxis(c.attrs().GetInt("axis"), shape.rank());
  Dims others = Ascending(shape.rank());
  others.erase(axis);
  const Term indices = BroadcastTo(Convert(c.x(), DType::kInt64), shape, others);
  return Select(Compare("EQ", indices, Iota(c.writer(), DType::kInt64, shape, axis)), c.x(2),
                c.x(3));
}

// A batch of blocks is [block..., batch, position..., rest] and the image that it stands for
// [batch, position, block, position, block..., rest].
Term MoveBlocks(const Use& c, bool into_batch) {
  const Shape blocks(c.Known(1).ToIntegers());
  const Shape& batched = into_batch ? c.output_shape(0) : c.shape(0);
  const int count = blocks.rank();
  Shape apart = Concat(blocks, batched);
  apart[count] /= blocks.num_elements();
  Shape whole = apart.Slice(count);
  Dims order = {count};
  for (int i = 0; i < count; ++i) {
    order.push_back(count + 1 + i);
    order.push_back(i);
    whole[1 + i] *= blocks[i];
  }
  while (std::ssize(order) < apart.rank()) order.push_back(std::ssize(order));
  const auto [before, after] = Margins(c.Known(2), whole.rank(), 1, into_batch ? 1 : -1);
  if (!into_batch)
    return Pad(Reshape(Transpose(Reshape(c.x(), apart), order), whole), 0, before, after);
  Shape interleaved;
  Dims inverse(order.size());
  for (const int64_t axis : order) {
    inverse[axis] = interleaved.rank();
    interleaved.push_back(apart[axis]);
  }
  return Reshape(Transpose(Reshape(Pad(c.x(), 0, before, after), interleaved), inverse), batched);
}

Term MoveDepth(const Use& c, bool into_depth) {
  RequireCase(c.attrs().GetString("data_format") == "NHWC", "this data format");
  const int64_t block = c.attrs().GetInt("block_size");
  const Shape& deep = into_depth ? c.output_shape(0) : c.shape(0);
  const Shape apart = {deep[0], deep[1], into_depth ? block : deep[2], into_depth ? deep[2] : block,
                       deep[3] / block};
  return Reshape(Transpose(Reshape(c.x(), apart), {0, 1, 3, 2, 4}), c.output_shape(0));
}

Terms WithStarts(Terms operands, const Term& starts) {
  for (int i = 0; i < starts.shape[0]; ++i) operands.push_back(Reshape(Slice(starts, 0, i, 1), {}));
  return operands;
}

Term Filled(const Use& c, double value) {
  RequireCase(c.dtype(0) != DType::kVariant, "a list of zeros");
  return BroadcastTo(c.writer().Number(value, c.dtype(0)), c.shape(0));
}

}  // namespace

Rules ArrayRules() {
  Rules rules;
  rules["Transpose"] = [](const Use& c) {
    Dims order = c.Known(1).ToIntegers();
    for (int64_t& axis : order) axis = CheckedAxis(axis, c.shape(0).rank());
    return Transpose(c.x(), order);
  };
  rules["ReverseV2"] = [](const Use& c) {
    Dims axes = c.Known(1).ToIntegers();
    for (int64_t& axis : axes) axis = CheckedAxis(axis, c.shape(0).rank());
    return Reverse(c.x(), axes);
  };
  rules["ConcatV2"] = [](const Use& c) {
    Terms parts;
    for (int i = 0; i + 1 < c.num_inputs(); ++i) parts.push_back(c.x(i));
    return Concatenate(parts, AxisIn(c, c.num_inputs() - 1, parts[0].rank()));
  };
  rules["Pack"] = [](const Use& c) {
    Shape shape = c.output_shape(0);
    const int axis = CheckedAxis(c.attrs().GetInt("axis"), shape.rank());
    shape[axis] = 1;
    Terms parts;
    for (int i = 0; i < c.num_inputs(); ++i) parts.push_back(Reshape(c.x(i), shape));
    return Concatenate(parts, axis);
  };
  rules["Unpack"] = [](const Use& c) {
    return SplitAsOutputs(c, c.x(), CheckedAxis(c.attrs().GetInt("axis"), c.shape(0).rank()));
  };
  rules["Split"] = [](const Use& c) {
    return SplitAsOutputs(c, c.x(1), AxisIn(c, 0, c.shape(1).rank()));
  };
  rules["SplitV"] = [](const Use& c) {
    return SplitAsOutputs(c, c.x(), AxisIn(c, 2, c.shape(0).rank()));
  };
  rules["Slice"] = [](const Use& c) {
    Term x = c.x();
    const Dims begin = c.Known(1).ToIntegers();
    for (int i = 0; i < x.rank(); ++i) x = Slice(x, i, begin[i], c.output_shape(0)[i]);
    return x;
  };
  rules["StridedSlice"] = SliceByRanges;
  rules["Pad"] = rules["PadV2"] = [](const Use& c) {
    const auto [before, after] = Margins(c.Known(1), c.shape(0).rank());
    return Pad(c.x(), c.num_inputs() > 2 ? TermOrNumber(c.x(2)) : TermOrNumber(0), before, after);
  };
  rules["MirrorPad"] = MirrorPad;
  rules["Tile"] = Tile;
  rules["BroadcastTo"] = [](const Use& c) { return BroadcastTo(c.x(), c.output_shape(0)); };
  rules["Fill"] = [](const Use& c) { return BroadcastTo(Reshape(c.x(1), {}), c.output_shape(0)); };
  rules["ZerosLike"] = [](const Use& c) { return Filled(c, 0); };
  rules["OnesLike"] = [](const Use& c) { return Filled(c, 1); };
  rules["GatherV2"] = Gather;
  rules["OneHot"] = OneHot;
  rules["SpaceToBatchND"] = [](const Use& c) { return MoveBlocks(c, true); };
  rules["BatchToSpaceND"] = [](const Use& c) { return MoveBlocks(c, false); };
  rules["SpaceToDepth"] = [](const Use& c) { return MoveDepth(c, true); };
  rules["DepthToSpace"] = [](const Use& c) { return MoveDepth(c, false); };
  rules["XlaPad"] = [](const Use& c) {
    return Pad(c.x(), c.x(1), c.Known(2).ToIntegers(), c.Known(3).ToIntegers(),
               c.Known(4).ToIntegers());
  };
  rules["XlaDynamicSlice"] = [](const Use& c) {
    return Apply("dynamic_slice", WithStarts({c.x()}, c.x(1)), c.output_shape(0),
                 "slice_sizes = " + ArrayAttribute(c.output_shape(0)));
  };
  rules["XlaDynamicUpdateSlice"] = [](const Use& c) {
    return Apply("dynamic_update_slice", WithStarts({c.x(), c.x(1)}, c.x(2)), c.shape(0));
  };
  return rules;
}

}  // namespace ab::pjrt
