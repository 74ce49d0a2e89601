// The gradients of convolutions, except Conv2DBackpropInput, which also serves as a layer.
#include <algorithm>

#include "compute/conv/depthwise_gradients.h"
#include "compute/conv/plain_loops.h"
#include "ops/conv/convolution.h"

namespace ab {
namespace {

using compute::ConvShape;
using compute::ForEachTap;
using compute::Matrix;
using enum FilterKind;

// The patches of a band of pixels stay in the L2 cache, but there are enough of them to repay
// adding their product to the filter's gradient.
constexpr int64_t kBandElements = 128 << 10;
constexpr int64_t kFewestBandPixels = 256;

// What `pixels` output pixels from `first` on read of a group's channels, as the rows of a matrix.
template <class T>
void GatherPatches(const ConvShape& shape, const T* group_input, int64_t first, int64_t pixels,
                   T* patches) {
  const int64_t inputs = shape.group_inputs();
  const int64_t patch_size = shape.window.taps() * inputs;
  ParallelFor(pixels, static_cast<double>(patch_size), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      T* patch = patches + i * patch_size;
      std::fill_n(patch, patch_size, T{});
      ForEachTap(shape.window, first + i, [&](int64_t pixel, int64_t tap) {
        std::copy_n(group_input + pixel * shape.input_channels, inputs, patch + tap * inputs);
      });
    }
  });
}

// Adds patches' * gradient to `filter`, a band of pixels at a time.
template <class T>
void AddFilterGradient(const ConvShape& shape, const T* input, const T* gradient, T* filter) {
  const int64_t pixels = shape.window.output_pixels();
  const int64_t patch_size = shape.window.taps() * shape.group_inputs();
  const int64_t outputs = shape.group_outputs();
  const int64_t band = std::min(pixels, std::max(kFewestBandPixels, kBandElements / patch_size));
  const Scratch<T> patches(CheckedMultiply(band, patch_size));
  const Scratch<T> product(patch_size * shape.output_channels);
  for (int64_t first = 0; first < pixels; first += band) {
    const int64_t count = std::min(band, pixels - first);
    for (int64_t g = 0; g < shape.groups; ++g) {
      GatherPatches(shape, input + g * shape.group_inputs(), first, count, patches.data());
      const Matrix<T> a = Matrix<T>{patches.data(), count, patch_size}.Transposed();
      const Matrix<T> b{gradient + first * shape.output_channels + g * outputs, count, outputs,
                        shape.output_channels};
      T* out = product.data() + g * outputs;
      if constexpr (std::is_same_v<T, float>) {
        compute::Gemm(a, b, {out, shape.output_channels});
      } else {
        compute::PlainGemm(a, b, out, shape.output_channels);
      }
    }
    compute::AddMultiple(T{1}, product.data(), std::ssize(product), filter);
  }
}

// A depthwise convolution is too thin for GEMM, so its gradients are summed a pixel at a time.

// Each thread has its own channels, so that the sums do not depend on how many threads there are.
void ForChannelRanges(const ConvShape& shape, FunctionRef<void(int64_t, int64_t)> range) {
  constexpr int64_t kChannelsInACacheLine = 16;
  const double cycles = static_cast<double>(shape.window.output_pixels()) * shape.window.taps() *
                        shape.output_channels / 2;
  const int64_t parts =
      std::min<int64_t>(ThreadsFor(cycles), CeilDiv(shape.groups, kChannelsInACacheLine));
  ParallelTasks(parts, [&](int64_t part) {
    const compute::Range channels = compute::Part(shape.groups, kChannelsInACacheLine, parts, part);
    range(channels.begin, channels.end);
  });
}

// Calls visit(input, filter, output, channels) with offsets of a run of input channels, once for
// each tap of each output pixel.
template <class F>
void ForEachDepthwiseTap(const ConvShape& shape, const F& visit) {
  ForChannelRanges(shape, [&](int64_t begin, int64_t end) {
    const int64_t first_output = begin * shape.group_outputs();
    for (int64_t i = 0; i < shape.window.output_pixels(); ++i) {
      ForEachTap(shape.window, i, [&](int64_t pixel, int64_t tap) {
        visit(pixel * shape.input_channels + begin, tap * shape.output_channels + first_output,
              i * shape.output_channels + first_output, end - begin);
      });
    }
  });
}

