// What the ops on batches of images share.
#pragma once

#include <cstdint>

#include "framework/site.h"

namespace ab {

// The dimensions of a batch of images, which always lie in this order.
struct ImageDims {
  explicit ImageDims(const Shape& shape)
      : batch(shape[0]), height(shape[1]), width(shape[2]), channels(shape[3]) {}

  int64_t rows() const { return batch * height; }
  int64_t row_size() const { return width * channels; }

  int64_t batch;
  int64_t height;
  int64_t width;
  int64_t channels;
};

// The positive height and width that a `const` input holds, as far as they are known.
Shape ImageSize(const Site& site, int input);

// Output 0 is the images of input 0, at the size in input 1.
void ResizedShape(Inference& c);

// `count` elements of a tensor of any real type, from `offset` on. Those that are not floats
// already are converted into `buffer`.
const float* ReadFloats(const Tensor& tensor, int64_t offset, int64_t count, float* buffer);

// How a resize lays its pixels over the source's, from the attributes of the same names.
enum class Alignment : uint8_t { kOrigins, kAlignCorners, kHalfPixelCenters };
Alignment AlignmentOf(const Site& site);

// ResizedShape for an op that has those attributes.
void AlignedResizeShape(Inference& c);

// Where the pixels along one axis of a resized image lie in the source. The arithmetic is in float,
// as TensorFlow's is, because its rounding decides which pixels are read.
class AxisMap {
 public:
  // Two neighbours in the source, and how far along from `low` to `high`.
  struct Between {
    int64_t low;
    int64_t high;
    float fraction;
  };

  AxisMap(int64_t source, int64_t resized, Alignment alignment);

  int64_t source() const { return source_; }
  int64_t resized() const { return resized_; }

  float Position(int64_t index) const;
  int64_t Nearest(int64_t index) const;
  Between Neighbours(int64_t index) const;

 private:
  int64_t source_;
  int64_t resized_;
  Alignment alignment_;
  float scale_;
};

}  // namespace ab
