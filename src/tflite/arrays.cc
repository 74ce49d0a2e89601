// Operators that move, choose or count elements.
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

// Old converters give the shape as an option, and a scalar's as [0].
Output ReshapeInput(Translation& t) {
  if (t.Has(1) && Count(t.InputTensor(1).shape()) == 1) return t.Emit("Reshape", t.Inputs());
  const Dims shape(ListOf<int64_t>(t.Options<fb::ReshapeOptions>().new_shape()));
  return t.Reshape(t.In(0), shape == Dims{0} ? Dims() : shape);
}

Output Concatenate(Translation& t) {
  const auto& options = t.Options<fb::ConcatenationOptions>();
  return t.Activated(t.Join(t.Inputs(), options.axis()), options.activation());
}

Output SliceWithStrides(Translation& t) {
  const auto& options = t.Options<fb::StridedSliceOptions>();
  const Output end = options.end_is_offset() ? t.Emit("AddV2", {t.In(1), t.In(2)}) : t.In(2);
  return t.Emit("StridedSlice", {t.In(0), t.In(1), end, t.In(3)},
                {{"begin_mask", options.begin_mask()},
                 {"end_mask", options.end_mask()},
                 {"ellipsis_mask", options.ellipsis_mask()},
                 {"new_axis_mask", options.new_axis_mask()},
                 {"shrink_axis_mask", options.shrink_axis_mask()}});
}

// The start is moved so that the update fits.
Output UpdateSlice(Translation& t) {
  const Output size = t.Emit("Shape", {t.In(1)});
  const Output last = t.Emit("Sub", {t.Emit("Shape", {t.In(0)}), size});
  const Output begin =
      t.Emit("Minimum", {t.Emit("Maximum", {t.Cast(t.In(2), DType::kInt32), t.Int(0)}), last});
  return t.Emit("TensorStridedSliceUpdate", {t.In(0), begin, t.Emit("AddV2", {begin, size}),
                                             t.Emit("OnesLike", {size}), t.In(1)});
}

Rule SuppressNonMaxima(const char* op) {
  return {[op](Translation& t) {
    Outputs inputs = {t.In(0), t.In(1)};
    for (int i = 2; i < t.num_inputs(); ++i) inputs.push_back(t.ScalarIn(i));
    return t.EmitAll(op, inputs, {{"pad_to_max_output_size", true}});
  }};
}