template <class T>
void AddProducts(const T* __restrict a, const T* __restrict b, int64_t count, T* __restrict out) {
  for (int64_t i = 0; i < count; ++i) out[i] += a[i] * b[i];
}

template <class T>
void AddDepthwiseFilterGradient(const ConvShape& shape, const T* input, const T* gradient,
                                T* filter) {
  const int64_t copies = shape.group_outputs();
  ForEachDepthwiseTap(shape, [&](int64_t in, int64_t tap, int64_t out, int64_t channels) {
    if (copies == 1) return AddProducts(input + in, gradient + out, channels, filter + tap);
    for (int64_t c = 0; c < channels; ++c) {
      compute::AddMultiple(input[in + c], gradient + out + c * copies, copies,
                           filter + tap + c * copies);
    }
  });
}

template <class T>
void AddDepthwiseInputGradient(const ConvShape& shape, const T* filter, const T* gradient,
                               T* input) {
  const int64_t copies = shape.group_outputs();
  ForEachDepthwiseTap(shape, [&](int64_t in, int64_t tap, int64_t out, int64_t channels) {
    if (copies == 1) return AddProducts(filter + tap, gradient + out, channels, input + in);
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t j = c * copies; j < (c + 1) * copies; ++j) {
        input[in + c] += filter[tap + j] * gradient[out + j];
      }
    }
  });
}

// The forward op of a gradient, which takes (input, filter, out_backprop) with the sizes of one of
// the first two in its place.
struct ForwardConvolution {
  Convolution Read(const Site& site) const { return {{site.attrs(), spatial_rank}, kind}; }

  // Returns the shape of the operand that is given by its sizes.
  Shape Check(const Site& site, int sizes_input) const {
    const int rank = spatial_rank + 2;
    Shape wanted = site.ValueAsShape(sizes_input);
    if (!wanted.has_rank()) wanted = Shape::OfRank(rank);
    Require(wanted.rank() == rank, "'{}' is {}, but must have {} entries",
            site.input_name(sizes_input), wanted, rank);
    const Shape input = sizes_input == 0 ? wanted : site.shape(0, rank);
    const Shape filter = sizes_input == 1 ? wanted : site.shape(1, rank);
    const Shape output = Read(site).OutputShape(input, filter);
    Require(Compatible(output, site.shape(2, rank)),
            "'out_backprop' is {}, but convolving an input of {} with a filter of {} gives {}",
            site.shape(2, rank), input, filter, output);
    return wanted;
  }

  int spatial_rank;
  FilterKind kind;
};

template <class T>
Kernel PrepareFilterGradient(const Site& site, const Convolution& convolution) {
  const ConvShape shape = convolution.Describe(site.shape(0), site.output_shape(0));
  return [shape, channels_first = convolution.layout().channels_first](Call& call) {
    FillWithZeros(call.output(0));
    if (call.input(0).size() == 0 || call.input(2).size() == 0) return;
    const Tensor input = channels_first ? ToChannelsLast(call.input(0)) : call.input(0);
    const Tensor gradient = channels_first ? ToChannelsLast(call.input(2)) : call.input(2);
    if constexpr (std::is_same_v<T, float>) {
      T* filter = call.output(0).data<T>();
      if (compute::SuitsDepthwiseGradients(shape))
        return compute::DepthwiseFilterGradient(shape, input.data<T>(), gradient.data<T>(), filter);
      if (shape.window.is_identity() && shape.groups == 1) {
        const int64_t pixels = shape.window.output_pixels();
        return compute::Gemm(Matrix<T>{input.data<T>(), pixels, shape.input_channels}.Transposed(),
                             Matrix<T>{gradient.data<T>(), pixels, shape.output_channels},
                             {filter, shape.output_channels});
      }
    }
    const bool is_depthwise = shape.groups > 1 && shape.group_inputs() == 1;
    const auto add = is_depthwise ? AddDepthwiseFilterGradient<T> : AddFilterGradient<T>;
    add(shape, input.data<T>(), gradient.data<T>(), call.output(0).data<T>());
  };
}

