// The gradients of poolings, and the pooling that says where its maxima are.
#include <algorithm>
#include <limits>

#include "compute/conv/plain_loops.h"
#include "framework/op.h"
#include "ops/array/gather.h"
#include "ops/conv/geometry.h"
#include "ops/math/scalar.h"

namespace ab {
namespace {

using compute::ForEachTap;

// A pooling of complete shapes. Channels that come first count as more images.
struct PoolShape {
  compute::Window window;
  int64_t channels;
};

// The forward op, from the attributes of one that derives from it.
class ForwardPool {
 public:
  // MaxPoolGradV2 has the window's size and strides as its last inputs.
  ForwardPool(const Site& site, int spatial_rank)
      : attrs_(site.attrs(), spatial_rank, List(site, "strides", 4)),
        taps_(attrs_.SpatialEntries("ksize", List(site, "ksize", 3))) {
    attrs_.RequireLessPaddingThan(taps_);
  }

  Shape OutputShape(const Shape& input) const {
    return attrs_.OutputShape(input, taps_, attrs_.layout().Channels(input));
  }

  void RequireShapedLikeOutput(const Site& site, int operand, const Shape& input) const {
    Require(Compatible(site.partial_shape(operand), OutputShape(input)),
            "'{}' is {}, but pooling an input of {} gives {}", site.input_name(operand),
            site.partial_shape(operand), input, OutputShape(input));
  }

  PoolShape Describe(const Shape& input) const {
    PoolShape shape{attrs_.MakeWindow(input, taps_), attrs_.layout().Channels(input)};
    if (attrs_.layout().channels_first) shape.window.batch *= std::exchange(shape.channels, 1);
    return shape;
  }

 private:
  static Dims List(const Site& site, std::string_view name, int input) {
    return site.attrs().Has(name) ? Dims(site.attrs().GetInts(name)) : site.Ints(input);
  }

  WindowAttrs attrs_;
  Shape taps_;
};

// Calls visit(output_pixel) for each. An image's are visited in order on one thread, since their
// windows may overlap.
void ForEachOutputPixel(const PoolShape& shape, FunctionRef<void(int64_t)> visit) {
  const int64_t pixels = shape.window.output_pixels() / shape.window.batch;
  const double cycles = static_cast<double>(pixels) * shape.window.taps() * shape.channels;
  ParallelFor(shape.window.batch, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * pixels; i < end * pixels; ++i) visit(i);
  });
}

// For each channel of an output pixel, the offset in the input of its window's first maximum.
template <class T>
void FindMaxima(const PoolShape& shape, const Tensor& input, int64_t output_pixel,
                int64_t* offsets) {
  const int64_t channels = shape.channels;
  const T* values = input.data<T>();
  bool is_first = true;
  ForEachTap(shape.window, output_pixel, [&](int64_t pixel, int64_t /*tap*/) {
    for (int64_t c = 0, offset = pixel * channels; c < channels; ++c, ++offset) {
      offsets[c] = is_first || values[offsets[c]] < values[offset] ? offset : offsets[c];
    }
    is_first = false;
  });
}

// The same for all output pixels. No window may lie wholly in the padding.
void FindMaxima(const PoolShape& shape, const Tensor& input, int64_t* offsets) {
  const auto find = Dispatch<Reals>(input.dtype(), []<class T> { return &FindMaxima<T>; });
  const double cycles = 2.0 * shape.window.taps() * shape.channels;
  ParallelFor(shape.window.output_pixels(), cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) find(shape, input, i, offsets + i * shape.channels);
  });
}

void MaxPoolGradient(const PoolShape& shape, Call& call) {
  const Tensor& gradient = call.input(2);
  const Scratch<int64_t> offsets(gradient.size());
  FindMaxima(shape, call.input(0), offsets.data());
  FillWithZeros(call.output(0));
  Dispatch<Reals>(gradient.dtype(), [&]<class T> {
    T* out = call.output(0).data<T>();
    for (int64_t i = 0; i < gradient.size(); ++i) {
      out[offsets[i]] = scalar::Add(out[offsets[i]], gradient.data<T>()[i]);
    }
  });
}

Op DefineMaxPoolGradient(std::string definition, int spatial_rank) {
  return Define(std::move(definition))
      .Shape([spatial_rank](Inference& c) {
        const Shape input = c.shape(0, spatial_rank + 2);
        c.SetShape(0, input);
        const ForwardPool forward(c, spatial_rank);
        forward.RequireShapedLikeOutput(c, 1, input);
        forward.RequireShapedLikeOutput(c, 2, input);
      })
      .ComputesInFloat()
      .Prepare([spatial_rank](const Site& site) -> Kernel {
        const PoolShape shape = ForwardPool(site, spatial_rank).Describe(site.shape(0));
        return [shape](Call& call) { MaxPoolGradient(shape, call); };
      });
}

