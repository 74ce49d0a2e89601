// A thread takes a band of lines and a slab of channels at a time. It joins each input with the one
// a tap below it in a word, so that one instruction multiplies by two taps, and any geometry is a
// list of distances between words.
#include "compute/narrow/depthwise.h"

#include <algorithm>
#include <numeric>

#include "base/cpu.h"
#include "base/threads.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/narrow/depthwise_quads.h"
#include "compute/narrow/depthwise_three.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/depthwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

constexpr int kSlabVectors = std::max(1, 16 / kLanes);
constexpr int64_t kSlab = 16;
constexpr int kRun = kSlabVectors > 2 ? 2 : 8 / kSlabVectors;  // Pixels that are summed together.

HWY_INLINE void JoinSlab(const uint8_t* upper, const uint8_t* lower, int32_t* to) {
#if HWY_TARGET == HWY_AVX2
  // Without a step across the halves of a vector, which is slow.
  const hn::Full256<uint8_t> d;
  const auto a = hn::LoadDup128(d, upper);
  const auto b = hn::LoadDup128(d, lower);
  static constexpr auto kSpread = [] {  // Each byte to 16 bits.
    std::array<int16_t, 16> order{};
    std::iota(order.begin(), order.end(), -0x8000);
    return order;
  }();
  const Words spread = hn::BitCast(di, hn::LoadU(hn::Full256<int16_t>(), kSpread.data()));
  hn::Store(hn::TableLookupBytesOr0(hn::InterleaveLower(d, a, b), spread), di, to);
  hn::Store(hn::TableLookupBytesOr0(hn::InterleaveUpper(d, a, b), spread), di, to + kLanes);
#else
  for (int64_t c = 0; c < kSlab; c += kLanes)
    hn::Store(hn::Or(LoadBytes(upper + c), hn::ShiftLeft<16>(LoadBytes(lower + c))), di, to + c);
#endif
}

struct Line {
  const uint8_t* first;
  int64_t stride;
};

HWY_NOINLINE void JoinLines(Line upper, Line lower, int64_t count, int32_t* to) {
  for (int64_t x = 0; x < count; ++x)
    JoinSlab(upper.first + x * upper.stride, lower.first + x * lower.stride, to + x * kSlab);
}

// The lines of one image that some lines of the output read, with their padding.
class Band {
 public:
  Band(const ConvShape& shape, Range lines)
      : down_(shape.window.height),
        across_(shape.window.width),
        channels_(shape.input_channels),
        image_(lines.begin / down_.output),
        top_(down_.InputAt(lines.begin % down_.output, 0)),
        line_step_(std::gcd(down_.stride, 2 * down_.dilation)),
        height_(((lines.size() - 1) * down_.stride + (down_.taps - 1) / 2 * 2 * down_.dilation) /
                    line_step_ +
                1),
        width_(across_.InputAt(across_.output - 1, across_.taps - 1) + across_.padding + 1),
        words_(height_ * width_ * kSlab),
        taps_(CeilDiv(down_.taps, 2) * across_.taps),
        pixels_(RoundUp(lines.size() * across_.output, kRun)) {
    const auto at = [&](int64_t y, int64_t x) { return (y / line_step_ * width_ + x) * kSlab; };
    for (int64_t i = 0; i < std::ssize(taps_); ++i)
      taps_[i] = at(i / across_.taps * 2 * down_.dilation, i % across_.taps * across_.dilation);
    std::ranges::fill(pixels_.span(), 0);
    for (int64_t y = 0, i = 0; y < lines.size(); ++y) {
      const int64_t first = at(y * down_.stride, 0);
      for (int64_t x = 0; x < across_.output; ++x)
        pixels_[i++] = first + x * across_.stride * kSlab;
    }
  }

  int64_t rows() const { return std::ssize(pixels_); }

