// Slices of things that need not have been made whole. A decoder cuts the cache that it has just
// lengthened into the old part and the new, and wants the scores of only its last token.
#include "compiler/fuse/windows.h"

#include <algorithm>

#include "compiler/fuse/contraction.h"
#include "compiler/fuse/fusions.h"
#include "ops/array/strided_slice.h"

namespace ab::fuse {
namespace {

int AxisOfStack(const Step& step, int rank) {
  return CheckedAxis(step.instance->attrs.GetInt("axis"), rank);
}

// The value, or the operand of the concatenation that makes it, which fills just this window.
ValueId PartAt(const Rewriter& rewriter, ValueId value, Window window) {
  if (rewriter.shape(value) == window.size) return value;
  const Step* concat = rewriter.Producer(value, "ConcatV2");
  if (concat == nullptr || !concat->is_static) return kNoValue;
  const int axis =
      CheckedAxis(rewriter.Integers(concat->inputs.back())->front(), window.size.rank());
  Shape across = rewriter.shape(value);
  across[axis] = window.size[axis];
  if (across != window.size) return kNoValue;
  for (size_t i = 0; i + 1 < concat->inputs.size(); ++i) {
    const Shape part = rewriter.shape(concat->inputs[i]);
    if (window.begin[axis] == 0 && part == window.size) return concat->inputs[i];
    window.begin[axis] -= part[axis];
  }
  return kNoValue;
}

// Replaces the slice with a value of the same elements that is there already.
void ReplaceWithPart(Rewriter& rewriter, const Step& slice, ValueId part) {
  const Shape wanted = rewriter.shape(slice.outputs[0]);
  rewriter.Forward(slice, rewriter.Reshape(part, wanted));
}

void SliceBeforeStacking(Rewriter& rewriter, const Step& slice, const Step& pack, Window window) {
  const int rank = window.size.rank();
  const int axis = AxisOfStack(pack, rank);
  const int64_t first = window.begin[axis];
  const int64_t count = window.size[axis];
  window.begin.erase(axis);
  window.size.erase(axis);
  Values parts;
  for (int64_t i = first; i < first + count; ++i)
    parts.push_back(PartAt(rewriter, pack.inputs[i], window));
  if (std::ranges::count(parts, kNoValue) != 0) return;
  const Step* unpack = rewriter.Producer(parts[0], "Unpack");
  if (unpack != nullptr && std::ranges::equal(unpack->outputs, parts) &&
      AxisOfStack(*unpack, rank) == axis)
    return ReplaceWithPart(rewriter, slice, unpack->inputs[0]);
  rewriter.Replace(slice,
                   rewriter.Emit("Pack", parts, {{"axis", int64_t{axis}}}, slice.instance->name));
}

// For a window that narrows only axes which the left operand alone has.
void SliceBeforeProduct(Rewriter& rewriter, const Step& slice, const Step& step,
                        const Window& window) {
  const std::optional<Contraction> product = AsContraction(rewriter, step);
  if (!product || !step.is_static || rewriter.ReaderCount(step.outputs[0]) != 1) return;
  const Shape whole = rewriter.shape(step.outputs[0]);
  Window rows{Dims(product->left_axes.size()), rewriter.shape(product->left)};
  for (int i = 0; i < whole.rank(); ++i) {
    if (window.size[i] == whole[i]) continue;
    const char axis = product->output_axes[i];
    if (product->right_axes.find(axis) != std::string::npos) return;
    rows.begin[product->left_axes.find(axis)] = window.begin[i];
    rows.size[product->left_axes.find(axis)] = window.size[i];
  }
  const ValueId left = EmitSlice(rewriter, product->left, rows, slice.instance->name);
  rewriter.Replace(slice, rewriter.Emit(OpNameOf(step), {left, product->right},
                                        step.instance->attrs, step.instance->name));
}

}  // namespace

std::optional<Window> WindowOf(const Rewriter& rewriter, const Step& step) {
  if (!step.is_static || !(step.Is("Slice") || step.Is("StridedSlice")) ||
      !rewriter.shape(step.outputs[0]).is_complete() ||
      rewriter.shape(step.outputs[0]).num_elements() == 0)
    return {};
  const auto bound = [&](int i) { return &rewriter.fact(step.inputs[i]).value; };
  for (int i = 1; i < std::ssize(step.inputs); ++i) {
    if (!*bound(i)) return {};
  }
  if (step.Is("Slice")) return Window{bound(1)->ToIntegers(), rewriter.shape(step.outputs[0])};
  const StridedSlice slice(rewriter.shape(step.inputs[0]),
                           {bound(1), bound(2), bound(3), bound(1)->size()}, step.instance->attrs);
  Window window;
  for (const auto& range : slice.ranges()) {
    if (range.step != 1) return {};
    window.begin.push_back(range.begin);
    window.size.push_back(range.count);
  }
  return window;
}

ValueId EmitSlice(Rewriter& rewriter, ValueId value, const Window& window,
                  const std::string& name) {
  return rewriter.Emit("Slice", {value, rewriter.Sizes(window.begin), rewriter.Sizes(window.size)},
                       {}, name);
}

void SliceEarly(Rewriter& rewriter) {
  for (const Step* slice : rewriter.steps()) {
    const std::optional<Window> window = WindowOf(rewriter, *slice);
    const Step* source = window ? rewriter.Producer(slice->inputs[0]) : nullptr;
    if (source == nullptr || rewriter.shape(slice->inputs[0]) == window->size) continue;
    if (const ValueId part = PartAt(rewriter, slice->inputs[0], *window); part != kNoValue) {
      ReplaceWithPart(rewriter, *slice, part);
    } else if (source->Is("Pack")) {
      SliceBeforeStacking(rewriter, *slice, *source, *window);
    } else {
      SliceBeforeProduct(rewriter, *slice, *source, *window);
    }
  }
}

}  // namespace ab::fuse
