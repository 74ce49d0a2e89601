// A group is a step and those before it of the same size that only the group reads.
#include <algorithm>
#include <set>

#include "compiler/fuse/affine.h"
#include "compiler/fuse/fusions.h"
#include "ops/math/fused_elementwise.h"

namespace ab::fuse {
namespace {

constexpr size_t kLargestGroup = 24;

std::optional<Affine> AsBatchNorm(const Rewriter& rewriter, const Step& step) {
  if (!IsPlainBatchNorm(rewriter, step)) return std::nullopt;
  return AsAffine(rewriter, step, step.inputs[0], rewriter.shape(step.inputs[0]).back());
}

// The function of _Elementwise that the step is, if it has one.
std::string_view FunctionOf(const Step& step) {
  if (step.Is("BiasAdd") && step.instance->attrs.GetString("data_format") == "NHWC") return "AddV2";
  return FindElementwiseFunction(OpNameOf(step)) != nullptr ? OpNameOf(step) : "";
}

bool CanJoin(const Rewriter& rewriter, const Step& step) {
  const Fact& output = rewriter.fact(step.outputs[0]);
  if (!step.is_static || output.dtype != DType::kFloat || output.shape.num_elements() <= 0) {
    return false;
  }
  if (FunctionOf(step).empty()) return AsBatchNorm(rewriter, step).has_value();
  return std::ranges::all_of(step.inputs, [&](ValueId input) {
    return IsElementwiseOperand(rewriter.fact(input), output.shape);
  });
}

// In the order in which they run. Steps lie in one array, so their addresses give that.
std::set<const Step*> GroupOf(const Rewriter& rewriter, const Step& last) {
  const Shape shape = rewriter.shape(last.outputs[0]);
  std::set<const Step*> group;
  std::map<const Step*, int> reads = {{&last, rewriter.ReaderCount(last.outputs[0])}};
  while (!reads.empty() && group.size() < kLargestGroup) {
    const auto [step, count] = *reads.rbegin();
    reads.erase(step);
    const ValueId value = step->outputs[0];
    if (count < rewriter.ReaderCount(value) || rewriter.shape(value) != shape ||
        !CanJoin(rewriter, *step)) {
      continue;
    }
    group.insert(step);
    for (const ValueId input : step->inputs) {
      if (const Step* producer = rewriter.Producer(input)) ++reads[producer];
    }
  }
  return group;
}

// If the step sums the rows of what only it reads, as the gradient of a scale does: their length.
int64_t SummedColumns(const Rewriter& rewriter, const Step& step) {
  if (!step.Is("Sum") || !step.is_static || !step.views.empty() ||
      rewriter.ReaderCount(step.inputs[0]) != 1)
    return 0;
  const Shape shape = rewriter.shape(step.inputs[0]);
  const Dims axes = *rewriter.Integers(step.inputs[1]);
  int last = 0;
  for (const int64_t axis : axes) last = std::max(last, CheckedAxis(axis, shape.rank()));
  const int64_t columns = shape.num_elements(last + 1, shape.rank());
  return columns > 1 && columns == rewriter.shape(step.outputs[0]).num_elements() ? columns : 0;
}

// Some columns of a wider tensor, such as a recurrent cell's gate. A formula reads them in place.
struct Band {
  ValueId whole;
  int64_t start;
};
using Bands = std::map<ValueId, Band>;

Bands FindBands(const Rewriter& rewriter) {
  constexpr int64_t kNarrowest = 64;  // A formula goes through a band row by row.
  Bands bands;
  for (const Step* step : rewriter.steps()) {
    if (!(step->Is("Split") || step->Is("SplitV")) || !step->is_static || !step->views.empty())
      continue;
    const ValueId whole = step->inputs[step->Is("Split") ? 1 : 0];
    const std::optional<Dims> axis = rewriter.Integers(step->inputs[step->Is("Split") ? 0 : 2]);
    const int rank = rewriter.shape(whole).rank();
    if (!axis || CheckedAxis((*axis)[0], rank) != rank - 1) continue;
    int64_t start = 0;
    for (const ValueId part : step->outputs) {
      const int64_t width = rewriter.shape(part).back();
      if (width >= kNarrowest) bands[part] = {whole, start};
      start += width;
    }
  }
  return bands;
}

class Formula {
 public:
  Formula(Rewriter& rewriter, const Bands& bands, Shape shape)
      : rewriter_(rewriter), bands_(bands), shape_(std::move(shape)) {}

