// DenseNet and U-Net concatenate before they convolve, others normalize first, and squeeze and
// excitation scales each example's channels. One pass does all that, and can then join a chain.
#include <algorithm>

#include "compiler/fuse/affine.h"
#include "compiler/fuse/fusions.h"
#include "ops/math/fused_elementwise.h"

namespace ab::fuse {
namespace {

constexpr size_t kMostJoinedParts = 128;
constexpr int64_t kFewestJoinedChannels = 8;  // Fewer leave most of a vector idle.

// The input that is no constant, of an affine step.
ValueId VaryingInput(const Rewriter& rewriter, const Step& step) {
  return rewriter.fact(step.inputs[0]).value ? step.inputs.back() : step.inputs[0];
}

// Moves `value` back through the affine steps whose results nothing else reads, and returns them.
Affine PeelAffine(const Rewriter& rewriter, ValueId& value) {
  const Shape shape = rewriter.shape(value);
  Affine whole = Affine::Identity(shape[3]);
  for (const Step* step = rewriter.Producer(value);
       step != nullptr && !step->inputs.empty() && rewriter.ReaderCount(value) == 1;
       step = rewriter.Producer(value)) {
    const ValueId x = VaryingInput(rewriter, *step);
    std::optional<Affine> affine =
        rewriter.shape(x) == shape ? AsAffine(rewriter, *step, x, shape[3]) : std::nullopt;
    if (!affine || rewriter.fact(x).dtype != DType::kFloat) break;
    affine->Then(whole);
    whole = *std::move(affine);
    value = x;
  }
  return whole;
}

std::span<const ValueId> PartsOfConcatenation(const Rewriter& rewriter, ValueId value) {
  const Step* step = rewriter.Producer(value, "ConcatV2");
  if (step == nullptr || !step->is_static) return {};
  const std::optional<Dims> axis = rewriter.Integers(step->inputs.back());
  if (axis != Dims{3} && axis != Dims{-1}) return {};
  return std::span(step->inputs).first(step->inputs.size() - 1);
}

struct Join {
  Values parts;
  Affine affine;
  ValueId scales = kNoValue;  // In place of the affine.
  Attrs attrs;