template <class T>
Kernel PrepareInputGradient(const Site& site, const Convolution& convolution, FilterKind kind) {
  if (kind == kGrouped) return convolution.PrepareTransposed(site);
  const ConvShape shape = convolution.Describe(site.output_shape(0), site.shape(1));
  return [shape, layout = convolution.layout()](Call& call) {
    WithChannelsLast(layout, call.input(2), call.output(0), [&](const Tensor& in, Tensor& out) {
      if constexpr (std::is_same_v<T, float>) {
        if (compute::SuitsDepthwiseGradients(shape))
          return compute::DepthwiseInputGradient(shape, in.data<T>(), call.input(1).data<T>(),
                                                 out.data<T>());
      }
      FillWithZeros(out);
      if (in.size() == 0) return;
      AddDepthwiseInputGradient(shape, call.input(1).data<T>(), in.data<T>(), out.data<T>());
    });
  };
}

Op DefineFilterGradient(const std::string& name, ForwardConvolution forward,
                        const std::string& attrs) {
  return Define(name + "(input: T, const filter_sizes: int32, out_backprop: T) -> (output: T) " +
                "where T: floating; " + attrs)
      .Shape([forward](Inference& c) { c.SetShape(0, forward.Check(c, 1)); })
      .Prepare<Floats>([forward]<class T>(const Site& site) {
        return PrepareFilterGradient<T>(site, forward.Read(site));
      })
      .Flops([forward](const Site& site) {
        return forward.Read(site).Flops(site.shape(0), site.output_shape(0));
      });
}

Op DefineInputGradient(const std::string& name, const std::string& sizes_type,
                       ForwardConvolution forward, const std::string& attrs) {
  return Define(name + "(const input_sizes: " + sizes_type +
                ", filter: T, out_backprop: T) -> (output: T) where T: floating; " + attrs)
      .Shape([forward](Inference& c) { c.SetShape(0, forward.Check(c, 0)); })
      .Prepare<Floats>([forward]<class T>(const Site& site) {
        return PrepareInputGradient<T>(site, forward.Read(site), forward.kind);
      })
      .Flops([forward](const Site& site) {
        return forward.Read(site).Flops(site.output_shape(0), site.shape(1));
      });
}

const std::string kImageAttrs =
    "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []; "
    "data_format: {'NHWC', 'NCHW'} = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]";
const std::string kVolumeAttrs =
    "strides: list(int) >= 5; padding: {'SAME', 'VALID'}; "
    "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'; dilations: list(int) = [1, 1, 1, 1, 1]";

const Op kConv2DBackpropFilter =
    DefineFilterGradient("Conv2DBackpropFilter", {2, kGrouped},
                         "strides: list(int); use_cudnn_on_gpu: bool = true; " + kImageAttrs);
const Op kDepthwiseBackpropFilter = DefineFilterGradient(
    "DepthwiseConv2dNativeBackpropFilter", {2, kDepthwise}, "strides: list(int); " + kImageAttrs);
const Op kConv3DBackpropFilterV2 =
    DefineFilterGradient("Conv3DBackpropFilterV2", {3, kGrouped}, kVolumeAttrs);

const Op kDepthwiseBackpropInput =
    DefineInputGradient("DepthwiseConv2dNativeBackpropInput", "int32", {2, kDepthwise},
                        "strides: list(int); " + kImageAttrs);
const Op kConv3DBackpropInputV2 = DefineInputGradient(
    "Conv3DBackpropInputV2", "Tshape", {3, kGrouped}, kVolumeAttrs + "; Tshape: index = int32");

}  // namespace
}  // namespace ab
