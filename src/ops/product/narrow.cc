#include "ops/product/narrow.h"

#include "compute/narrow/bfloat_winograd.h"
#include "compute/narrow/convolution.h"
#include "compute/narrow/depthwise.h"
#include "compute/narrow/residues.h"
#include "compute/narrow/winograd.h"
#include "framework/derived.h"
#include "framework/fused_epilogue.h"
#include "framework/packed_constant.h"
#include "framework/precision.h"
#include "framework/prepared.h"
#include "ops/quantize/bytes.h"

namespace ab {
namespace {

using compute::ConvShape;
using compute::NarrowOutput;
using compute::NarrowWeights;
using Fit = NarrowWeights::Fit;

Precision PrecisionOf(const Attrs& attrs) {
  return attrs.Has("precision") ? static_cast<Precision>(attrs.GetInt("precision"))
                                : Precision::kFloat32;
}

// For an input of floats.
const compute::NarrowKernels* FastestKernels(Precision precision) {
  using enum compute::NarrowType;
  if (precision == Precision::kFloat32 || precision == Precision::kExactInt8) return nullptr;
  const auto all = NarrowKernelsFor(precision == Precision::kBFloat16 ? kBFloat16 : kInt8);
  return all.empty() ? nullptr : all.front();
}

// Null if they do not fit.
std::shared_ptr<const NarrowWeights> PackNarrow(const Tensor& constant, const ConvShape& shape,
                                                bool is_transposed,
                                                const compute::NarrowKernels& kernels, Fit fit,
                                                bool may_shift) {
  const auto pack = [&] {
    const int64_t depth = shape.window.taps() * shape.group_inputs();
    const int64_t columns = shape.output_channels;
    const compute::Matrix<float> matrix{static_cast<const float*>(constant.address()), depth,
                                        columns, is_transposed ? 1 : columns,
                                        is_transposed ? depth : 1};
    return NarrowWeights(kernels, matrix, fit, may_shift).block();
  };
  const std::string recipe =
      fmt::format("{}, {} columns, {}, fit {}, {}", kernels.name, shape.output_channels,
                  is_transposed, static_cast<int>(fit), may_shift);
  const auto weights =
      std::make_shared<const NarrowWeights>(kernels, PackConstant(constant, recipe, pack, nullptr));
  return weights->fit() == Fit::kNone ? nullptr : weights;
}

std::optional<compute::PackedBlock> ResiduesOf(const Tensor& filter, const ConvShape& shape,
                                               const NarrowWeights& weights) {
  if (!ResiduesPay(shape, weights)) return std::nullopt;
  const auto pack = [&] {
    return PackResidues(shape, static_cast<const float*>(filter.address()), weights);
  };
  return PackConstant(filter, "residues", pack, nullptr);
}

using ByteConvolution = std::function<void(compute::Bytes, const NarrowOutput&)>;

// Null if there is no integer kernel for this shape and these weights.
ByteConvolution ChooseByteConvolution(const Site& site, const ConvShape& shape,
                                      bool is_transposed) {
  const Tensor* constant = site.constant(1);
  const bool is_depthwise = shape.groups > 1 && compute::ByteDepthwise::Serves(shape);
  if (constant == nullptr || !(is_depthwise || CanConvolveNarrow(shape))) return nullptr;
  const bool may_round = PrecisionOf(site.attrs()) == Precision::kInt8 && !is_depthwise;
  const auto weights = PackNarrow(*constant, shape, is_transposed,
                                  *NarrowKernelsFor(compute::NarrowType::kInt8).front(),
                                  may_round ? Fit::kRounded : Fit::kExact, false);
  if (!weights) return nullptr;
  if (is_depthwise) {
    return
        [weights, depthwise = compute::ByteDepthwise(shape, *weights)](
            compute::Bytes input, const NarrowOutput& out) { depthwise.Run(input, *weights, out); };
  }
  if (const int tile = ChooseByteWinogradTile(shape, *weights)) {
    const auto transformed =
        Derive<compute::PackedBlock>(*constant, fmt::format("steps for tiles of {}", tile),
                                     [&] { return TransformSteps(shape, *weights, tile); });
    return [=](compute::Bytes input, const NarrowOutput& out) {
      ConvolveBytesByWinograd(shape, input, *weights, *transformed, out);
    };
  }
  return [=](compute::Bytes input, const NarrowOutput& out) {
    ConvolveBytes(shape, input, *weights, out);
  };
}

// The same op on the floats that the bytes stand for.
Kernel ThroughFloats(const Site& site, compute::ByteGrid grid) {
  Attrs attrs = site.attrs();
  attrs.Set("Tin", DType::kFloat);
  attrs.Set("Tout", DType::kFloat);
  attrs.Set("precision", static_cast<int64_t>(Precision::kFloat32));
  const Fact image{DType::kFloat, site.shape(0)};
  std::vector<const Fact*> facts = {&image};
  for (int i = 1; i < site.num_inputs(); ++i) facts.push_back(&site.fact(i));
  const auto op =
      std::make_shared<const PreparedOp>(Instantiate(*site.instance().op, attrs), facts);
  return [op, grid](Call& call) {
    std::vector<Tensor> inputs = {Tensor(DType::kFloat, call.input(0).shape())};
    FloatsFromBytes(call.input(0), grid, inputs[0]);
    for (int i = 1; i < call.num_inputs(); ++i) inputs.push_back(call.input(i));
    SmallVector<Tensor*, 5> pointers;
    for (Tensor& input : inputs) pointers.push_back(&input);
    const bool gives_bytes = call.output(0).dtype() == DType::kUInt8;
    Tensor floats;
    Tensor* output = gives_bytes ? &floats : &call.output(0);
    op->Run(pointers, {&output, 1}, call.environment());
    if (gives_bytes) FloatsToBytes(floats, RoundingOf(call.attrs()), call.output(0));
  };
}

Kernel PrepareOnBytes(const Site& site, const ConvShape& shape, bool is_transposed) {
  const compute::ByteGrid grid = InputGridOf(site.attrs());
  const bool gives_bytes = site.output_dtype(0) == DType::kUInt8;
  Require(!gives_bytes || FitsBytes(ActivationOf(site.attrs()).rounding),
          "the rounding has too many steps");
  ByteConvolution convolve = ChooseByteConvolution(site, shape, is_transposed);
  if (!convolve) return ThroughFloats(site, grid);
  return [=, convolve = std::move(convolve), epilogue = FusedEpilogue(site)](Call& call) {
    Tensor& output = call.output(0);
    convolve(
        {call.input(0).data<uint8_t>(), grid},
        {{gives_bytes ? nullptr : output.data<float>(), shape.output_channels, epilogue.Of(call)},
         gives_bytes ? output.data<uint8_t>() : nullptr});
  };
}

Kernel PrepareBFloatWinograd(const Site& site, const ConvShape& shape,
                             const compute::NarrowKernels& kernels) {
  const Tensor& filter = *site.constant(1);
  const auto pack = [&] {
    return TransformToBFloats(kernels, shape, static_cast<const float*>(filter.address())).block();
  };
  const NarrowWeights weights(kernels, PackConstant(filter, "bfloat16 points", pack, nullptr));
  return [shape, weights, epilogue = FusedEpilogue(site)](Call& call) {
    ConvolveBFloatsByWinograd(
        shape, call.input(0).data<float>(), weights,
        {call.output(0).data<float>(), shape.output_channels, epilogue.Of(call)});
  };
}

}  // namespace

const compute::NarrowKernels* KernelsThatMayRound(const Attrs& attrs) {
  const Precision precision = PrecisionOf(attrs);
  return precision == Precision::kStoredInt8 ? nullptr : FastestKernels(precision);
}

const compute::NarrowKernels* ChooseNarrowKernels(const Attrs& attrs, const ConvShape& shape) {
  const compute::NarrowKernels* kernels = FastestKernels(PrecisionOf(attrs));
  const bool is_stored = PrecisionOf(attrs) == Precision::kStoredInt8;
  if (kernels != nullptr && NarrowPays(*kernels, shape, is_stored)) return kernels;
  if (PrecisionOf(attrs) != Precision::kInt8) return nullptr;
  // Layers that are too thin for bytes lose next to nothing in 16 bits.
  const auto shorts = NarrowKernelsFor(compute::NarrowType::kInt16);
  return !shorts.empty() && NarrowPays(*shorts.front(), shape, false) ? shorts.front() : nullptr;
}

Kernel PrepareNarrow(const Site& site, const ConvShape& shape, bool is_transposed) {
  if (site.dtype(0) == DType::kUInt8) return PrepareOnBytes(site, shape, is_transposed);
  Require(site.output_dtype(0) != DType::kUInt8, "only an input of bytes gives bytes");
  const Tensor* constant = site.constant(1);
  const auto* kernels = constant == nullptr ? nullptr : ChooseNarrowKernels(site.attrs(), shape);
  if (kernels == nullptr) return nullptr;
  if (BFloatWinogradPays(*kernels, shape)) return PrepareBFloatWinograd(site, shape, *kernels);
  const bool may_round = PrecisionOf(site.attrs()) != Precision::kStoredInt8;
  const auto weights = PackNarrow(*constant, shape, is_transposed, *kernels,
                                  may_round ? Fit::kRounded : Fit::kExact, may_round);
  if (!weights) return nullptr;
  return [shape, weights, residues = ResiduesOf(*constant, shape, *weights),
          epilogue = FusedEpilogue(site)](Call& call) {
    const float* input = call.input(0).data<float>();
    const compute::Destination out{call.output(0).data<float>(), shape.output_channels,
                                   epilogue.Of(call)};
    if (residues) return ConvolveWithResidues(shape, input, *weights, *residues, out);
    ConvolveNarrow(shape, input, *weights, {out});
  };
}

}  // namespace ab
