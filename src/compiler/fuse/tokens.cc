// A classifier reads only the first token of a transformer's last layer, and a decoder only the
// last. That layer needs the keys and values of all tokens, but nothing else of the others.
#include <algorithm>
#include <map>

#include "compiler/fuse/fusions.h"
#include "compiler/fuse/windows.h"

namespace ab::fuse {
namespace {

// Takes each tensor for [examples, tokens, the rest], so that reshapes change nothing.
class TokenPicker {
 public:
  TokenPicker(Rewriter& rewriter, const Step& slice, const Window& window, int axis)
      : rewriter_(rewriter),
        slice_(slice),
        examples_(window.size.num_elements(0, axis)),
        tokens_(rewriter.shape(slice.inputs[0])[axis]),
        first_(window.begin[axis]),
        count_(window.size[axis]) {}

  void Rewrite() {
    const std::vector<const Step*> steps = StepsOnlyForSlice();
    const auto multiplies = [](const Step* step) {
      return step->Is("_Dense") || step->Is("MatMul");
    };
    if (std::ranges::none_of(steps, multiplies)) return;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
      picked_[(*step)->outputs[0]] = EmitPicked(**step);
    rewriter_.Forward(slice_, rewriter_.Reshape(picked_.at(slice_.inputs[0]),
                                                rewriter_.shape(slice_.outputs[0])));
  }

 private:
  using Inputs = SmallVector<int, 4>;

  // From the last back. Each works token by token, and has no reader outside them.
  std::vector<const Step*> StepsOnlyForSlice() const {
    std::vector<const Step*> steps;
    std::map<const Step*, int> readers = {{rewriter_.Producer(slice_.inputs[0]), 1}};
    while (!readers.empty()) {
      const auto [step, count] = *readers.rbegin();
      readers.erase(step);
      if (step == nullptr || count != rewriter_.ReaderCount(step->outputs[0])) continue;
      const Inputs inputs = InputsByToken(*step);
      if (!inputs.empty()) steps.push_back(step);
      for (const int i : inputs) ++readers[rewriter_.Producer(step->inputs[i])];
    }
    return steps;
  }

  // Those of which a token's output needs only that token's part. None if the step mixes tokens.
  Inputs InputsByToken(const Step& step) const {
    const Shape output = rewriter_.shape(step.outputs[0]);
    if (!step.is_static || rewriter_.IsReplaced(step) || step.outputs.size() != 1) return {};
    if (rewriter_.IsReshape(step)) return {0};
    if (step.Is("_Attention")) {
      const bool has_tokens = IsTokenAxis(rewriter_.shape(step.inputs[0]), QueryAxis(step)) &&
                              IsTokenAxis(output, QueryAxisOfOutput(step));
      return has_tokens ? Inputs{0} : Inputs{};
    }
    if (output.num_elements(0, output.rank() - 1) % (examples_ * tokens_) != 0) return {};
    const Attrs& attrs = step.instance->attrs;
    if (step.Is("_Dense") || step.Is("_LayerNorm") || step.Is("_Activation") ||
        (step.Is("MatMul") && !attrs.GetBool("transpose_a"))) {
      if (rewriter_.shape(step.inputs[0]).num_elements() <= 0) return {};
      const bool has_residual = step.Is("_Dense") && attrs.GetInt("Nresidual") == 1;
      return has_residual ? Inputs{0, static_cast<int>(step.inputs.size()) - 1} : Inputs{0};
    }
    if (!step.instance->op->is_elementwise) return {};
    Inputs whole;
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const Shape shape = rewriter_.shape(step.inputs[i]);
      if (shape == output) {
        whole.push_back(i);
      } else if (shape.rank() > 0 && shape.num_elements() != shape.back()) {
        return {};
      }
    }
    return whole;
  }

  bool IsTokenAxis(const Shape& shape, int axis) const {
    return shape[axis] == tokens_ && shape.num_elements(0, axis) == examples_;
  }

  int QueryAxis(const Step& attention) const {
    const auto& order = attention.instance->attrs.GetInts("query_perm");
    const int axis = rewriter_.shape(attention.inputs[0]).rank() - 2;
    return order.empty() ? axis : static_cast<int>(order[axis]);
  }

  int QueryAxisOfOutput(const Step& attention) const {
    const auto& order = attention.instance->attrs.GetInts("output_perm");
    const int axis = rewriter_.shape(attention.outputs[0]).rank() - 2;
    return order.empty() ? axis : static_cast<int>(std::ranges::find(order, axis) - order.begin());
  }

  ValueId PickAlong(ValueId value, int axis) {
    Window window{Dims(rewriter_.shape(value).size()), rewriter_.shape(value)};
    window.begin[axis] = first_;
    window.size[axis] = count_;
    return EmitSlice(rewriter_, value, window, slice_.instance->name);
  }

  // In any shape.
  ValueId Picked(ValueId value) {
    if (!picked_.contains(value)) {
      const int64_t rest = rewriter_.shape(value).num_elements() / (examples_ * tokens_);
      picked_[value] = PickAlong(rewriter_.Reshape(value, {examples_, tokens_, rest}), 1);
    }
    return picked_.at(value);
  }

  ValueId EmitPicked(const Step& step) {
    if (rewriter_.IsReshape(step)) return Picked(step.inputs[0]);
    Values inputs = step.inputs;
    for (const int i : InputsByToken(step)) {
      Shape shape = rewriter_.shape(i == 0 ? inputs[0] : step.outputs[0]);
      if (step.Is("_Attention")) {
        shape[QueryAxis(step)] = count_;
      } else {
        shape = {shape.num_elements() / shape.back() / tokens_ * count_, shape.back()};
      }
      inputs[i] = rewriter_.Reshape(Picked(inputs[i]), shape);
    }
    constexpr size_t kFirstMask = 3;
    for (size_t i = kFirstMask; i < inputs.size() && step.Is("_Attention"); ++i) {
      const Shape mask = rewriter_.shape(inputs[i]);
      if (mask.rank() >= 2 && mask[mask.rank() - 2] > 1)
        inputs[i] = PickAlong(inputs[i], mask.rank() - 2);
    }
    return rewriter_.Emit(OpNameOf(step), inputs, step.instance->attrs, step.instance->name);
  }

  Rewriter& rewriter_;
  const Step& slice_;
  int64_t examples_;
  int64_t tokens_;
  int64_t first_;
  int64_t count_;
  std::map<ValueId, ValueId> picked_;
};

}  // namespace

void PickTokensEarly(Rewriter& rewriter) {
  for (const Step* slice : rewriter.steps()) {
    const std::optional<Window> window = WindowOf(rewriter, *slice);
    if (!window) continue;
    Shape whole = rewriter.shape(slice->inputs[0]);
    const auto axis =
        static_cast<int>(std::ranges::mismatch(whole, window->size).in1 - whole.begin());
    if (axis == whole.rank()) continue;
    whole[axis] = window->size[axis];
    if (whole == window->size) TokenPicker(rewriter, *slice, *window, axis).Rewrite();
  }
}

}  // namespace ab::fuse
