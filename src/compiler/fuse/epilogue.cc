#include <algorithm>
#include <set>

#include "compiler/fuse/affine.h"
#include "compiler/fuse/contraction.h"
#include "compiler/fuse/fusions.h"
#include "compiler/fuse/rounding.h"
#include "compute/narrow/convolution.h"
#include "ops/conv/convolution.h"
#include "ops/product/narrow.h"

namespace ab::fuse {
namespace {

// A step that can take an epilogue, in the terms of its fused op.
struct Head {
  std::string_view op;
  ValueId input;
  ValueId weights;
  Attrs attrs{};
  int64_t channels = 0;
  // The shapes that the fused op wants, if the operands have others.
  std::optional<std::pair<Shape, Shape>> reshaped{};
};

// activation(head * scale + offset + residual)
struct Epilogue {
  Affine affine;
  ValueId bias = kNoValue;  // In place of the offset, if it is no constant.
  ValueId residual = kNoValue;
  Attrs activation{};
  const Step* last = nullptr;
  bool takes_slopes = false;
};

// A product of the input's last axes with the weights' first, or with the last of a matrix.
std::optional<Head> AsDense(const Rewriter& rewriter, const Step& step) {
  const std::optional<Contraction> product = AsContraction(rewriter, step);
  if (!product) return {};
  auto [input, weights, in, by, out] = *product;
  Shape w = rewriter.shape(weights);
  // Constant weights may be a batch of one.
  while (rewriter.fact(weights).value && w.rank() > 2 && w[0] == 1 &&
         out.find(by[0]) != std::string::npos && in.find(by[0]) != std::string::npos) {
    w.erase(0);
    by.erase(0, 1);
  }
  const size_t rows = std::ranges::mismatch(in, out).in1 - in.begin();
  const std::string summed = in.substr(rows);
  const std::string added = out.substr(rows);
  if (summed.empty() || added.empty()) return {};
  const bool is_transposed = by == added + summed;
  if (!is_transposed && by != summed + added) return {};

  const Shape x = rewriter.shape(input);
  if (!w.is_complete()) return {};
  const int split = static_cast<int>(is_transposed ? added.size() : summed.size());
  const Shape matrix = {w.num_elements(0, split), w.num_elements(split, w.rank())};
  Head head{
      "_Dense", input, weights, {{"transpose_b", is_transposed}}, matrix[is_transposed ? 0 : 1]};
  if (rewriter.shape(weights).rank() == 2) return head;
  if (!x.is_complete()) return {};
  const int depth = static_cast<int>(rows);
  head.reshaped = {{x.num_elements(0, depth), x.num_elements(depth, x.rank())}, matrix};
  return head;
}

// Takes a Pad of the height and width in front of a VALID convolution.
void TakePadding(const Rewriter& rewriter, Head& head) {
  const Step* pad = rewriter.Producer(head.input, "Pad");
  if (pad == nullptr || head.attrs.GetString("padding") != "VALID") return;
  const Tensor& amounts = rewriter.fact(pad->inputs[1]).value;
  if (!amounts || amounts.size() != 8) return;
  const Dims sides = amounts.ToIntegers();
  if (sides[0] != 0 || sides[1] != 0 || sides[6] != 0 || sides[7] != 0) return;
  head.input = pad->inputs[0];
  head.attrs.Set("padding", std::string("EXPLICIT"));
  head.attrs.Set("explicit_paddings", std::vector(sides.begin(), sides.end()));
}

std::optional<Head> AsConvolution(const Rewriter& rewriter, const Step& step) {
  const bool is_depthwise = step.Is("DepthwiseConv2dNative");
  const Attrs& attrs = step.instance->attrs;
  const Fact& output = rewriter.fact(step.outputs[0]);
  if (!(is_depthwise || step.Is("Conv2D")) || attrs.GetString("data_format") != "NHWC" ||
      output.dtype != DType::kFloat || output.shape.rank() != 4) {
    return {};
  }
  Head head{is_depthwise ? "_DepthwiseConv2D" : "_Conv2D", step.inputs[0], step.inputs[1]};
  for (const std::string_view name : {"strides", "padding", "explicit_paddings", "dilations"}) {
    head.attrs.Set(name, *attrs.Find(name));
  }
  head.channels = output.shape[3];
  TakePadding(rewriter, head);
  return head;
}

// AsActivation for a parametric ReLU of `x`, as FuseRectifiers leaves it.
Attrs AsRectifier(const Rewriter& rewriter, const Step& step, ValueId x, int64_t channels) {
  if (!step.Is("_Elementwise") || step.inputs.size() != 2 || step.inputs[0] != x ||
      step.instance->attrs.GetStrings("functions") != std::vector<std::string>{"LeakyRelu"})
    return {};
  const auto slopes = AsPerChannel(rewriter, step.inputs[1], rewriter.shape(x), channels);
  if (!slopes) return {};
  return {{"activation", std::string("leaky_relu")}, {"slopes", *slopes}};
}

// Adds `step`, which alone reads the epilogue's result so far. False if it does not fit in.
bool Extend(const Rewriter& rewriter, const Step& step, Epilogue& epilogue) {
  const ValueId x = epilogue.last->outputs[0];
  const auto channels = std::ssize(epilogue.affine.scale);
  const bool adds_tensors = epilogue.residual != kNoValue || epilogue.bias != kNoValue;
  if (const std::optional<Affine> affine = AsAffine(rewriter, step, x, channels)) {
    if ((adds_tensors && affine->Scales()) || (epilogue.bias != kNoValue && affine->Offsets())) {
      return false;
    }
    epilogue.affine.Then(*affine);
    return true;
  }
  if (step.Is("BiasAdd") && step.inputs[0] == x &&
      rewriter.shape(step.inputs[1]) == Shape{channels} &&
      step.instance->attrs.GetString("data_format") == "NHWC" && epilogue.bias == kNoValue &&
      !epilogue.affine.Offsets()) {
    epilogue.bias = step.inputs[1];
    return true;
  }
  if (IsAdd(step) && epilogue.residual == kNoValue && rewriter.shape(x).is_complete() &&
      rewriter.shape(OtherInput(step, x)) == rewriter.shape(x)) {
    epilogue.residual = OtherInput(step, x);
    return true;
  }
  epilogue.activation = AsActivation(step);
  if (epilogue.activation.empty() && epilogue.takes_slopes)
    epilogue.activation = AsRectifier(rewriter, step, x, channels);
  return !epilogue.activation.empty();
}

// Whether the value is a mean over each image's pixels, or each sequence's tokens.
bool IsPooled(const Rewriter& rewriter, ValueId value) {
  const Step* step = rewriter.Producer(value);
  while (step != nullptr && rewriter.IsReshape(*step)) step = rewriter.Producer(step->inputs[0]);
  if (step == nullptr) return false;
  const Shape shape = rewriter.shape(step->outputs[0]);
  return step->Is("Mean") ||
         (step->Is("AvgPool") && shape.rank() == 4 && shape[1] == 1 && shape[2] == 1);
}

// Takes a _RoundToRange before the head, if the narrow kernels will round just so themselves.
bool TakeRangeRounding(const Rewriter& rewriter, Head& head) {
  const Step* rounder = rewriter.Producer(head.input, "_RoundToRange");
  const Shape x = rewriter.shape(head.input);
  const Shape w = rewriter.shape(head.weights);
  const bool is_dense = head.op == "_Dense";
  if (rounder == nullptr || rewriter.precision() == Precision::kBFloat16 || !x.has_rank() ||
      !(is_dense || (head.op == "_Conv2D" && x.is_complete())))
    return false;
  const compute::ConvShape shape =
      is_dense ? compute::ConvShape{{}, w.num_elements() / head.channels, head.channels}
               : Convolution({head.attrs, 2}, FilterKind::kGrouped).Describe(x, w);
  const bool is_by_pixel = compute::RoundsEachPixel(shape.window);
  const auto axes = static_cast<int>(rounder->instance->attrs.GetInt("axes"));
  const Attrs stored = {{"precision", static_cast<int64_t>(Precision::kStoredInt8)}};
  if (x.num_elements(x.rank() - axes, x.rank()) !=
          (is_by_pixel ? shape.input_channels : x.num_elements(1, 4)) ||
      ChooseNarrowKernels(stored, shape) == nullptr)
    return false;
  head.input = rounder->inputs[0];
  head.attrs.Set("precision", *stored.Find("precision"));
  if (!is_by_pixel) TakePadding(rewriter, head);
  return true;
}

// False if the precision leaves the head in float32.
bool AllowNarrowing(const Rewriter& rewriter, Head& head) {
  if (rewriter.precision() == Precision::kFloat32 || !rewriter.fact(head.weights).value)
    return false;
  if (TakeRangeRounding(rewriter, head)) return true;
  if (rewriter.precision() == Precision::kExactInt8 && !ByteGridOf(rewriter, head.input))
    return false;
  // A classifier's head is little of the work. But no pixels average its errors out, and in bytes
  // they would match those of all the other layers together.
  const bool is_delicate =
      rewriter.precision() == Precision::kInt8 && IsPooled(rewriter, head.input);
  head.attrs.Set("precision",
                 static_cast<int64_t>(is_delicate ? Precision::kBFloat16 : rewriter.precision()));
  return true;
}

// Whether all that becomes of the value is the place of the largest element in each row.
bool IsOnlyRanked(const Rewriter& rewriter, ValueId value, int64_t columns) {
  const Step* reader = rewriter.OnlyReader(value);
  for (; reader != nullptr && rewriter.IsReshape(*reader); reader = rewriter.OnlyReader(value))
    value = reader->outputs[0];
  if (reader == nullptr || !reader->Is("ArgMax") || !reader->is_static) return false;
  const Shape shape = rewriter.shape(value);
  const std::optional<Dims> axis = rewriter.Integers(reader->inputs[1]);
  return (axis == Dims{-1} || axis == Dims{shape.rank() - 1}) && shape.back() == columns;
}

void FuseEpilogue(Rewriter& rewriter, const Step& step, Head head, std::set<const Step*>& taken) {
  Epilogue epilogue{Affine::Identity(head.channels)};
  epilogue.last = &step;
  const bool may_be_narrow = AllowNarrowing(rewriter, head);
  epilogue.takes_slopes = !may_be_narrow;
  while (epilogue.activation.empty()) {
    const Step* next = rewriter.OnlyReader(epilogue.last->outputs[0]);
    if (next == nullptr || taken.contains(next) || !Extend(rewriter, *next, epilogue)) break;
    taken.insert(epilogue.last = next);
  }
  const bool is_ranked = head.op == "_Dense" && rewriter.fact(head.weights).value &&
                         IsOnlyRanked(rewriter, epilogue.last->outputs[0], head.channels);
  if (is_ranked) head.attrs.Set("only_largest", true);
  // Even a bare convolution is rewritten, so that it can join a chain.
  if (!may_be_narrow && epilogue.last == &step && head.op == "_Dense" && !is_ranked) return;

  Values inputs = {head.input, head.weights};
  if (head.reshaped) {
    inputs = {rewriter.Reshape(head.input, head.reshaped->first),
              rewriter.Reshape(head.weights, head.reshaped->second)};
  }
  const auto add_optional = [&](std::string_view count, ValueId value) {
    head.attrs.Set(count, int64_t{value == kNoValue ? 0 : 1});
    if (value != kNoValue) inputs.push_back(value);
  };
  const auto constant = [&](const PerChannel& v) { return rewriter.Constant(Tensor::Vector(v)); };
  const Affine& affine = epilogue.affine;
  add_optional("Nscale", affine.Scales() ? constant(affine.scale) : kNoValue);
  add_optional("Nbias", affine.Offsets() ? constant(affine.offset) : epilogue.bias);
  add_optional("Nresidual", epilogue.residual);
  for (const auto& [name, value] : epilogue.activation) head.attrs.Set(name, value);
  rewriter.Replace(*epilogue.last,
                   rewriter.Emit(head.op, inputs, std::move(head.attrs), step.instance->name));
}

}  // namespace

// Going backwards gives a sum of two products to the later one, which has both operands at hand.
void FuseEpilogues(Rewriter& rewriter) {
  std::set<const Step*> taken;
  for (auto step = rewriter.steps().rbegin(); step != rewriter.steps().rend(); ++step) {
    std::optional<Head> head = AsDense(rewriter, **step);
    if (!head) head = AsConvolution(rewriter, **step);
    if (head && head->channels > 0) FuseEpilogue(rewriter, **step, std::move(*head), taken);
  }
}

}  // namespace ab::fuse
