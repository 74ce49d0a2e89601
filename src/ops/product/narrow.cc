#include "ops/product/narrow.h"

#include "compute/narrow/convolution.h"
#include "framework/fused_epilogue.h"
#include "framework/packed_constant.h"
#include "framework/precision.h"

namespace ab {

namespace {

Precision PrecisionOf(const Attrs& attrs) {
  return attrs.Has("precision") ? static_cast<Precision>(attrs.GetInt("precision"))
                                : Precision::kFloat32;
}

std::optional<compute::ByteGrid> InputGridOf(const Attrs& attrs) {
  const float scale = attrs.GetFloat("input_scale");
  if (!(scale > 0)) return std::nullopt;
  return compute::ByteGrid{scale, static_cast<uint8_t>(attrs.GetInt("input_zero"))};
}

}  // namespace

const compute::NarrowKernels* ChooseNarrowKernels(const Attrs& attrs,
                                                  const compute::ConvShape& shape) {
  using enum compute::NarrowType;
  const Precision precision = PrecisionOf(attrs);
  if (precision == Precision::kFloat32) return nullptr;
  const auto all = NarrowKernelsFor(precision == Precision::kBFloat16 ? kBFloat16 : kInt8);
  return !all.empty() && NarrowPays(*all.front(), shape, InputGridOf(attrs).has_value())
             ? all.front()
             : nullptr;
}

Kernel PrepareNarrow(const Site& site, const compute::ConvShape& shape, bool is_transposed) {
  using compute::NarrowWeights;
  const Tensor* constant = site.constant(1);
  const auto* chosen = constant == nullptr ? nullptr : ChooseNarrowKernels(site.attrs(), shape);
  if (chosen == nullptr) return nullptr;
  const compute::NarrowKernels& kernels = *chosen;
  const auto pack = [&] {
    const int64_t depth = shape.window.taps() * shape.input_channels;
    const int64_t columns = shape.output_channels;
    const compute::Matrix<float> matrix{static_cast<const float*>(constant->address()), depth,
                                        columns, is_transposed ? 1 : columns,
                                        is_transposed ? depth : 1};
    return NarrowWeights(kernels, matrix, shape.window.taps()).block();
  };
  const auto weights = std::make_shared<const NarrowWeights>(
      kernels,
      PackConstant(*constant, fmt::format("{}, {}", kernels.name, is_transposed), pack, nullptr));
  if (!weights->is_finite() ||
      (PrecisionOf(site.attrs()) >= Precision::kStoredInt8 && !weights->is_exact()))
    return nullptr;
  return [shape, weights, grid = InputGridOf(site.attrs()),
          epilogue = FusedEpilogue(site)](Call& call) {
    ConvolveNarrow(shape, call.input(0).data<float>(), *weights, call.output(0).data<float>(),
                   epilogue.Of(call), grid);
  };
}

}  // namespace ab
