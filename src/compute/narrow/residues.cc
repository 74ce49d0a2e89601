// A word holds the residues of eight input channels. Shifted to its top, each is read as the whole
// word, so those below count as its fraction. They are packed first, and it allows for them.
#include "compute/narrow/residues.h"

#include <algorithm>
#include <cmath>

#include "base/huge_pages.h"
#include "base/threads.h"
#include "compute/narrow/convolution.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/residues.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

constexpr int kPerWord = 8;
constexpr int kVectors = kLanes == 1 ? 1 : 4;

// Each strip of kVectors vectors has a row of their scales, and then the rows of words.
class Residues {
 public:
  static constexpr int64_t kWidth = int64_t{kVectors} * kLanes;

  explicit Residues(const ConvShape& shape)
      : shape_(shape),
        words_(CeilDiv(shape.input_channels, kPerWord)),
        strips_(CeilDiv(shape.output_channels, kWidth)) {}

  PackedBlock Pack(const float* filter, const NarrowWeights& weights) const {
    const size_t bytes = strips_ * (1 + words_) * kWidth * sizeof(int32_t);
    PackedBlock block{AllocateOnHugePages(bytes), bytes, {}};
    ParallelFor(strips_, static_cast<double>(weights.rows() * kWidth),
                [&](int64_t begin, int64_t end) HWY_ATTR {
                  const Scratch<float> errors(words_ * kPerWord * kWidth);
                  for (int64_t strip = begin; strip < end; ++strip) {
                    FindErrors(filter, weights, strip, errors.span());
                    for (int64_t c = 0; c < kWidth; c += kLanes)
                      PackVector(errors.data() + c, StripAt(block, strip) + c);
                  }
                });
    return block;
  }

