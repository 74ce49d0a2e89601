#include "compute/conv/winograd_transforms.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/conv/winograd_transforms.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr D d;
constexpr int kLanes = hn::MaxLanes(d);

template <int kCount>
using Vectors = std::array<V, kCount>;

// a * x + y.
HWY_INLINE V Axpy(float a, V x, V y) { return hn::MulAdd(hn::Set(d, a), x, y); }
HWY_INLINE V Times(float a, V x) { return hn::Mul(hn::Set(d, a), x); }

// The transforms in one dimension.
template <int kTile>
struct Transforms;

// Polynomials evaluated at 0, 1, -1 and infinity.
template <>
struct Transforms<2> {
  static HWY_INLINE Vectors<4> Filter(const Vectors<3>& f) {
    const V even = Times(0.5F, hn::Add(f[0], f[2]));
    return {f[0], Axpy(0.5F, f[1], even), Axpy(-0.5F, f[1], even), f[2]};
  }
  static HWY_INLINE Vectors<4> Input(const Vectors<4>& f) {
    return {hn::Sub(f[0], f[2]), hn::Add(f[2], f[1]), hn::Sub(f[2], f[1]), hn::Sub(f[3], f[1])};
  }
  static HWY_INLINE Vectors<2> Output(const Vectors<4>& f) {
    return {hn::Add(f[0], hn::Add(f[1], f[2])), hn::Add(hn::Sub(f[1], f[2]), f[3])};
  }
};

// At 0, a, -a, b, -b and infinity. With a * b = 1 and both near 1 the coefficients stay small, and
// the error is a fraction of what the customary 1 and 2 give.
template <>
struct Transforms<4> {
  static constexpr float kB = std::numbers::sqrt2_v<float>;
  static constexpr float kA = kB / 2;

  static HWY_INLINE Vectors<6> Filter(const Vectors<3>& f) {
    const V even_a = Times(-2.0F / 3, Axpy(0.5F, f[2], f[0]));
    const V even_b = Times(1.0F / 6, Axpy(2, f[2], f[0]));
    return {f[0],
            Axpy(-kB / 3, f[1], even_a),
            Axpy(kB / 3, f[1], even_a),
            Axpy(kB / 6, f[1], even_b),
            Axpy(-kB / 6, f[1], even_b),
            f[2]};
  }
  static HWY_INLINE Vectors<6> Input(const Vectors<6>& f) {
    const V even_a = Axpy(-2, f[2], f[4]);
    const V odd_a = Axpy(-2, f[1], f[3]);
    const V even_b = Axpy(-0.5F, f[2], f[4]);
    const V odd_b = Axpy(-0.5F, f[1], f[3]);
    return {Axpy(-2.5F, f[2], hn::Add(f[0], f[4])),
            Axpy(kA, odd_a, even_a),
            Axpy(-kA, odd_a, even_a),
            Axpy(kB, odd_b, even_b),
            Axpy(-kB, odd_b, even_b),
            Axpy(-2.5F, f[3], hn::Add(f[1], f[5]))};
  }
  static HWY_INLINE Vectors<4> Output(const Vectors<6>& f) {
    const V even_a = hn::Add(f[1], f[2]);
    const V odd_a = hn::Sub(f[1], f[2]);
    const V even_b = hn::Add(f[3], f[4]);
    const V odd_b = hn::Sub(f[3], f[4]);
    return {hn::Add(f[0], hn::Add(even_a, even_b)), Axpy(kB, odd_b, Times(kA, odd_a)),
            Axpy(2, even_b, Times(0.5F, even_a)), Axpy(2 * kB, odd_b, Axpy(kA / 2, odd_a, f[5]))};
  }
};

