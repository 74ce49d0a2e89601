// Pooling in two dimensions.
#include "ops/conv/pool.h"

#include "compute/conv/plain_loops.h"

namespace ab {
namespace {

using compute::Pooling;
using compute::Window;

template <class T>
void PoolAs(Pooling pooling, const Window& window, int64_t channels, Call& call) {
  const T* input = call.input(0).data<T>();
  T* output = call.output(0).data<T>();
  if constexpr (std::is_same_v<T, float>) {
    compute::Pool(pooling, window, channels, input, output);
  } else if (pooling == Pooling::kMax) {
    compute::PlainPool<Pooling::kMax>(window, channels, input, output);
  } else if constexpr (std::is_floating_point_v<T>) {
    compute::PlainPool<Pooling::kAverage>(window, channels, input, output);
  }
}

Kernel PoolingKernel(DType type, Pooling pooling, const Window& window, int64_t channels) {
  using Pooled = Union<Floats, SignedIntegers, Types<uint8_t, uint16_t>>;
  const auto pool = Dispatch<Pooled>(type == DType::kQInt8 ? DType::kInt8 : type,
                                     []<class T> { return &PoolAs<T>; });
  return [=](Call& call) { pool(pooling, window, channels, call); };
}

// MaxPoolV2 has these as inputs, the others as attributes.
Dims WindowSize(const Site& site) {
  return site.num_inputs() > 1 ? site.Ints(1) : Dims(site.attrs().GetInts("ksize"));
}
Dims Strides(const Site& site) {
  return site.num_inputs() > 1 ? site.Ints(2) : Dims(site.attrs().GetInts("strides"));
}

// How many neighbouring channels make one, if the op pools those instead of pixels. Otherwise 1.
int64_t PooledChannels(const Site& site, Pooling pooling) {
  const Dims size = WindowSize(site);
  if (pooling != Pooling::kMax || ImageLayout(site.attrs(), 2).channels_first || size.size() != 4 ||
      size[3] <= 1) {
    return 1;
  }
  const int64_t channels = site.shape(0, 4)[3];
  if (size != Dims{1, 1, 1, size[3]} || Strides(site) != size ||
      (channels != kUnknown && channels % size[3] != 0)) {
    throw Unimplemented(
        "to pool channels, 'ksize' and 'strides' must both be [1,1,1,n] with n dividing the "
        "channels of {}, but they are {} and {}",
        site.shape(0, 4), size, Strides(site));
  }
  return size[3];
}

void PoolingShape(Inference& c, Pooling pooling) {
  const Shape input = c.shape(0, 4);
  const int64_t channels = ImageLayout(c.attrs(), 2).Channels(input);
  for (int i = 1; i < c.num_inputs(); ++i) c.shape(i, 1);
  c.SetShape(0, Shape::OfRank(4));
  if (const int64_t pooled = PooledChannels(c, pooling); pooled > 1) {
    return c.SetShape(
        0, Concat(input.Slice(0, 3), {channels == kUnknown ? kUnknown : channels / pooled}));
  }
  const WindowAttrs attrs(c.attrs(), 2, Strides(c));
  const Shape taps = attrs.SpatialEntries("ksize", WindowSize(c));
  attrs.RequireLessPaddingThan(taps);
  c.SetShape(0, attrs.OutputShape(input, taps, channels));
}

Kernel PreparePooling2D(const Site& site, Pooling pooling) {
  if (const int64_t pooled = PooledChannels(site, pooling); pooled > 1) {
    const Shape& input = site.shape(0);
    const Window window{.batch = input.num_elements(0, 3),
                        .width = {input[3], input[3] / pooled, pooled, pooled}};
    return PoolingKernel(site.dtype(0), pooling, window, 1);
  }
  const WindowAttrs attrs(site.attrs(), 2, Strides(site));
  return PreparePooling(site, pooling, attrs, attrs.SpatialEntries("ksize", WindowSize(site)));
}

Op DefinePooling(std::string definition, Pooling pooling) {
  return Define(std::move(definition))
      .Shape([pooling](Inference& c) { PoolingShape(c, pooling); })
      .ComputesInFloat()
      .Prepare([pooling](const Site& site) { return PreparePooling2D(site, pooling); })
      .Flops([](const Site& site) {
        return static_cast<double>(site.output_shape(0).num_elements()) *
               static_cast<double>(Shape(WindowSize(site)).num_elements());
      });
}

const std::string kMaxPoolTypes = "T: {floating, signed, uint8, uint16, qint8} = float; ";

const Op kMaxPool = DefinePooling("MaxPool(input: T) -> (output: T) where " + kMaxPoolTypes +
                                      "ksize: list(int) >= 4; strides: list(int) >= 4; padding: "
                                      "{'SAME', 'VALID', 'EXPLICIT'}; "
                                      "explicit_paddings: list(int) = []; data_format: {'NHWC', "
                                      "'NCHW', 'NCHW_VECT_C'} = 'NHWC'",
                                  Pooling::kMax)
                        .Gradient([](const Backward& b) -> Symbols {
                          return {b.Kin("MaxPoolGrad", {b.x(), b.y(), b.dy()})};
                        });

const Op kMaxPoolV2 =
    DefinePooling(
        "MaxPoolV2(input: T, const ksize: int32, const strides: int32) -> (output: T) where " +
            kMaxPoolTypes +
            "padding: {'SAME', 'VALID'}; data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'",
        Pooling::kMax)
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("MaxPoolGradV2", {b.x(), b.y(), b.dy(), b.x(1), b.x(2)})};
        });

const Op kAvgPool =
    DefinePooling(
        "AvgPool(value: T) -> (output: T) where ksize: list(int) >= 4; strides: list(int) >= 4; "
        "padding: {'SAME', 'VALID'}; data_format: {'NHWC', 'NCHW'} = 'NHWC'; T: floating",
        Pooling::kAverage)
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("AvgPoolGrad", {b.x().shape(), b.dy()})};
        });

}  // namespace

Kernel PreparePooling(const Site& site, Pooling pooling, const WindowAttrs& attrs,
                      const Shape& taps) {
  Window window = attrs.MakeWindow(site.shape(0), taps);
  int64_t channels = attrs.layout().Channels(site.shape(0));
  // Channels that come first are as good as more images.
  if (attrs.layout().channels_first) window.batch *= std::exchange(channels, 1);
  return PoolingKernel(site.dtype(0), pooling, window, channels);
}

}  // namespace ab
