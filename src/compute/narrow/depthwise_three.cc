// Three lines' bytes are unpacked to words, and the results are packed again. Both go by quarters
// of a vector and undo each other's order, so only the weights have to be moved. Where a slab has
// few channels, the quarters hold several lines.
#include "compute/narrow/depthwise_three.h"

#include <algorithm>

#include "compute/narrow/depthwise_quads.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/depthwise_three.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3
using Slab = std::array<Words, 4>;

// kLines lines of the output at a time, for at most 64 / kLines channels.
template <int kLines>
class ThreeByThree {
 public:
  HWY_INLINE ThreeByThree(const ConvShape& shape, Bytes input, const uint32_t* quads,
                          const ColumnFactors& factors, Range channels, const Rounding& rounding)
      : down_(shape.window.height),
        across_(shape.window.width),
        stride_(shape.input_channels),
        channels_(channels),
        inside_(FirstBytes(channels.size())),
        input_(input.data + channels.begin),
        padding_(hn::Set(di, static_cast<int32_t>(input.grid.zero * 0x01010101U))),
        to_bytes_(rounding),
        taps_{Unpacked(quads), Unpacked(quads + kQuadSlab), Unpacked(quads + 2 * kQuadSlab)},
        scales_(Unpacked(factors.scales.data())),
        biases_(Unpacked(factors.biases.data())),
        offsets_(Unpacked(factors.offsets.data())) {}

  // `zeros` is a line of padding.
  template <int kStride>
  HWY_INLINE void Run(Range lines, const uint8_t* zeros, uint8_t* out) const {
    const int64_t image = lines.begin / down_.output;
    for (int64_t line = lines.begin; line < lines.end; line += kLines) {
      Lines from{};
      std::array<uint8_t*, kLines> to{};
      for (int i = 0; i < kLines; ++i) {
        const int64_t own = std::min(line + i, lines.end - 1);  // The last may be made again.
        to[i] = out + own * across_.output * stride_ + channels_.begin;
        for (int tap = 0; tap < 3; ++tap) {
          const int64_t y = down_.InputAt(own - image * down_.output, tap);
          from[tap][i] = down_.IsInside(y)
                             ? input_ + (image * down_.input + y) * across_.input * stride_
                             : zeros;
        }
      }
      RunLines<kStride>(from, to);
    }
  }

 private:
  using Lines = std::array<std::array<const uint8_t*, kLines>, 3>;

  // A number of 32 bits for each channel, in the order that unpacking gives.
  template <class T>
  static HWY_INLINE Slab Unpacked(const T* values) {
    Slab slab{};
    InStep(slab, [&](Words, int v) HWY_ATTR {
      const auto quarter = [&](int i) HWY_ATTR {
        return _mm_loadu_si128(
            reinterpret_cast<const __m128i*>(values + i % (4 / kLines) * kLanes + 4 * v));
      };
      return Words{
          _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_set_m128i(quarter(1), quarter(0))),
                             _mm256_set_m128i(quarter(3), quarter(2)), 1)};
    });
    return slab;
  }

  HWY_INLINE __m512i Load(const std::array<const uint8_t*, kLines>& lines, int64_t at) const {
    if constexpr (kLines == 1) {
      return _mm512_maskz_loadu_epi8(inside_, lines[0] + at);
    } else {
      const auto half = [&](int i) HWY_ATTR {
        return kLines == 2 ? _mm256_maskz_loadu_epi8(inside_, lines[i] + at)
                           : _mm256_set_m128i(
                                 _mm_maskz_loadu_epi8(inside_, lines[(2 * i + 1) % kLines] + at),
                                 _mm_maskz_loadu_epi8(inside_, lines[2 * i % kLines] + at));
      };
      return _mm512_inserti64x4(_mm512_castsi256_si512(half(0)), half(1), 1);
    }
  }

  // A word's fourth byte meets a weight of zero.
  HWY_INLINE Slab Column(const Lines& lines, int64_t x) const {
    if (static_cast<uint64_t>(x) >= static_cast<uint64_t>(across_.input)) [[unlikely]]
      return {padding_, padding_, padding_, padding_};
    const __m512i top = Load(lines[0], x * stride_);
    const __m512i middle = Load(lines[1], x * stride_);
    const __m512i bottom = Load(lines[2], x * stride_);
    const __m512i low[] = {_mm512_unpacklo_epi8(top, middle), _mm512_unpacklo_epi8(bottom, bottom)};
    const __m512i high[] = {_mm512_unpackhi_epi8(top, middle),
                            _mm512_unpackhi_epi8(bottom, bottom)};
    return {Words{_mm512_unpacklo_epi16(low[0], low[1])},
            Words{_mm512_unpackhi_epi16(low[0], low[1])},
            Words{_mm512_unpacklo_epi16(high[0], high[1])},
            Words{_mm512_unpackhi_epi16(high[0], high[1])}};
  }

  HWY_INLINE Slab Add(Slab sums, const Slab& column, int tap) const {
    InStep(sums, [&](Words sum, int v) HWY_ATTR {
      AddQuads(sum, column[v], taps_[tap][v]);
      return sum;
    });
    return sums;
  }

  HWY_INLINE void Store(Slab sums, const std::array<uint8_t*, kLines>& to, int64_t x) const {
    InStep(sums, [&](Words sum, int v) HWY_ATTR {
      return to_bytes_.Whole(hn::MulAdd(hn::ConvertTo(df, sum), hn::BitCast(df, scales_[v]),
                                        hn::BitCast(df, biases_[v])));
    });
    const Words bytes = to_bytes_.Mixed(sums);
    HWY_UNROLL(4)
    for (int i = 0; i < kLines; ++i) StorePart<kLines>(bytes, i, inside_, to[i] + x * stride_);
  }

  // Each column is unpacked once, and added to all the outputs that read it.
  template <int kStride>
  HWY_INLINE void RunLines(const Lines& from, const std::array<uint8_t*, kLines>& to) const {
    int64_t next = -across_.padding;
    Slab sums = Add(offsets_, Column(from, next++), 0);
    if constexpr (kStride == 1) {
      Slab column = Column(from, next++);
      sums = Add(sums, column, 1);
      Slab following = Add(offsets_, column, 0);
      for (int64_t x = 0; x < across_.output; ++x) {
        column = Column(from, next++);
        const Slab done = Add(sums, column, 2);
        sums = Add(following, column, 1);
        following = Add(offsets_, column, 0);
        Store(done, to, x);
      }
    } else {
      for (int64_t x = 0; x < across_.output; ++x) {
        sums = Add(sums, Column(from, next++), 1);
        const Slab column = Column(from, next++);
        const Slab done = Add(sums, column, 2);
        sums = Add(offsets_, column, 0);
        Store(done, to, x);
      }
    }
  }

  WindowAxis down_;
  WindowAxis across_;
  int64_t stride_;  // From one pixel to the next.
  Range channels_;
  uint64_t inside_;
  const uint8_t* input_;
  Words padding_;
  StepsToBytes to_bytes_;
  std::array<Slab, 3> taps_;
  Slab scales_;
  Slab biases_;
  Slab offsets_;
};