  // Appends the images that the value is made of. A concatenation that others read too may be
  // opened: if they all open it, it is never made.
  void Open(const Rewriter& rewriter, ValueId value, int depth = 0) {
    ValueId inner = value;
    const Affine own = PeelAffine(rewriter, inner);
    const std::span<const ValueId> inside = PartsOfConcatenation(rewriter, inner);
    if (!inside.empty() && inner == value && depth + inside.size() < kMostJoinedParts &&
        parts.size() < kMostJoinedParts) {
      for (const ValueId part : inside) Open(rewriter, part, depth + 1);
      return;
    }
    parts.push_back(inner);
    affine.scale.insert(affine.scale.end(), own.scale.begin(), own.scale.end());
    affine.offset.insert(affine.offset.end(), own.offset.begin(), own.offset.end());
  }
};

// An image times a vector for each example.
std::optional<Join> AsExcitation(const Rewriter& rewriter, const Step& step) {
  if (!step.Is("Mul")) return {};
  const Shape shape = rewriter.shape(step.outputs[0]);
  for (const ValueId image : step.inputs) {
    const ValueId scales = OtherInput(step, image);
    if (rewriter.shape(image) == shape && rewriter.ReaderCount(image) > 1 &&
        rewriter.shape(scales) == Shape{shape[0], 1, 1, shape[3]})
      return Join{{image}, {}, scales, {}};
  }
  return {};
}

// What gives the step's output, if one pass for it is fewer than there were.
std::optional<Join> AsJoin(const Rewriter& rewriter, const Step& last) {
  if (std::optional<Join> excitation = AsExcitation(rewriter, last)) return excitation;
  Join join;
  join.attrs = AsActivation(last);
  ValueId value = join.attrs.empty() ? last.outputs[0] : last.inputs[0];
  const Affine outer = PeelAffine(rewriter, value);
  const bool computes = outer.Scales() || outer.Offsets();
  const bool is_shared = rewriter.ReaderCount(value) > 1;
  // An image that only this reads is likely some elementwise step's, which takes these for free.
  if (PartsOfConcatenation(rewriter, value).empty() ? !(computes && is_shared)
                                                    : is_shared && !computes)
    return {};
  join.Open(rewriter, value);
  join.affine.Then(outer);
  return join;
}

// The scale and offset that bring a picture's colours into the model's range, if nothing else is
// done to them that would take those for free.
std::optional<Join> AsNormalization(const Rewriter& rewriter, ValueId image) {
  const Affine affine = PeelAffine(rewriter, image);
  const Step* before = rewriter.Producer(image);
  if (!(affine.Scales() || affine.Offsets()) ||
      (before != nullptr && FindElementwiseFunction(OpNameOf(*before)) != nullptr))
    return {};
  return Join{{image}, affine, kNoValue, {}};
}

void EmitJoin(Rewriter& rewriter, const Step& last, Join join) {
  // The part that is made last is the one that can come down a chain.
  const auto latest = std::ranges::max_element(
      join.parts, std::less(), [&](ValueId part) { return rewriter.Producer(part); });
  Values inputs = {*latest};
  for (const ValueId& part : join.parts) {
    if (&part != &*latest) inputs.push_back(part);
  }
  if (join.affine.Scales()) join.scales = rewriter.Constant(Tensor::Vector(join.affine.scale));
  if (join.scales != kNoValue) inputs.push_back(join.scales);
  if (join.affine.Offsets())
    inputs.push_back(rewriter.Constant(Tensor::Vector(join.affine.offset)));
  join.attrs.Set("place", int64_t{latest - join.parts.begin()});
  join.attrs.Set("Nothers", int64_t{std::ssize(join.parts) - 1});
  join.attrs.Set("Nscale", int64_t{join.scales == kNoValue ? 0 : 1});
  join.attrs.Set("Nbias", int64_t{join.affine.Offsets() ? 1 : 0});
  rewriter.Replace(last,
                   rewriter.Emit("_Join", inputs, std::move(join.attrs), last.instance->name));
}

// One example's excitation can scale the filter instead, where that is far smaller than the image.
bool ExciteFilter(Rewriter& rewriter, const Step& reader, const Join& join) {
  const Shape image = rewriter.shape(reader.inputs[0]);
  if (join.scales == kNoValue || image[0] != 1 || !reader.Is("_Conv2D") ||
      reader.instance->attrs.GetInt("precision") != 0)
    return false;
  const Shape filter = rewriter.shape(reader.inputs[1]);
  if (filter.num_elements(0, 3) != image[3] || filter[2] != image[3] ||
      3 * filter.num_elements() > image.num_elements())
    return false;
  Values inputs = reader.inputs;
  inputs[0] = join.parts[0];
  inputs[1] = rewriter.Emit("Mul", {inputs[1], rewriter.Reshape(join.scales, {image[3], 1})}, {},
                            reader.instance->name);
  rewriter.Replace(reader,
                   rewriter.Emit("_Conv2D", inputs, reader.instance->attrs, reader.instance->name));
  return true;
}

}  // namespace

void FuseJoins(Rewriter& rewriter) {
  for (const Step* reader : rewriter.steps()) {
    const bool pools = reader->Is("AvgPool") || reader->Is("MaxPool");
    if (!(pools || reader->Is("_Conv2D") || reader->Is("_DepthwiseConv2D")) || !reader->is_static ||
        (pools && reader->instance->attrs.GetString("data_format") != "NHWC"))
      continue;
    const ValueId image = reader->inputs[0];
    const Step* last = rewriter.Producer(image);
    if (last == nullptr || rewriter.OnlyReader(image) != reader ||
        rewriter.fact(image).dtype != DType::kFloat || rewriter.shape(image).num_elements() <= 0)
      continue;
    if (rewriter.shape(image)[3] < kFewestJoinedChannels) {
      if (std::optional<Join> join = AsNormalization(rewriter, image))
        EmitJoin(rewriter, *last, *std::move(join));
      continue;
    }
    std::optional<Join> join = AsJoin(rewriter, *last);
    if (!join || ExciteFilter(rewriter, *reader, *join)) continue;
    const auto is_wide = [&](ValueId part) {
      return rewriter.shape(part)[3] >= kFewestJoinedChannels;
    };
    if (std::ranges::all_of(join->parts, is_wide)) EmitJoin(rewriter, *last, *std::move(join));
  }
}

}  // namespace ab::fuse
