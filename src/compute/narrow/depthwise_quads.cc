#include "compute/narrow/depthwise_quads.h"

#include <algorithm>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/depthwise_quads.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3
constexpr int64_t kStripPixels = 56;  // Their words and sums stay in the L1 cache.
constexpr int kRun = 4;               // Pixels that are summed together.

struct Line {
  const uint8_t* first;
  int64_t stride;
};

// Makes a word of the four lines' bytes, for each channel of each pixel.
template <int kVectors>
HWY_INLINE void JoinFour(std::array<Line, 4> lines, int64_t pixels, __mmask64 inside, int32_t* to) {
  // Unpacking stays within quarters of a vector, so each first gets a part of each result.
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  for (int64_t x = 0; x < pixels; ++x, to += kVectors * kLanes) {
    __m512i bytes[4];
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) {
      bytes[i] = _mm512_permutexvar_epi32(order, _mm512_maskz_loadu_epi8(inside, lines[i].first));
      lines[i].first += lines[i].stride;
    }
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      const auto pairs = [&](int i) HWY_ATTR {
        return v < 2 ? _mm512_unpacklo_epi8(bytes[i], bytes[i + 1])
                     : _mm512_unpackhi_epi8(bytes[i], bytes[i + 1]);
      };
      _mm512_store_si512(to + v * kLanes, v % 2 == 0 ? _mm512_unpacklo_epi16(pairs(0), pairs(2))
                                                     : _mm512_unpackhi_epi16(pairs(0), pairs(2)));
    }
  }
}

// Consecutive pixels of the output, for one slab of channels at a time.
class QuadStrip {
 public:
  QuadStrip(const ConvShape& shape, Bytes input)
      : down_(shape.window.height),
        across_(shape.window.width),
        channels_(shape.input_channels),
        input_(input.data),
        groups_(CeilDiv(down_.taps, 4)),
        width_(ColumnsFor(RoundUp(std::min(across_.output, kStripPixels), kRun))),
        words_(groups_ * width_ * kQuadSlab) {
    std::ranges::fill(zeros_, input.grid.zero);
  }

  // It writes up to a run of pixels too many.
  template <int kVectors>
  void Sum(Range pixels, Range channels, const uint32_t* quads, int32_t* sums) const {
    for (int64_t line = pixels.begin / across_.output; line * across_.output < pixels.end; ++line) {
      const Range xs{std::max<int64_t>(0, pixels.begin - line * across_.output),
                     std::min(across_.output, pixels.end - line * across_.output)};
      Join<kVectors>(line, xs, channels);
      for (int64_t x = 0; x < xs.size(); x += kRun) {
        SumRun<kVectors>(x, quads, sums + x * kVectors * kLanes,
                         std::make_integer_sequence<int, kRun * kVectors>());
      }
      sums += xs.size() * kVectors * kLanes;
    }
  }

 private:
  int64_t ColumnsFor(int64_t outputs) const {
    return (outputs - 1) * across_.stride + (across_.taps - 1) * across_.dilation + 1;
  }

  template <int kVectors>
  HWY_INLINE void Join(int64_t line, Range xs, Range channels) const {
    constexpr int64_t kStep = int64_t{kVectors} * kLanes;
    const int64_t left = across_.InputAt(xs.begin, 0);
    const int64_t count = ColumnsFor(xs.size());
    const int64_t first = std::clamp<int64_t>(-left, 0, count);
    const int64_t last = std::clamp(across_.input - left, first, count);
    const int64_t image = line / down_.output;
    const Words padding = hn::Set(di, static_cast<int32_t>(zeros_[0] * 0x01010101U));
    for (int64_t group = 0; group < groups_; ++group) {
      std::array<Line, 4> lines{};
      for (int i = 0; i < 4; ++i) {
        const int64_t y = down_.InputAt(line - image * down_.output, 4 * group + i);
        const int64_t pixel = (image * down_.input + y) * across_.input + left + first;
        lines[i] = 4 * group + i < down_.taps && down_.IsInside(y) && first < last
                       ? Line{input_ + pixel * channels_ + channels.begin, channels_}
                       : Line{zeros_, 0};
      }
      int32_t* to = &words_[group * width_ * kStep];
      for (int64_t i = 0; i < first * kStep; i += kLanes) hn::Store(padding, di, to + i);
      JoinFour<kVectors>(lines, last - first, FirstBytes(channels.size()), to + first * kStep);
      for (int64_t i = last * kStep; i < count * kStep; i += kLanes) hn::Store(padding, di, to + i);
    }
  }

