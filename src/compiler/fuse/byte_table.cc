// The functions are computed in double, where no CPU has approximations of its own.
#include "compiler/fuse/byte_table.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "framework/fused_epilogue.h"
#include "framework/prepared.h"
#include "ops/math/fused_elementwise.h"

namespace ab::fuse {
namespace {

constexpr int kTableSize = 256;

double ActivateExactly(const compute::Activation& activation, double x) {
  using enum compute::Activation::Kind;
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const compute::Rounding& r = activation.rounding;
  switch (activation.kind) {
    case kNone:
      return x;
    case kRelu:
      return std::max(x, 0.0);
    case kRelu6:
      return std::clamp(x, 0.0, 6.0);
    case kLeakyRelu:
      return x > 0 ? x : x * activation.alpha;
    case kElu:
      return x > 0 ? x : std::expm1(x);
    case kSigmoid:
      return 1 / (1 + std::exp(-x));
    case kTanh:
      return std::tanh(x);
    case kSwish:
      return x / (1 + std::exp(-x));
    case kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case kGelu:
      return x * std::erfc(-x / sqrt2) / 2;
    case kGeluTanh:
      return x * (1 + std::tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x))) / 2;
    case kRound:
      return std::clamp<double>(std::rint(x * r.inverse), r.least, r.greatest) * r.scale;
  }
  return x;
}

class Tabulator {
 public:
  Tabulator(const Rewriter& rewriter,
            FunctionRef<std::optional<compute::ByteGrid>(ValueId)> grid_of)
      : rewriter_(rewriter), grid_of_(grid_of) {}

  ValueId input() const { return input_; }

  // No tensor if the value is no such function.
  Tensor Evaluate(ValueId value) {
    constexpr int kMostSteps = 32;
    if (const std::optional<float> scalar = rewriter_.Scalar(value))
      return Tensor::Scalar<double>(*scalar);
    if (const std::optional<compute::ByteGrid> grid = grid_of_(value))
      return AllValuesOf(value, *grid);
    const Step* step = rewriter_.Producer(value);
    if (step == nullptr || ++steps_ > kMostSteps || rewriter_.fact(value).dtype != DType::kFloat ||
        !(step->Is("_Activation") || FindElementwiseFunction(OpNameOf(*step)) != nullptr))
      return {};
    std::vector<Tensor> operands;
    for (const ValueId input : step->inputs) {
      if (!operands.emplace_back(Evaluate(input))) return {};
    }
    if (step->Is("_Activation")) {
      const compute::Activation activation = ActivationOf(step->instance->attrs);
      for (double& x : operands[0].values<double>()) x = ActivateExactly(activation, x);
      return operands[0];
    }
    Attrs attrs = step->instance->attrs;
    attrs.Set("T", DType::kDouble);
    return RunOnce(OpNameOf(*step), std::move(operands), std::move(attrs)).front();
  }

 private:
  Tensor AllValuesOf(ValueId value, compute::ByteGrid grid) {
    if (input_ != kNoValue && input_ != value) return {};
    input_ = value;
    Tensor all(DType::kDouble, {kTableSize});
    for (int byte = 0; double& x : all.values<double>())
      x = static_cast<float>(byte++ - grid.zero) * grid.scale;
    return all;
  }

  const Rewriter& rewriter_;
  FunctionRef<std::optional<compute::ByteGrid>(ValueId)> grid_of_;
  ValueId input_ = kNoValue;
  int steps_ = 0;
};

}  // namespace

std::optional<ByteTable> TabulateBytes(
    const Rewriter& rewriter, ValueId value, const compute::Rounding& rounding,
    FunctionRef<std::optional<compute::ByteGrid>(ValueId)> grid_of) {
  Tabulator tabulator(rewriter, grid_of);
  const Tensor exact = tabulator.Evaluate(value);
  if (!exact || exact.size() != kTableSize ||
      rewriter.shape(tabulator.input()) != rewriter.shape(value))
    return std::nullopt;
  Tensor floats(DType::kFloat, {kTableSize});
  std::ranges::transform(exact.values<double>(), floats.data<float>(),
                         [](double x) { return static_cast<float>(x); });
  Tensor bytes(DType::kUInt8, {kTableSize});
  ToBytes(floats.data<float>(), kTableSize, rounding, bytes.data<uint8_t>());
  return ByteTable{tabulator.input(), bytes};
}

}  // namespace ab::fuse