// Applies a transform of kIn values to the columns of a square, then to the rows of the result.
// load(y, x) is called once for each element, column after column, and store(y, row) for each row.
template <int kIn, int kOut>
HWY_INLINE void TransformSquare(const auto& transform, const auto& load, const auto& store) {
  Vectors<kOut> columns[kIn]{};
  HWY_UNROLL(6)
  for (int x = 0; x < kIn; ++x) {
    Vectors<kIn> column{};
    HWY_UNROLL(6)
    for (int y = 0; y < kIn; ++y) column[y] = InRegister(load(y, x));
    columns[x] = transform(column);
  }
  HWY_UNROLL(6)
  for (int y = 0; y < kOut; ++y) {
    Vectors<kIn> row{};
    HWY_UNROLL(6)
    for (int x = 0; x < kIn; ++x) row[x] = columns[x][y];
    store(y, transform(row));
  }
}

// Stores the next row of a tile's points.
template <size_t kSpan>
HWY_INLINE void StorePoints(const std::array<V, kSpan>& row, float* to, int64_t stride,
                            int64_t& offset) {
  HWY_UNROLL(6)
  for (size_t x = 0; x < kSpan; ++x, offset = Opaque(offset + stride))
    hn::StoreU(row[x], d, to + offset);
}

// Of a tile's first output.
struct Place {
  Place(const Tiling& tiling, int64_t tile)
      : image(tile / tiling.across / tiling.down),
        y(tile / tiling.across % tiling.down * tiling.size),
        x(tile % tiling.across * tiling.size) {}

  void Advance(const Tiling& tiling) {
    x += tiling.size;
    if (x < tiling.window.width.output) return;
    x = 0;
    y += tiling.size;
    if (y < tiling.window.height.output) return;
    y = 0;
    ++image;
  }

  int64_t image;
  int64_t y;
  int64_t x;
};

constexpr int kLineFloats = 16;

// Asks for a row of pixels two tiles on. The processor does not follow so many lines by itself.
template <int kTile, int kWrites>
HWY_INLINE void Prefetch(const float* pixel, int64_t stride) {
  HWY_UNROLL(4)
  for (int x = 2 * kTile; x < 3 * kTile; ++x) __builtin_prefetch(pixel + x * stride, kWrites);
}

template <int kTile>
HWY_FLATTEN void FilterPoints(const FilterBlock filter, const Points to) {
  constexpr int kSpan = kTile + 2;
  for (int64_t row = 0; row < filter.rows; ++row) {
    for (int64_t c = 0; c < filter.channels; c += kLanes) {
      const float* in = filter.taps + row * filter.row_stride + c;
      float* out = to.data + row * to.tile_stride + c;
      int64_t offset = 0;
      TransformSquare<3, kSpan>(
          Transforms<kTile>::Filter,
          [&](int y, int x) HWY_ATTR { return hn::LoadU(d, in + (y * 3 + x) * filter.tap_stride); },
          [&](int, const auto& points)
              HWY_ATTR { StorePoints(points, out, to.point_stride, offset); });
    }
  }
}

template <int kTile>
HWY_FLATTEN void InputPoints(const Tiling& tiling, Range tiles, const LineRing& input,
                             int64_t channels, const Points to) {
  constexpr int kSpan = kTile + 2;
  const WindowAxis height = tiling.window.height;
  const WindowAxis width = tiling.window.width;
  const Scratch<float> zeros(channels);
  std::ranges::fill(zeros.span(), 0.0F);
  Place place(tiling, tiles.begin);
  const float* lines[kSpan];
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, place.Advance(tiling)) {
    for (int i = 0; i < kSpan && (tile == tiles.begin || place.x == 0); ++i) {
      const int64_t y = place.y + i - height.padding;
      lines[i] = height.IsInside(y) ? input[place.image * height.input + y] : nullptr;
    }
    const auto transform = [&](const auto& pixel_at) HWY_ATTR {
      for (int64_t next = 0; next < channels; next += kLanes) {
        const int64_t c = std::min(next, channels - kLanes);  // The last vector may overlap.
        if (next % kLineFloats == 0) {
          HWY_UNROLL(6)
          for (int y = 0; y < kSpan; ++y) Prefetch<kTile, 0>(pixel_at(y, 2, c), channels);
        }
        float* out = to.data + (tile - tiles.begin) * to.tile_stride + c;
        int64_t offset = 0;
        TransformSquare<kSpan, kSpan>(
            Transforms<kTile>::Input,
            [&](int y, int x) HWY_ATTR { return hn::LoadU(d, pixel_at(y, x, c)); },
            [&](int, const auto& points)
                HWY_ATTR { StorePoints(points, out, to.point_stride, offset); });
      }
    };
    const int64_t left = place.x - width.padding;
    if (lines[0] && lines[kSpan - 1] && left >= 0 && left + kSpan <= width.input) {
      transform([&](int y, int x, int64_t c) { return lines[y] + ((left + x) * channels + c); });
      continue;
    }
    const float* pixels[kSpan][kSpan];
    HWY_UNROLL(6)
    for (int j = 0; j < kSpan; ++j) {
      const int64_t x = left + j;
      HWY_UNROLL(6)
      for (int i = 0; i < kSpan; ++i)
        pixels[i][j] = lines[i] && width.IsInside(x) ? lines[i] + x * channels : zeros.data();
    }
    transform([&](int y, int x, int64_t c) { return pixels[y][x] + c; });
  }
}

