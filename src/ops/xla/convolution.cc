// For the convolutions that no fast kernel takes: of wide integers, or along many axes.
#include "ops/math/scalar.h"
#include "ops/xla/elements.h"

namespace ab::xla {
namespace {

// The image is [batch, ..., channels], the filter [..., channels of a group, outputs].
void PlainConvolutionShape(Inference& c) {
  const int rank = c.shape(0).rank();
  const Shape image = c.shape(0);
  const Shape filter = c.shape(1, rank);
  Require(rank >= 2, "the image needs a batch and channels, but is {}", image);
  const Dims strides = VectorOf(c, 2, rank - 2);
  const Dims dilations = VectorOf(c, 3, rank - 2);
  Shape output = {image[0]};
  for (int i = 0; i < rank - 2; ++i) {
    Require(strides[i] > 0 && dilations[i] > 0 && filter[i] != 0,
            "a window's sizes, strides and dilations must be positive");
    if (image[i + 1] == kUnknown || filter[i] == kUnknown) {
      output.push_back(kUnknown);
      continue;
    }
    const int64_t room = image[i + 1] - CheckedMultiply(filter[i] - 1, dilations[i]);
    output.push_back(room <= 0 ? 0 : (room - 1) / strides[i] + 1);
  }
  const int64_t channels = image[rank - 1], each = filter[rank - 2], outputs = filter[rank - 1];
  Require(
      std::min({channels, each, outputs}) == kUnknown ||
          (channels > 0 && each > 0 && channels % each == 0 && outputs % (channels / each) == 0),
      "the channels of the image {} and the filter {} do not form groups", image, filter);
  output.push_back(outputs);
  c.SetShape(0, output);
}

template <class T>
void ConvolvePlainly(Call& call) {
  const Tensor& image = call.input(0);
  const Tensor& filter = call.input(1);
  const Dims strides = call.input(2).ToIntegers();
  const Dims dilations = call.input(3).ToIntegers();
  const int last = image.rank() - 1;
  Layout windows = Layout::Dense(image.shape()).Narrow(last, 0, 1);
  Layout taps = Layout::Dense(image.shape()).Narrow(0, 0, 1).Narrow(last, 0, filter.dim(last - 1));
  for (int i = 0; i < last - 1; ++i) {
    const int64_t count = call.output(0).dim(i + 1);
    windows.Narrow(i + 1, 0, count, count > 1 ? strides[i] : 1);
    taps.Narrow(i + 1, 0, filter.dim(i), filter.dim(i) > 1 ? dilations[i] : 1);
  }
  const std::vector<int64_t> offsets = PlacesOf(taps);
  const int64_t outputs = filter.dim(last);
  const int64_t in_group = outputs / (image.dim(last) / filter.dim(last - 1));
  T* out = call.output(0).data<T>();
  for (const int64_t window : PlacesOf(windows)) {
    for (int64_t o = 0; o < outputs; ++o) {
      const T* x = image.data<T>() + window + o / in_group * filter.dim(last - 1);
      T sum = 0;
      for (size_t i = 0; i < offsets.size(); ++i)
        sum = scalar::Add(sum, scalar::Multiply(x[offsets[i]], filter.data<T>()[i * outputs + o]));
      *out++ = sum;
    }
  }
}

const Op kPlainConvolution =
    Define(
        "_PlainConvolution(image: T, filter: T, const strides: int64, const dilations: int64) -> "
        "(output: T) where T: {double, int64}")
        .Shape(PlainConvolutionShape)
        .Kernel([](Call& call) {
          (call.input(0).dtype() == DType::kDouble ? ConvolvePlainly<double>
                                                   : ConvolvePlainly<int64_t>)(call);
        });

}  // namespace
}  // namespace ab::xla