void AddMovingRules(Rules& rules) {
  using enum fb::Builtin;
  for (const auto& [code, op] : std::initializer_list<std::pair<fb::Builtin, const char*>>{
           {BATCH_TO_SPACE_ND, "BatchToSpaceND"},
           {SPACE_TO_BATCH_ND, "SpaceToBatchND"},
           {BROADCAST_TO, "BroadcastTo"},
           {EXPAND_DIMS, "ExpandDims"},
           {GATHER_ND, "GatherNd"},
           {MATRIX_DIAG, "MatrixDiag"},
           {MATRIX_SET_DIAG, "MatrixSetDiag"},
           {PAD, "Pad"},
           {REVERSE_V2, "ReverseV2"},
           {SELECT, "Select"},
           {SELECT_V2, "SelectV2"},
           {SLICE, "Slice"},
           {TILE, "Tile"},
           {TRANSPOSE, "Transpose"},
           {ZEROS_LIKE, "ZerosLike"}}) {
    rules[code] = Same(op);
  }
  // A sparse constant is dense once it is read.
  rules[DENSIFY] = Single([](Translation& t) { return t.In(0); });
  rules[RESHAPE] = Single(ReshapeInput);
  rules[CONCATENATION] = Single(Concatenate);
  rules[STRIDED_SLICE] = Single(SliceWithStrides);
  rules[DYNAMIC_UPDATE_SLICE] = Single(UpdateSlice);
  rules[SQUEEZE] = Same("Squeeze", [](const Translation& t) {
    return Attrs{{"squeeze_dims", ListOf<int64_t>(t.Options<fb::SqueezeOptions>().axes())}};
  });
  rules[PACK] = Same("Pack", [](const Translation& t) {
    return Attrs{{"axis", t.Options<fb::PackOptions>().axis()}};
  });
  rules[UNPACK] = Same("Unpack", [](const Translation& t) {
    return Attrs{{"axis", t.Options<fb::UnpackOptions>().axis()}, {"num", t.num_outputs()}};
  });
  rules[SPLIT] = {[](Translation& t) {
    return t.EmitAll("Split", {t.ScalarIn(0), t.In(1)}, {{"num_split", t.num_outputs()}});
  }};
  rules[SPLIT_V] = {[](Translation& t) {
    return t.EmitAll("SplitV", {t.In(0), t.In(1), t.ScalarIn(2)}, {{"num_split", t.num_outputs()}});
  }};
  rules[GATHER] = Single([](Translation& t) {
    const auto& options = t.Options<fb::GatherOptions>();
    return t.Picked(0, [&](Output table) {
      return t.Emit("GatherV2", {table, t.In(1), t.Int(options.axis())},
                    {{"batch_dims", options.batch_dims()}});
    });
  });
  rules[EMBEDDING_LOOKUP] = Single([](Translation& t) {
    return t.Picked(1, [&](Output table) {
      return t.Emit("GatherV2", {table, t.In(0), t.Int(0)});
    });
  });
  rules[PADV2] = Single([](Translation& t) {
    return t.Has(2) ? t.Emit("PadV2", {t.In(0), t.In(1), t.ScalarIn(2)})
                    : t.Emit("Pad", {t.In(0), t.In(1)});
  });
  rules[MIRROR_PAD] = Same("MirrorPad", [](const Translation& t) {
    return Attrs{
        {"mode", t.Options<fb::MirrorPadOptions>().is_symmetric() ? "SYMMETRIC" : "REFLECT"}};
  });
  rules[SPACE_TO_DEPTH] = Same("SpaceToDepth", [](const Translation& t) {
    return Attrs{{"block_size", t.Options<fb::SpaceToDepthOptions>().block_size()}};
  });
  rules[DEPTH_TO_SPACE] = Same("DepthToSpace", [](const Translation& t) {
    return Attrs{{"block_size", t.Options<fb::DepthToSpaceOptions>().block_size()}};
  });
  rules[REVERSE_SEQUENCE] = Same("ReverseSequence", [](const Translation& t) {
    const auto& options = t.Options<fb::ReverseSequenceOptions>();
    return Attrs{{"seq_dim", options.seq_dim()}, {"batch_dim", options.batch_dim()}};
  });
  for (auto& [code, rule] : rules) rule.moves = true;
}

}  // namespace

void AddArrayRules(Rules& rules) {
  using enum fb::Builtin;
  Rules moving;
  AddMovingRules(moving);
  rules.merge(moving);
  rules[BROADCAST_ARGS] = Same("BroadcastArgs");
  rules[FILL] = Same("Fill");
  rules[RANK] = Same("Rank");
  rules[SCATTER_ND] = Same("ScatterNd");
  rules[WHERE] = Same("Where");
  rules[SHAPE] = Same("Shape", [](const Translation& t) {
    return Attrs{{"out_type", t.OutputType()}};
  });
  rules[BITCAST] = Same("Bitcast", [](const Translation& t) {
    return Attrs{{"type", t.OutputType()}};
  });
  rules[UNIQUE] = Same("Unique", [](const Translation& t) {
    return Attrs{{"out_idx", t.OutputType(1)}};
  });
  rules[RANGE] = Single([](Translation& t) {
    return t.Emit("Range", {t.ScalarIn(0), t.ScalarIn(1), t.ScalarIn(2)});
  });
  rules[ONE_HOT] = Single([](Translation& t) {
    return t.Emit("OneHot", {t.In(0), t.ScalarIn(1), t.ScalarIn(2), t.ScalarIn(3)},
                  {{"axis", t.Options<fb::OneHotOptions>().axis()}});
  });
  rules[SPARSE_TO_DENSE] = Single([](Translation& t) {
    return t.Emit("SparseToDense", {t.In(0), t.In(1), t.In(2), t.ScalarIn(3)},
                  {{"validate_indices", false}});
  });
  rules[TOPK_V2] = {[](Translation& t) {
    return t.EmitAll("TopKV2", {t.In(0), t.ScalarIn(1)}, {{"index_type", t.OutputType(1)}});
  }};
  rules[NON_MAX_SUPPRESSION_V4] = SuppressNonMaxima("NonMaxSuppressionV4");
  rules[NON_MAX_SUPPRESSION_V5] = SuppressNonMaxima("NonMaxSuppressionV5");
}

}  // namespace ab::tflite