template <int kTile>
HWY_FLATTEN void OutputPixels(const Tiling& tiling, Range tiles, const Points from,
                              int64_t channels, int64_t first_line, const Destination& image) {
  constexpr int kSpan = kTile + 2;
  const int64_t height = tiling.window.height.output;
  const int64_t width = tiling.window.width.output;
  const Bounds bounds(image.epilogue.activation);
  Place place(tiling, tiles.begin);
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, place.Advance(tiling)) {
    const Destination out =
        image.At((place.image * height + place.y - first_line) * width + place.x, 0);
    const int64_t rows = std::min<int64_t>(kTile, height - place.y);
    const int64_t columns = std::min<int64_t>(kTile, width - place.x);
    for (int64_t c = 0; c < channels; c += kLanes) {
      const float* in = from.data + (tile - tiles.begin) * from.tile_stride + c;
      const float* point = nullptr;
      if (c % kLineFloats == 0) {
        HWY_UNROLL(4)
        for (int y = 0; y < kTile; ++y)
          Prefetch<kTile, 1>(out.data + y * width * out.stride + c, out.stride);
      }
      const ColumnEpilogue<D> epilogue(out, bounds, c);
      TransformSquare<kSpan, kTile>(
          Transforms<kTile>::Output,
          [&](int y, int x) HWY_ATTR {
            point = Opaque(y == 0 ? in + x * from.point_stride : point + kSpan * from.point_stride);
            return hn::LoadU(d, point);
          },
          [&](int y, const auto& pixels) HWY_ATTR {
            if (y < rows) epilogue.Store<kTile>(pixels.data(), y * width, columns);
          });
    }
    for (int64_t y = 0; y < rows && !bounds.suffice; ++y) {
      for (int64_t x = 0; x < columns; ++x) {
        float* pixel = out.data + (y * width + x) * out.stride;
        Activate(out.epilogue.activation, pixel, pixel, channels);
      }
    }
  }
}

}  // namespace

auto FilterTransform(int tile) { return tile == 2 ? &FilterPoints<2> : &FilterPoints<4>; }
auto InputTransform(int tile) { return tile == 2 ? &InputPoints<2> : &InputPoints<4>; }
auto OutputTransform(int tile) { return tile == 2 ? &OutputPixels<2> : &OutputPixels<4>; }

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

void TransformFilterBlock(int tile, const FilterBlock& filter, const Points& to) {
  AB_DISPATCH(FilterTransform)(tile)(filter, to);
}

void TransformInput(const Tiling& tiling, Range tiles, const LineRing& input, int64_t channels,
                    const Points& to) {
  AB_DISPATCH(InputTransform)(tiling.size)(tiling, tiles, input, channels, to);
}

void TransformOutput(const Tiling& tiling, Range tiles, const Points& from, int64_t channels,
                     int64_t first_line, const Destination& out) {
  AB_DISPATCH(OutputTransform)(tiling.size)(tiling, tiles, from, channels, first_line, out);
}

}  // namespace ab::compute
#endif
