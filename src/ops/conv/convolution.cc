#include "ops/conv/convolution.h"

#include "compute/conv/plain_loops.h"
#include "compute/conv/transposed_convolution.h"
#include "framework/packed_constant.h"
#include "ops/product/narrow.h"

namespace ab {
namespace {

using compute::ConvShape;

// Calls function<T>() with the type to compute in. Unsigned arithmetic wraps as int32's should.
template <class F>
Kernel ForArithmeticType(DType type, const F& function) {
  return Dispatch<Types<float, double, uint32_t>>(type == DType::kInt32 ? DType::kUInt32 : type,
                                                  function);
}

std::shared_ptr<const compute::PackedFilter> PackIfConstant(const ConvShape& shape,
                                                            const Tensor* filter) {
  if (filter == nullptr) return nullptr;
  const compute::ConvAlgorithm algorithm = compute::ChooseAlgorithm(shape);
  const auto over = [algorithm](compute::PackedBlock block) {
    return compute::PackedFilter{algorithm, compute::PackedMatrices(std::move(block))};
  };
  if (algorithm == compute::ConvAlgorithm::kDepthwise)
    return std::make_shared<const compute::PackedFilter>(PackFilter(shape, algorithm, nullptr));
  const auto* values = static_cast<const float*>(filter->address());
  std::function<void(compute::PackedBlock)> unpack;
  if (algorithm == compute::ConvAlgorithm::kGemm)
    unpack = [=](compute::PackedBlock block) {
      UnpackFilter(shape, over(std::move(block)), values);
    };
  return std::make_shared<const compute::PackedFilter>(over(PackConstant(
      *filter, fmt::format("filter {}, {} groups", static_cast<int>(algorithm), shape.groups),
      [&] { return PackFilter(shape, algorithm, values).matrices->block(); }, unpack)));
}

}  // namespace

std::optional<Convolution> FusedConvolution(const OpInstance& instance) {
  const bool is_depthwise = instance.op->name() == "_DepthwiseConv2D";
  if (!is_depthwise && instance.op->name() != "_Conv2D") return std::nullopt;
  return Convolution({instance.attrs, 2},
                     is_depthwise ? FilterKind::kDepthwise : FilterKind::kGrouped);
}

PreparedConvolution::PreparedConvolution(const Site& site, const ConvShape& shape, int shift)
    : shape_(shape),
      packed_(PackIfConstant(shape, site.constant(1))),
      epilogue_(site),
      shift_(shift) {}

Shape Convolution::OutputShape(const Shape& input, const Shape& filter) const {
  const int rank = layout().spatial_rank;
  const int64_t channels = layout().Channels(input);
  const int64_t inputs = filter[rank];
  int64_t outputs = filter[rank + 1];
  if (kind_ == FilterKind::kDepthwise) {
    Require(Compatible(channels, inputs),
            "the input {} has {} channels, but the filter {} is for {}", input, channels, filter,
            inputs);
    outputs = MultiplyDims(Merge(channels, inputs), outputs);
  } else {
    Require(channels != 0 && inputs != 0, "the input {} and the filter {} must have input channels",
            input, filter);
    if (channels != kUnknown && inputs != kUnknown) {
      Require(channels % inputs == 0,
              "the input {} has {} channels, which is no multiple of the {} in the filter {}",
              input, channels, inputs, filter);
      Require(outputs == kUnknown || outputs % (channels / inputs) == 0,
              "the {} output channels of the filter {} cannot be shared among {} groups", outputs,
              filter, channels / inputs);
    }
  }
  return window_.OutputShape(input, filter.Slice(0, rank), outputs);
}

ConvShape Convolution::Describe(const Shape& input, const Shape& filter) const {
  const int rank = layout().spatial_rank;
  const compute::Window window = window_.MakeWindow(input, filter.Slice(0, rank));
  const int64_t channels = layout().Channels(input);
  if (kind_ == FilterKind::kDepthwise)
    return {window, channels, channels * filter.back(), channels};
  return {window, channels, filter.back(), channels / filter[rank]};
}

double Convolution::Flops(const Shape& input, const Shape& filter) const {
  return 2 * static_cast<double>(OutputShape(input, filter).num_elements()) *
         static_cast<double>(
             filter.num_elements(0, filter.rank() - (kind_ == FilterKind::kDepthwise ? 2 : 1)));
}

Kernel Convolution::PrepareForward(const Site& site) const {
  const ConvShape shape = Describe(site.shape(0), site.shape(1));
  if (Kernel narrow = PrepareNarrow(site, shape)) return narrow;
  return ForArithmeticType(site.dtype(0), [&]<class T>() -> Kernel {
    if constexpr (std::is_same_v<T, float>) {
      return [prepared = PreparedConvolution(site, shape), layout = layout()](Call& call) {
        const compute::ConvStage s = prepared.Bind(call);
        WithChannelsLast(layout, call.input(0), call.output(0), [&](const Tensor& in, Tensor& out) {
          s.Make(in.data<T>(), out.data<T>());
        });
      };
    } else {
      return [shape, layout = layout()](Call& call) {
        WithChannelsLast(layout, call.input(0), call.output(0), [&](const Tensor& in, Tensor& out) {
          compute::PlainConvolve(shape, in.data<T>(), call.input(1).data<T>(), out.data<T>());
        });
      };
    }
  });
}

Kernel Convolution::PrepareTransposed(const Site& site) const {
  const ConvShape shape = Describe(site.output_shape(0), site.shape(1));
  std::shared_ptr<const compute::PackedMatrices> packed;
  if (const Tensor* filter = site.constant(1); filter && filter->dtype() == DType::kFloat) {
    const auto* values = static_cast<const float*>(filter->address());
    packed = std::make_shared<const compute::PackedMatrices>(PackConstant(
        *filter, fmt::format("transposed filter, {} groups", shape.groups),
        [&] { return PackTransposedFilter(shape, values).block(); }, nullptr));
  }
  return ForArithmeticType(site.dtype(1), [&]<class T>() -> Kernel {
    return [shape, layout = layout(), packed](Call& call) {
      WithChannelsLast(layout, call.input(2), call.output(0), [&](const Tensor& in, Tensor& out) {
        compute::ConvolveTransposed(shape, in.data<T>(), call.input(1).data<T>(), out.data<T>(),
                                    packed.get());
      });
    };
  });
}

}  // namespace ab