template <int kLines, int kStride>
HWY_FLATTEN void ConvolveSlab(const ConvShape& shape, Bytes input, const uint32_t* quads,
                              const ColumnFactors& factors, Range lines, Range channels,
                              const uint8_t* zeros, const NarrowOutput& out) {
  ThreeByThree<kLines>(shape, input, quads, factors, channels,
                       out.floats.epilogue.activation.rounding)
      .template Run<kStride>(lines, zeros, out.bytes);
}

void ConvolveSlabs(const ConvShape& shape, Bytes input, const uint32_t* quads,
                   const NarrowWeights& weights, Range lines, Range channels,
                   const NarrowOutput& out) {
  static constexpr std::array kByWidth = {std::array{&ConvolveSlab<4, 1>, &ConvolveSlab<2, 1>,
                                                     &ConvolveSlab<1, 1>, &ConvolveSlab<1, 1>},
                                          std::array{&ConvolveSlab<4, 2>, &ConvolveSlab<2, 2>,
                                                     &ConvolveSlab<1, 2>, &ConvolveSlab<1, 2>}};
  const WindowAxis& down = shape.window.height;
  const bool has_padding = down.TapsInside(lines.begin % down.output).size() < 3 ||
                           down.TapsInside((lines.end - 1) % down.output).size() < 3;
  const Scratch<uint8_t> zeros(has_padding ? shape.window.width.input * shape.input_channels : 0);
  std::ranges::fill(zeros.span(), input.grid.zero);
  for (int64_t c = channels.begin; c < channels.end; c += kQuadSlab) {
    const Range slab{c, std::min(channels.end, c + kQuadSlab)};
    kByWidth[shape.window.width.stride - 1][CeilDiv(slab.size(), kLanes) - 1](
        shape, input, quads + 3 * c, FactorsOf(slab, input.grid, weights, out), lines, slab,
        zeros.data(), out);
  }
}
#else
// Nothing is packed for other instruction sets.
void ConvolveSlabs(const ConvShape&, Bytes, const uint32_t*, const NarrowWeights&, Range, Range,
                   const NarrowOutput&) {}
#endif

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

bool ServesThreeByThree(const ConvShape& shape, const NarrowOutput& out) {
  const WindowAxis& across = shape.window.width;
  return shape.window.height.taps == 3 && across.taps == 3 && across.dilation == 1 &&
         across.stride <= 2 && out.bytes != nullptr && out.floats.epilogue.residual == nullptr;
}

void ConvolveThreeByThree(const ConvShape& shape, Bytes input, const uint32_t* quads,
                          const NarrowWeights& weights, Range lines, Range channels,
                          const NarrowOutput& out) {
  AB_DISPATCH(ConvolveSlabs)(shape, input, quads, weights, lines, channels, out);
}

}  // namespace ab::compute
#endif
