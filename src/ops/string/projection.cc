// The two ops with which TFLite's projection networks make features of text. TensorFlow lacks them.
#include <farmhash.h>

#include <cstring>
#include <vector>

#include "ops/string/strings.h"

namespace ab {
namespace {

class SkipGrams {
 public:
  SkipGrams(std::string_view text, const Attrs& attrs)
      : size_(attrs.GetInt("size")),
        most_skipped_(attrs.GetInt("most_skipped")),
        has_shorter_(attrs.GetBool("has_shorter")) {
    // Their number grows exponentially with their size.
    constexpr int64_t kLargestSize = 64;
    Require(size_ <= kLargestSize, "a skip-gram may have at most {} words", kLargestSize);
    while (!(text = StripAsciiSpace(text)).empty()) {
      words_.push_back(text.substr(0, text.find_first_of(kAsciiSpace)));
      text.remove_prefix(words_.back().size());
    }
    if (std::ssize(words_) < size_) return;
    for (int64_t first = 0; first < std::ssize(words_); ++first) Extend("", 1, first);
  }

  Tensor AsTensor() const {
    Tensor tensor(DType::kString, {std::ssize(grams_)});
    for (size_t i = 0; i < grams_.size(); ++i) tensor.values<String>()[i].Assign(grams_[i]);
    return tensor;
  }

 private:
  // A gram comes after those that start with it.
  void Extend(const std::string& start, int64_t size, int64_t word) {
    constexpr int64_t kMostBytes = 64 << 20;
    const std::string gram = start + std::string(words_[word]);
    Require((bytes_ += std::ssize(gram) + int64_t{sizeof(std::string)}) <= kMostBytes,
            "the skip-grams take more than {} MiB. Give a shorter text.", kMostBytes >> 20);
    for (int64_t next = word + 1;
         size < size_ && next < std::ssize(words_) && next - word - 1 <= most_skipped_; ++next)
      Extend(gram + ' ', size + 1, next);
    if (has_shorter_ || size == size_) grams_.push_back(gram);
  }

  int64_t size_;
  int64_t most_skipped_;
  bool has_shorter_;
  std::vector<std::string_view> words_;
  std::vector<std::string> grams_;
  int64_t bytes_ = 0;
};

const Op kSkipGrams =
    Define(
        "_SkipGrams(text: string) -> (grams: string) where size: int >= 1; most_skipped: int >= 0; "
        "has_shorter: bool")
        .Shape([](Inference& c) { c.SetShape(0, {kUnknown}); })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          Require(call.input(0).size() == 1, "it takes one text, not {}", call.input(0));
          call.SetOutput(
              0, SkipGrams(call.input(0).values<String>()[0].view(), call.attrs()).AsTensor());
        });

// Whether the weighted sum of the items' fingerprints, each taken with the seed before it, is
// positive.
bool IsProjectionPositive(float seed, const Tensor& items, std::span<const float> weights) {
  const size_t size = weights.empty() ? 0 : items.byte_size() / weights.size();
  std::string key(sizeof seed + size, '\0');
  std::memcpy(key.data(), &seed, sizeof seed);
  double sum = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    std::copy_n(reinterpret_cast<const char*>(items.bytes()) + i * size, size,
                key.data() + sizeof seed);
    sum += weights[i] *
           static_cast<double>(static_cast<int64_t>(::util::Fingerprint64(key.data(), key.size())));
  }
  return sum > 0;
}

// A bit for each seed. Packed, a row's bits are one number, which has the row's own above them.
const Op kLshProjection =
    Define(
        "_LshProjection(seeds: float, items: T, weights: float) -> (bits: int32) where "
        "T: {number, bool}; packs_bits: bool")
        .Shape([](Inference& c) {
          const Shape seeds = c.shape(0, 2);
          Require(seeds[1] <= 32, "a row may have at most 32 seeds, not {}", seeds[1]);
          c.SetShape(
              0, {c.attrs().GetBool("packs_bits") ? seeds[0] : MultiplyDims(seeds[0], seeds[1])});
          Require(Compatible(c.shape(2, 1), {c.shape_of_rank_at_least(1, 1)[0]}),
                  "each item needs one weight");
        })
        .Kernel([](Call& call) {
          const std::span<int32_t> numbers = call.output(0).values<int32_t>();
          const bool packs = call.attrs().GetBool("packs_bits");
          const float* seed = call.input(0).data<float>();
          for (size_t i = 0; i < numbers.size(); ++i) {
            uint64_t number = packs ? i : 0;
            for (int64_t bit = 0; bit < (packs ? call.input(0).dim(1) : 1); ++bit)
              number =
                  2 * number +
                  (IsProjectionPositive(*seed++, call.input(1), call.input(2).values<float>()) ? 1
                                                                                               : 0);
            numbers[i] = static_cast<int32_t>(number);
          }
        });

}  // namespace
}  // namespace ab
