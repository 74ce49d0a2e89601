// Lays each window of an image out as one pixel, as vision transformers do.
#include <cstring>

#include "base/threads.h"
#include "framework/op.h"
#include "ops/image/images.h"

namespace ab {
namespace {

int64_t SpatialAttr(const Site& site, std::string_view name, int axis) {
  const std::vector<int64_t>& values = site.attrs().GetInts(name);
  Require(values.size() == 4, "'{}' must have 4 elements, not {}", name, values.size());
  if (values[0] != 1 || values[3] != 1) {
    throw Unimplemented("'{}' is {}, but must be 1 for the batch and the channels", name,
                        Dims(values));
  }
  if (values[axis] < 1 || values[axis] > INT32_MAX) {
    throw OutOfRange("'{}' is {}, but must be positive and fit 32 bits", name, Dims(values));
  }
  return values[axis];
}

// The windows along axis 1 or 2 of the images.
struct Windows {
  Windows(const Site& site, int axis)
      : size(SpatialAttr(site, "ksizes", axis)),
        stride(SpatialAttr(site, "strides", axis)),
        rate(SpatialAttr(site, "rates", axis)),
        pixels(site.shape(0, 4)[axis]) {
    if (pixels == kUnknown) return;
    const int64_t reach = (size - 1) * rate + 1;
    if (site.attrs().GetString("padding") == "VALID") {
      count = CheckedAdd(pixels - reach, stride) / stride;
      Require(count >= 0, "a window that spans {} pixels does not fit in {}", reach, pixels);
    } else {
      count = CheckedAdd(pixels, stride - 1) / stride;
      padding = std::max<int64_t>(0, (count - 1) * stride - pixels + reach) / 2;
    }
  }

  // The pixel at this place in this window, or -1 in the padding.
  int64_t Source(int64_t window, int64_t place) const {
    const int64_t source = window * stride - padding + place * rate;
    return source >= 0 && source < pixels ? source : -1;
  }

  int64_t size;
  int64_t stride;
  int64_t rate;
  int64_t pixels;
  int64_t count = kUnknown;
  int64_t padding = 0;
};

// Copies one row of a window from `row`, which is null in the padding.
void CopyWindowRow(const Windows& across, int64_t window, const std::byte* row, size_t pixel,
                   std::byte* out) {
  const int64_t first = across.Source(window, 0);
  if (row != nullptr && across.rate == 1 && first >= 0 && first + across.size <= across.pixels) {
    std::memcpy(out, row + first * pixel, across.size * pixel);
    return;
  }
  std::memset(out, 0, across.size * pixel);
  for (int64_t place = 0; place < across.size && row != nullptr; ++place) {
    const int64_t x = across.Source(window, place);
    if (x >= 0) std::memcpy(out + place * pixel, row + x * pixel, pixel);
  }
}

void ExtractPatches(const Windows& down, const Windows& across, const Tensor& images,
                    Tensor& patches) {
  const ImageDims in(images.shape());
  const size_t pixel = in.channels * SizeOf(images.dtype());
  const int64_t rows = in.batch * down.count;
  const size_t row_bytes = patches.byte_size() / rows;
  ParallelFor(rows, row_bytes / 4.0, [&](int64_t begin, int64_t end) {
    std::byte* out = patches.bytes() + begin * row_bytes;
    for (int64_t row = begin; row < end; ++row) {
      const std::byte* image = images.bytes() + row / down.count * in.height * in.width * pixel;
      for (int64_t window = 0; window < across.count; ++window) {
        for (int64_t place = 0; place < down.size; ++place, out += across.size * pixel) {
          const int64_t y = down.Source(row % down.count, place);
          CopyWindowRow(across, window, y < 0 ? nullptr : image + y * in.width * pixel, pixel, out);
        }
      }
    }
  });
}

const Op kExtractImagePatches =
    Define(
        "ExtractImagePatches(images: T) -> (patches: T) where ksizes: list(int) >= 4; "
        "strides: list(int) >= 4; rates: list(int) >= 4; T: {real, complex, bool}; "
        "padding: {'SAME', 'VALID'}")
        .Shape([](Inference& c) {
          const Shape images = c.shape(0, 4);
          const Windows down(c, 1);
          const Windows across(c, 2);
          c.SetShape(0, {images[0], down.count, across.count,
                         MultiplyDims(down.size * across.size, images[3])});
        })
        .Prepare([](const Site& site) -> Kernel {
          return [down = Windows(site, 1), across = Windows(site, 2)](Call& call) {
            ExtractPatches(down, across, call.input(0), call.output(0));
          };
        });

}  // namespace
}  // namespace ab
