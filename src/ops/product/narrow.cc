#include "ops/product/narrow.h"

#include "compute/narrow/convolution.h"
#include "framework/fused_epilogue.h"
#include "framework/packed_constant.h"
#include "framework/precision.h"

namespace ab {

Kernel PrepareNarrow(const Site& site, const compute::ConvShape& shape, bool is_transposed) {
  using compute::NarrowType;
  using compute::NarrowWeights;
  const Tensor* constant = site.constant(1);
  if (constant == nullptr || site.attrs().Find("precision") == nullptr) return nullptr;
  const auto precision = static_cast<Precision>(site.attrs().GetInt("precision"));
  if (precision == Precision::kFloat32) return nullptr;
  const auto all = NarrowKernelsFor(precision == Precision::kBFloat16 ? NarrowType::kBFloat16
                                                                      : NarrowType::kInt8);
  std::optional<compute::ByteGrid> grid;
  if (const float scale = site.attrs().GetFloat("input_scale"); scale > 0)
    grid = {scale, static_cast<uint8_t>(site.attrs().GetInt("input_zero"))};
  if (all.empty() || !NarrowPays(*all.front(), shape, grid.has_value())) return nullptr;

  const compute::NarrowKernels& kernels = *all.front();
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
  if (!weights->is_finite() || (precision >= Precision::kStoredInt8 && !weights->is_exact()))
    return nullptr;
  return [shape, weights, grid, epilogue = FusedEpilogue(site)](Call& call) {
    ConvolveNarrow(shape, call.input(0).data<float>(), *weights, call.output(0).data<float>(),
                   epilogue.Of(call), grid);
  };
}

}  // namespace ab