  // Each image gets a row of `biases`.
  void Correct(const PackedBlock& block, const float* input, const Epilogue& epilogue,
               float* biases) const {
    const int64_t batch = shape_.window.batch;
    const int64_t depth = words_ * kPerWord;
    const int64_t columns = shape_.output_channels;
    const Scratch<float> means(batch * depth);
    ParallelFor(batch, 4.0 * static_cast<double>(depth), [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t i = begin; i < end; ++i) SampleMeans(input, i, &means[i * depth]);
    });
    ParallelFor(strips_, static_cast<double>(batch * depth * kWidth) / 8,
                [&](int64_t begin, int64_t end) HWY_ATTR {
                  for (int64_t strip = begin; strip < end; ++strip) {
                    for (int64_t i = 0; i < batch; ++i) {
                      Multiply(&means[i * depth], StripAt(block, strip), CountIn(strip),
                               Destination{biases, columns, epilogue}.At(i, strip * kWidth));
                    }
                  }
                });
  }

 private:
  int32_t* StripAt(const PackedBlock& block, int64_t strip) const {
    return static_cast<int32_t*>(block.memory.get()) + strip * (1 + words_) * kWidth;
  }
  int64_t CountIn(int64_t strip) const {
    return std::min(kWidth, shape_.output_channels - strip * kWidth);
  }

  void FindErrors(const float* filter, const NarrowWeights& weights, int64_t strip,
                  std::span<float> errors) const {
    const int64_t first = strip * kWidth;
    const int64_t count = CountIn(strip);
    std::ranges::fill(errors, 0.0F);
    float rounded[kWidth];
    for (int64_t row = 0; row < weights.rows(); ++row) {
      weights.ReadRow(row, first, {rounded, static_cast<size_t>(count)});
      const float* exact = filter + row * shape_.output_channels + first;
      float* sums = &errors[row % shape_.input_channels * kWidth];
      for (int64_t c = 0; c < count; ++c) sums[c] += exact[c] - rounded[c];
    }
  }

  void PackVector(const float* errors, int32_t* to) const {
    const hn::RebindToUnsigned<decltype(di)> du;
    Floats greatest = hn::Set(df, 0x1p-90F);
    for (int64_t row = 0; row < shape_.input_channels; ++row)
      greatest = hn::Max(greatest, hn::Abs(hn::LoadU(df, errors + row * kWidth)));
    hn::StoreU(hn::BitCast(di, greatest * hn::Set(df, 0x1p-28F / 7.5F)), di, to);
    const Floats inverse = hn::Set(df, 7.5F) / greatest;
    for (int64_t i = 0; i < words_; ++i) {
      Words word = hn::Zero(di);
      for (int64_t row = (i + 1) * kPerWord - 1; row >= i * kPerWord; --row) {
        word = hn::BitCast(di, hn::ShiftRight<4>(hn::BitCast(du, word)));
        const Floats steps = hn::LoadU(df, errors + row * kWidth) * inverse -
                             hn::ConvertTo(df, word) * hn::Set(df, 0x1p-28F);
        word = hn::Or(word, hn::ShiftLeft<28>(hn::NearestInt(Clamp(df, steps, -8, 7))));
      }
      hn::StoreU(word, di, to + (1 + i) * kWidth);
    }
  }

  // Those of a few pixels serve as well as those of all.
  void SampleMeans(const float* input, int64_t image, float* means) const {
    const int64_t channels = shape_.input_channels;
    const int64_t pixels = shape_.window.height.input * shape_.window.width.input;
    const int64_t count = std::min(pixels, std::clamp<int64_t>((16 << 10) / channels, 16, 64));
    std::fill_n(means, words_ * kPerWord, 0.0F);
    for (int64_t i = 0; i < count; ++i) {
      // One from each stretch, at a place that the golden ratio keeps out of step with the lines.
      const Range stretch = Part(pixels, 1, count, i);
      const int64_t pixel = stretch.begin + (i * 40503 & 0xffff) * stretch.size() / 0x10000;
      const float* values = input + (image * pixels + pixel) * channels;
      for (int64_t c = 0; c < channels; ++c) means[c] += values[c];
    }
    // A pixel that is not finite must not spoil the others.
    const Floats share = hn::Set(df, 1 / static_cast<float>(count));
    Transform(df, means, means, channels, [&](Floats sum) HWY_ATTR {
      return hn::IfThenElseZero(hn::Abs(sum) < hn::Set(df, 0x1p64F), sum * share);
    });
  }

  void Multiply(const float* means, const int32_t* strip, int64_t count,
                const Destination& out) const {
    std::array<Floats, kVectors> sums{};
    InStep(sums, [](Floats, int) HWY_ATTR { return hn::Zero(df); });
    for (int64_t i = 0; i < words_; ++i) {
      const int32_t* row = strip + (1 + i) * kWidth;
      std::array<Words, kVectors> words{};
      InStep(words, [&](Words, int v) HWY_ATTR {
        __builtin_prefetch(row + v * kLanes + 1024);
        return hn::LoadU(di, row + v * kLanes);
      });
      HWY_UNROLL(8)
      for (int place = 0; place < kPerWord; ++place) {
        const Floats mean = hn::Set(df, *means++);
        InStep(sums, [&](Floats sum, int v)
                         HWY_ATTR { return hn::MulAdd(hn::ConvertTo(df, words[v]), mean, sum); });
        InStep(words, [](Words word, int) HWY_ATTR { return hn::ShiftLeft<4>(word); });
      }
    }
    float shifts[kWidth];
    for (int v = 0; v < kVectors; ++v)
      hn::StoreU(sums[v] * hn::BitCast(df, hn::LoadU(di, strip + v * kLanes)), df,
                 shifts + v * kLanes);
    const Epilogue& epilogue = out.epilogue;
    for (int64_t c = 0; c < count; ++c)
      out.data[c] = shifts[c] * (epilogue.scale ? epilogue.scale[c] : 1) +
                    (epilogue.bias ? epilogue.bias[c] : 0);
  }

  const ConvShape& shape_;
  int64_t words_;  // Of a column.
  int64_t strips_;
};

PackedBlock PackErrors(const ConvShape& shape, const float* filter, const NarrowWeights& weights) {
  return Residues(shape).Pack(filter, weights);
}

void CorrectBiases(const ConvShape& shape, const PackedBlock& residues, const float* input,
                   const Epilogue& epilogue, float* biases) {
  Residues(shape).Correct(residues, input, {epilogue.scale, epilogue.bias}, biases);
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

bool ResiduesPay(const ConvShape& shape, const NarrowWeights& weights) {
  constexpr int64_t kFewestPixels = 32;
  return weights.kernels().type == NarrowType::kInt8 &&
         weights.fit() == NarrowWeights::Fit::kRounded &&
         shape.window.height.output * shape.window.width.output >= kFewestPixels;
}

PackedBlock PackResidues(const ConvShape& shape, const float* filter,
                         const NarrowWeights& weights) {
  return AB_DISPATCH(PackErrors)(shape, filter, weights);
}

void ConvolveWithResidues(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                          const PackedBlock& residues, const Destination& out) {
  const Window& window = shape.window;
  const Scratch<float> biases(window.batch * shape.output_channels);
  AB_DISPATCH(CorrectBiases)(shape, residues, input, out.epilogue, biases.data());
  NarrowOutput corrected{out, nullptr, window.height.output * window.width.output};
  corrected.floats.epilogue.bias = biases.data();
  ConvolveNarrow(shape, input, weights, corrected);
}

}  // namespace ab::compute
#endif
