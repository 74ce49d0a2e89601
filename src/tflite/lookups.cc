// From words to hashes to embeddings, as TFLite's first text models went.
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

// From ids, sorted keys and their rows, to the ids' rows and whether each was found.
Outputs LookUpSorted(Translation& t) {
  const Output ids = t.In(0), keys = t.In(1);
  const Output first = t.Emit("LowerBound", {t.Reshape(keys, {1, -1}), t.Reshape(ids, {1, -1})});
  const Output places =
      t.Emit("Minimum", {t.Reshape(first, {-1}), t.Emit("Sub", {t.SizeOfAxis(keys, 0), t.Int(1)})});
  const auto pick = [&](Output rows) { return t.Emit("GatherV2", {rows, places, t.Int(0)}); };
  const Output is_found = t.Emit("Equal", {pick(keys), ids});
  const Output rows = t.ToStored(pick(t.In(2)), t.OutputTensor());
  return {t.FromStored(t.Emit("Select", {is_found, rows, t.Emit("ZerosLike", {rows})}),
                       t.OutputTensor()),
          t.Cast(is_found, t.OutputType(1))};
}

// The ids, their places and the shape make a sparse tensor, whose last axis is summed over.
Output LookUpSparse(Translation& t) {
  const Output outer = t.Part(t.In(2), 0, 0, -1);
  const Output strides =
      t.Emit("Cumprod", {outer, t.Int(0)}, {{"exclusive", true}, {"reverse", true}});
  const Output bags =
      t.Emit("Sum", {t.Emit("Mul", {t.Part(t.In(1), 1, 0, -1), strides}), t.Int(1)});
  const auto summed = [&](Output rows) {
    return t.Emit("UnsortedSegmentSum", {rows, bags, t.Emit("Prod", {outer, t.Int(0)})});
  };
  const Output table = t.In(4);
  const Output matrix =
      t.Emit("Reshape", {table, t.Emit("Pack", {t.SizeOfAxis(table, 0), t.Int(-1)})});
  const Output weights = t.Emit("ExpandDims", {t.In(3), t.Int(1)});
  Output sums = summed(t.Emit("Mul", {t.Emit("GatherV2", {matrix, t.In(0), t.Int(0)}), weights}));
  const fb::Combiner combiner = t.Options<fb::SparseLookupOptions>().combiner();
  if (combiner != fb::Combiner::SUM) {
    const Output total = combiner == fb::Combiner::MEAN
                             ? summed(weights)
                             : t.Emit("Sqrt", {summed(t.Emit("Square", {weights}))});
    const Output has_any = t.Cast(summed(t.Emit("OnesLike", {weights})), DType::kBool);
    sums = t.Emit("RealDiv", {sums, t.Emit("SelectV2", {has_any, total, t.Float(1)})});
  }
  return t.Emit("Reshape", {sums, t.Join({outer, t.Part(t.Emit("Shape", {table}), 0, 1, 0)}, 0)});
}

Output ProjectByHashing(Translation& t) {
  const fb::Projection type = t.Options<fb::LshProjectionOptions>().type();
  Require(type == fb::Projection::SPARSE || type == fb::Projection::DENSE,
          "there is no projection {}", static_cast<int>(type));
  if (t.InputTensor(1).type() == fb::TensorType::STRING)
    throw Unimplemented("strings cannot be projected");
  const Output items = t.ToStored(t.In(1), t.InputTensor(1));
  const Output weights =
      t.Has(2) ? t.In(2) : t.Emit("Fill", {t.Part(t.Emit("Shape", {items}), 0, 0, 1), t.Float(1)});
  return t.Emit("_LshProjection", {t.In(0), items, weights},
                {{"packs_bits", type == fb::Projection::SPARSE}});
}

}  // namespace

void AddLookupRules(Rules& rules) {
  using enum fb::Builtin;
  rules[HASHTABLE_LOOKUP] = {LookUpSorted};
  rules[EMBEDDING_LOOKUP_SPARSE] = Single(LookUpSparse);
  rules[LSH_PROJECTION] = Single(ProjectByHashing);
  rules[SKIP_GRAM] = Same("_SkipGrams", [](const Translation& t) {
    const auto& options = t.Options<fb::SkipGramOptions>();
    return Attrs{{"size", options.size()},
                 {"most_skipped", options.most_skipped()},
                 {"has_shorter", options.has_shorter()}};
  });
}

}  // namespace ab::tflite