template <class T>
void AvgPoolGradient(const PoolShape& shape, Call& call) {
  const T* gradient = call.input(1).data<T>();
  T* out = call.output(0).data<T>();
  FillWithZeros(call.output(0));
  ForEachOutputPixel(shape, [&](int64_t i) {
    int64_t count = 0;
    ForEachTap(shape.window, i, [&](int64_t /*pixel*/, int64_t /*tap*/) { ++count; });
    const T share = 1 / static_cast<T>(count);
    ForEachTap(shape.window, i, [&](int64_t pixel, int64_t /*tap*/) {
      compute::AddMultiple(share, gradient + i * shape.channels, shape.channels,
                           out + pixel * shape.channels);
    });
  });
}

Op DefineAvgPoolGradient(const std::string& name, int spatial_rank, const std::string& attrs) {
  return Define(name + "(const orig_input_shape: int32, grad: T) -> (output: T) where " + attrs +
                "T: floating")
      .Shape([spatial_rank](Inference& c) {
        const int rank = spatial_rank + 2;
        Shape input = c.ValueAsShape(0);
        if (!input.has_rank()) input = Shape::OfRank(rank);
        Require(input.rank() == rank, "'orig_input_shape' is {}, but must have {} entries", input,
                rank);
        ForwardPool(c, spatial_rank).RequireShapedLikeOutput(c, 1, input);
        c.SetShape(0, input);
      })
      .Prepare<Floats>([spatial_rank]<class T>(const Site& site) {
        const PoolShape shape = ForwardPool(site, spatial_rank).Describe(site.output_shape(0));
        return [shape](Call& call) { AvgPoolGradient<T>(shape, call); };
      });
}

const std::string kImageWindow = "ksize: list(int) >= 4; strides: list(int) >= 4; ";
const std::string kPoolPadding = "padding: {'SAME', 'VALID'}; ";
const std::string kImageFormat = "data_format: {'NHWC', 'NCHW'} = 'NHWC'; ";
const std::string kVolumePoolAttrs = "ksize: list(int) >= 5; strides: list(int) >= 5; " +
                                     kPoolPadding + "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'; ";

const Op kAvgPoolGrad =
    DefineAvgPoolGradient("AvgPoolGrad", 2, kImageWindow + kPoolPadding + kImageFormat);
const Op kAvgPool3DGrad = DefineAvgPoolGradient("AvgPool3DGrad", 3, kVolumePoolAttrs);

const Op kMaxPoolGrad = DefineMaxPoolGradient(
    "MaxPoolGrad(orig_input: T, orig_output: T, grad: T) -> (output: T) where " + kImageWindow +
        "padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = []; " +
        kImageFormat + "T: real = float",
    2);

const Op kMaxPoolGradV2 = DefineMaxPoolGradient(
    "MaxPoolGradV2(orig_input: T, orig_output: T, grad: T, const ksize: int32, "
    "const strides: int32) -> (output: T) where " +
        kPoolPadding + kImageFormat + "T: real = float",
    2);

const Op kMaxPool3DGrad = DefineMaxPoolGradient(
    "MaxPool3DGrad(orig_input: TInput, orig_output: TInput, grad: T) -> (output: T) where " +
        kVolumePoolAttrs +
        "T: {half, bfloat16, float} = float; TInput: {half, bfloat16, float} = float",
    3);

void MaxPoolWithArgmax(const PoolShape& shape, Call& call) {
  const Tensor& input = call.input(0);
  Tensor& argmax = call.output(1);
  const Scratch<int64_t> offsets(argmax.size());
  FindMaxima(shape, input, offsets.data());
  Gather(input.Reshaped({input.size()}), offsets.span(), 0, call.output(0));

  const int64_t limit =
      call.attrs().GetBool("include_batch_in_index") ? input.size() : input.size() / input.dim(0);
  Dispatch<Indices>(argmax.dtype(), [&]<class T> {
    Require(limit <= std::numeric_limits<T>::max(),
            "the input {} is too large for int32 indices. Set Targmax to int64.", input.shape());
    std::ranges::transform(offsets.span(), argmax.data<T>(),
                           [&](int64_t offset) { return static_cast<T>(offset % limit); });
  });
}

const Op kMaxPoolWithArgmax =
    Define("MaxPoolWithArgmax(input: T) -> (output: T, argmax: Targmax) where " + kImageWindow +
           "Targmax: index = int64; " + kPoolPadding +
           "include_batch_in_index: bool = false; T: real")
        .Shape([](Inference& c) {
          const Shape output = ForwardPool(c, 2).OutputShape(c.shape(0, 4));
          c.SetShape(0, output);
          c.SetShape(1, output);
        })
        .ComputesInFloat()
        .Prepare([](const Site& site) -> Kernel {
          const PoolShape shape = ForwardPool(site, 2).Describe(site.shape(0));
          return [shape](Call& call) { MaxPoolWithArgmax(shape, call); };
        });

}  // namespace
}  // namespace ab