  template <int kVectors, int... kSum>
  HWY_INLINE void SumRun(int64_t x, const uint32_t* quads, int32_t* results,
                         std::integer_sequence<int, kSum...> /*all*/) const {
    constexpr int64_t kStep = int64_t{kVectors} * kLanes;
    const int64_t stride = across_.stride * kStep;
    Words sums[] = {(void(kSum), InRegister(hn::Zero(di)))...};
    for (int64_t group = 0; group < groups_; ++group) {
      const int32_t* from = &words_[group * width_ * kStep + x * stride];
      for (int64_t tap = 0; tap < across_.taps; ++tap) {
        Words weights[kVectors];
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v)
          weights[v] = hn::LoadU(di, reinterpret_cast<const int32_t*>(quads) + v * kLanes);
        (AddQuads(sums[kSum],
                  hn::Load(di, from + kSum / kVectors * stride + kSum % kVectors * kLanes),
                  weights[kSum % kVectors]),
         ...);
        from += across_.dilation * kStep;
        quads += kQuadSlab;
      }
    }
    (hn::Store(sums[kSum], di, results + kSum * kLanes), ...);
  }

  WindowAxis down_;
  WindowAxis across_;
  int64_t channels_;
  const uint8_t* input_;
  int64_t groups_;  // Of four lines of taps.
  int64_t width_;
  Scratch<int32_t> words_;  // [group, column, channel]
  uint8_t zeros_[kQuadSlab];
};

void ConvolveQuads(const ConvShape& shape, Bytes input, const uint32_t* quads,
                   const NarrowWeights& weights, Range lines, Range channels,
                   const NarrowOutput& out) {
  static constexpr std::array kSums = {&QuadStrip::Sum<1>, &QuadStrip::Sum<2>, &QuadStrip::Sum<3>,
                                       &QuadStrip::Sum<4>};
  const Window& window = shape.window;
  const QuadStrip strip(shape, input);
  const Scratch<int32_t> sums((kStripPixels + kRun) * kQuadSlab);
  const int64_t taps = CeilDiv(window.height.taps, 4) * window.width.taps;
  const Range rows{lines.begin * window.width.output, lines.end * window.width.output};
  for (int64_t row = rows.begin; row < rows.end; row += kStripPixels) {
    const Range pixels{row, std::min(rows.end, row + kStripPixels)};
    for (int64_t c = channels.begin; c < channels.end; c += kQuadSlab) {
      const Range slab{c, std::min(channels.end, c + kQuadSlab)};
      const int64_t vectors = CeilDiv(slab.size(), kLanes);
      (strip.*kSums[vectors - 1])(pixels, slab, quads + c * taps, sums.data());
      FinishStrip({sums.data(), vectors * kLanes, pixels, slab},
                  {&input.grid, window.output_pixels()}, weights, out);
    }
  }
  FinishActivation(rows, channels, out);
}
#else
// Nothing is packed for other instruction sets.
void ConvolveQuads(const ConvShape&, Bytes, const uint32_t*, const NarrowWeights&, Range, Range,
                   const NarrowOutput&) {}
#endif

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

void ConvolveDepthwiseQuads(const ConvShape& shape, Bytes input, const uint32_t* quads,
                            const NarrowWeights& weights, Range lines, Range channels,
                            const NarrowOutput& out) {
  AB_DISPATCH(ConvolveQuads)(shape, input, quads, weights, lines, channels, out);
}

}  // namespace ab::compute
#endif