  void Join(Bytes input, Range channels) const {
    uint8_t zeros[kSlab];
    std::ranges::fill(zeros, input.grid.zero);
    const auto line = [&](int64_t y) -> Line {
      if (!down_.IsInside(y)) return {zeros, 0};
      return {input.data + (image_ * down_.input + y) * across_.input * channels_ + channels.begin,
              channels_};
    };
    const int32_t padding = input.grid.zero * 0x10001;
    const int64_t first = std::min(across_.padding, width_);
    const int64_t count = std::min(across_.input, width_ - first);
    for (int64_t y = 0; y < height_; ++y) {
      const Line upper = line(top_ + y * line_step_);
      const Line lower = line(top_ + y * line_step_ + down_.dilation);
      int32_t* to = &words_[y * width_ * kSlab];
      std::fill(to, to + first * kSlab, padding);
      std::fill(to + (first + count) * kSlab, to + width_ * kSlab, padding);
      to += first * kSlab;
      // A part of a slab is read whole, with the next pixel's bytes, wherever the line has those.
      const int64_t whole =
          std::max<int64_t>(0, count - CeilDiv(kSlab - channels.size(), channels_));
      JoinLines(upper, lower, whole, to);
      if (whole == count) continue;
      uint8_t a[kSlab] = {};
      uint8_t b[kSlab] = {};
      for (int64_t x = whole; x < count; ++x) {
        std::copy_n(upper.first + x * upper.stride, channels.size(), a);
        std::copy_n(lower.first + x * lower.stride, channels.size(), b);
        JoinSlab(a, b, to + x * kSlab);
      }
    }
  }

  void Sum(const uint32_t* weights, int32_t* results) const {
    const std::span<const int64_t> taps = taps_.span();
    for (int64_t pixel = 0; pixel < rows(); pixel += kRun, results += kRun * kSlab) {
      Words sums[kRun][kSlabVectors];
      const int32_t* from[kRun];
      HWY_UNROLL(32)
      for (int i = 0; i < kRun * kSlabVectors; ++i)
        sums[i / kSlabVectors][i % kSlabVectors] = hn::Zero(di);
      HWY_UNROLL(8)
      for (int i = 0; i < kRun; ++i) from[i] = Opaque(&words_[pixels_[pixel + i]]);
      const auto* pairs = reinterpret_cast<const int32_t*>(weights);
      for (const int64_t tap : taps) {
        HWY_UNROLL(16)
        for (int v = 0; v < kSlabVectors; ++v, pairs += kLanes) {
          const Words pair = hn::LoadU(di, pairs);
          HWY_UNROLL(8)
          for (int i = 0; i < kRun; ++i)
            AddPairs(sums[i][v], hn::Load(di, from[i] + tap + v * kLanes), pair);
        }
      }
      HWY_UNROLL(32)
      for (int i = 0; i < kRun * kSlabVectors; ++i)
        hn::Store(sums[i / kSlabVectors][i % kSlabVectors], di, results + i * kLanes);
    }
  }

 private:
  WindowAxis down_;
  WindowAxis across_;
  int64_t channels_;
  int64_t image_;
  int64_t top_;
  int64_t line_step_;  // No pair that is read begins at the lines between.
  int64_t height_;
  int64_t width_;
  Scratch<int32_t> words_;
  Scratch<int64_t> taps_;
  Scratch<int64_t> pixels_;
};

