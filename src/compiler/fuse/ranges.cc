#include <algorithm>
#include <numeric>

#include "compiler/fuse/fusions.h"
#include "compiler/range_rounding.h"

namespace ab::fuse {
namespace {

class RangeMatcher {
 public:
  explicit RangeMatcher(const Rewriter& rewriter) : rewriter_(rewriter) { values_.fill(kNoValue); }

  ValueId input() const { return values_[0]; }
  int64_t axes() const { return axes_; }

  // Whether `value` is the arithmetic's value of that index, as far as that is known already.
  bool Matches(ValueId value, int index) {
    if (values_[index] != kNoValue) return values_[index] == value;
    values_[index] = value;
    if (index == 0) return rewriter_.fact(value).dtype == DType::kFloat;
    const RoundingLine& line = kRangeRounding[index - 1];
    const Step* step = rewriter_.Producer(value, line.op);
    return step != nullptr && MatchesInput(*step, 0, line.first, line.constant) &&
           MatchesInput(*step, 1, line.second, line.constant);
  }

 private:
  bool MatchesInput(const Step& step, int input, int index, float constant) {
    if (index == RoundingLine::kNothing) return true;
    const ValueId value = step.inputs[input];
    if (index == RoundingLine::kConstant)
      return rewriter_.shape(value).rank() == 0 && rewriter_.Scalar(value) == constant;
    if (index != RoundingLine::kRowAxes) return Matches(value, index);
    const Dims axes = rewriter_.Integers(value).value_or(Dims());
    if (axes_ == 0) axes_ = std::ssize(axes);
    Dims last(axes_);
    std::iota(last.begin(), last.end(), -axes_);
    return axes_ > 0 && axes == last && step.instance->attrs.GetBool("keep_dims");
  }

  const Rewriter& rewriter_;
  std::array<ValueId, kRangeRounding.size() + 1> values_{};
  int64_t axes_ = 0;
};

}  // namespace

void FuseRangeRoundings(Rewriter& rewriter) {
  for (const Step* step : rewriter.steps()) {
    if (!step->Is(kRangeRounding.back().op)) continue;
    RangeMatcher matcher(rewriter);
    if (!matcher.Matches(step->outputs[0], kRangeRounding.size())) continue;
    rewriter.Replace(*step, rewriter.Emit("_RoundToRange", {matcher.input()},
                                          {{"axes", matcher.axes()}}, step->instance->name));
  }
}

}  // namespace ab::fuse