  void Add(const Step& step) {
    std::vector<int64_t> operands;
    if (const std::optional<Affine> affine = AsBatchNorm(rewriter_, step)) {
      const int64_t product =
          Apply("Mul", {OperandOf(step.inputs[0]), Constant(Tensor::Vector(affine->scale))});
      numbers_[step.outputs[0]] =
          Apply("AddV2", {product, Constant(Tensor::Vector(affine->offset))});
      return;
    }
    for (const ValueId input : step.inputs) operands.push_back(OperandOf(input));
    if (step.Is("LeakyRelu")) {
      operands.push_back(Constant(Tensor::Scalar(step.instance->attrs.GetFloat("alpha"))));
    }
    numbers_[step.outputs[0]] = Apply(FunctionOf(step), operands);
  }

  ValueId Emit(const std::string& name, int64_t summed_columns) {
    return rewriter_.Emit("_Elementwise", inputs_,
                          {{"functions", functions_},
                           {"operands", operands_},
                           {"summed_columns", summed_columns},
                           {"band_starts", band_starts_},
                           {"band_width", band_starts_.empty() ? 0 : shape_.back()}},
                          name);
  }

 private:
  int64_t OperandOf(ValueId value) {
    const auto [found, is_new] = numbers_.try_emplace(value, std::ssize(inputs_));
    if (!is_new) return found->second;
    if (const auto band = bands_.find(value);
        band != bands_.end() && rewriter_.shape(value) == shape_) {
      band_starts_.resize(inputs_.size(), -1);
      band_starts_.push_back(band->second.start);
      value = band->second.whole;
    }
    inputs_.push_back(value);
    return found->second;
  }

  int64_t Constant(const Tensor& tensor) { return OperandOf(rewriter_.Constant(tensor)); }

  int64_t Apply(std::string_view function, const std::vector<int64_t>& operands) {
    functions_.emplace_back(function);
    operands_.insert(operands_.end(), operands.begin(), operands.end());
    return -std::ssize(functions_);
  }

  Rewriter& rewriter_;
  const Bands& bands_;
  Shape shape_;
  Values inputs_;
  std::vector<int64_t> band_starts_;
  std::vector<std::string> functions_;
  std::vector<int64_t> operands_;
  std::map<ValueId, int64_t> numbers_;
};

}  // namespace

void FuseElementwise(Rewriter& rewriter) {
  const Bands bands = FindBands(rewriter);
  std::set<const Step*> taken;
  for (auto last = rewriter.steps().rbegin(); last != rewriter.steps().rend(); ++last) {
    if (taken.erase(*last) != 0) continue;
    const int64_t columns = SummedColumns(rewriter, **last);
    const Step* end = columns > 0 ? rewriter.Producer((*last)->inputs[0]) : *last;
    if (end == nullptr || !CanJoin(rewriter, *end)) continue;
    const std::set<const Step*> group = GroupOf(rewriter, *end);
    if (group.size() < 2 && columns == 0) continue;
    taken.insert(group.begin(), group.end());
    Formula formula(rewriter, bands, rewriter.shape(end->outputs[0]));
    for (const Step* step : group) formula.Add(*step);
    rewriter.Replace(**last, formula.Emit((*last)->instance->name, columns));
  }
}

}  // namespace ab::fuse