void ConvolveBand(const ConvShape& shape, Bytes input, const uint32_t* pairs,
                  const NarrowWeights& weights, Range lines, Range columns,
                  const NarrowOutput& out) {
  const Window& window = shape.window;
  const Band band(shape, lines);
  const Scratch<int32_t> sums(band.rows() * kSlab);
  const Range rows{lines.begin * window.width.output, lines.end * window.width.output};
  const int64_t taps = CeilDiv(window.height.taps, 2) * window.width.taps;
  for (int64_t column = columns.begin; column < columns.end; column += kSlab) {
    const Range slab{column, std::min(columns.end, column + kSlab)};
    band.Join(input, slab);
    band.Sum(pairs + column * taps, sums.data());
    FinishStrip({sums.data(), kSlab, rows, slab}, {&input.grid, window.output_pixels()}, weights,
                out);
  }
  FinishActivation(rows, columns, out);
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

using HWY_NAMESPACE::kSlab;

bool ByteDepthwise::Serves(const ConvShape& shape) {
  constexpr int64_t kMostTaps = 1 << 10;
  const Window& window = shape.window;
  const auto has_modest_padding = [](const WindowAxis& axis) {
    return axis.InputAt(axis.output - 1, axis.taps - 1) + axis.padding < 4 * axis.input + 16;
  };
  return shape.groups == shape.input_channels && shape.groups == shape.output_channels &&
         window.depth.is_identity() && window.depth.input == 1 && window.taps() <= kMostTaps &&
         window.input_pixels() > 0 && has_modest_padding(window.height) &&
         has_modest_padding(window.width);
}

ByteDepthwise::ByteDepthwise(const ConvShape& shape, const NarrowWeights& weights)
    : shape_(shape), has_quads_(HasExtension(IsaExtension::kAvx512Vnni) && weights.offset() == 0) {
  const int64_t slab = has_quads_ ? kQuadSlab : kSlab;
  const int64_t lines = has_quads_ ? 4 : 2;
  const int64_t bits = 32 / lines;
  const int64_t across = shape.window.width.taps;
  const int64_t taps = CeilDiv(shape.window.height.taps, lines) * across;
  words_.resize(RoundUp(shape.input_channels, slab) * taps);
  for (int64_t tap = 0; tap < shape.window.taps(); ++tap) {
    const int64_t line = tap / across;
    const int64_t word = line / lines * across + tap % across;
    for (int64_t c = 0; c < shape.input_channels; ++c) {
      const uint32_t steps = weights.steps(tap, c) & ((1U << bits) - 1);
      words_[(c / slab * taps + word) * slab + c % slab] |= steps << line % lines * bits;
    }
  }
}

void ByteDepthwise::Run(Bytes input, const NarrowWeights& weights, const NarrowOutput& out) const {
  constexpr int64_t kBandPixels = 224;  // Their words and sums stay in the L1 cache.
  const Window& window = shape_.window;
  const int64_t height = window.height.output;
  const int64_t channels = shape_.input_channels;
  const int threads =
      ThreadsFor(static_cast<double>(window.output_pixels() * RoundUp(channels, kSlab)) *
                 static_cast<double>(window.taps() + 8) / 10);
  // Where the pointwise layers around it divide the rows, each core should keep its own.
  const int64_t unit =
      window.batch == 1 && SharesRows(window.output_pixels(), channels, threads) ? threads : 1;
  const bool is_direct = has_quads_ && ServesThreeByThree(shape_, out);
  const int64_t band_pixels = is_direct ? 4 * kBandPixels : kBandPixels;
  const int64_t bands = std::min(
      height,
      RoundUp(CeilDiv(height * window.width.output * window.width.stride, band_pixels), unit));
  const int64_t count = window.batch * bands;
  const int64_t parts = count % threads == 0 || count >= 4 * threads
                            ? 1
                            : std::min<int64_t>(threads, CeilDiv(channels, kAlignment));
  const ScopedThreadLimit limit(threads);
  ParallelTasks(count * parts, [&](int64_t task) {
    const int64_t band = task % count;
    const Range lines = Part(height, 1, bands, band % bands);
    const int64_t first = band / bands * height;
    (is_direct    ? ConvolveThreeByThree
     : has_quads_ ? ConvolveDepthwiseQuads
                  : AB_DISPATCH(ConvolveBand))(
        shape_, input, words_.data(), weights, {first + lines.begin, first + lines.end},
        Part(channels, kAlignment, parts, task / count), out);
  });
}

}  // namespace ab::compute
#endif
