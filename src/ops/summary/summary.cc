#include "ops/summary/summary.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include "format/bytes/wire.h"
#include "format/media/image.h"
#include "format/media/wav.h"
#include "format/proto/graph_def.h"
#include "framework/prepared.h"

namespace ab {
namespace {

constexpr int kValueOfSummary = 1;

// The fields of Summary.Value.
constexpr int kTagField = 1;
constexpr int kScalarField = 2;
constexpr int kImageField = 4;
constexpr int kHistogramField = 5;
constexpr int kAudioField = 6;
constexpr int kNodeField = 7;
constexpr int kTensorField = 8;
constexpr int kMetadataField = 9;

std::string BytesField(int number, std::string_view bytes) {
  std::string field;
  AppendField(field, number, bytes);
  return field;
}

std::string SummaryOf(std::string_view tag, const std::string& fields) {
  return BytesField(kValueOfSummary, (tag.empty() ? "" : BytesField(kTagField, tag)) + fields);
}

std::string TagInBatch(std::string_view tag, std::string_view kind, int64_t index, int64_t most) {
  return most > 1 ? fmt::format("{}/{}/{}", tag, kind, index) : fmt::format("{}/{}", tag, kind);
}

Tensor Converted(const Tensor& tensor, DType type) {
  return RunOnce("Cast", {tensor}, {{"DstT", type}}).front();
}

// The upper ends of the buckets, which grow by a tenth on either side of zero.
std::vector<double> BucketLimits() {
  std::vector<double> positive = {1e-12};
  while (positive.back() * 1.1 < 1e20) positive.push_back(positive.back() * 1.1);
  positive.push_back(DBL_MAX);
  std::vector<double> limits(positive.size() + 1);
  std::transform(positive.rbegin(), positive.rend(), limits.begin(), std::negate());
  limits.insert(limits.end(), positive.begin(), positive.end());
  return limits;
}

// Zero stays black if nothing is negative, and is otherwise mid-grey.
Tensor AsPixels(const Tensor& image, const Tensor& bad_color) {
  if (image.dtype() == DType::kUInt8) return image;
  const int64_t depth = image.dim(2);
  Require(bad_color.dtype() == DType::kUInt8 && bad_color.size() >= depth,
          "'bad_color' is {}, but must have a uint8 for each of {} channels", bad_color, depth);
  const Tensor floats = Converted(image, DType::kFloat);
  const float* values = floats.data<float>();
  const auto is_good = [&](int64_t first) {
    return std::all_of(values + first, values + first + depth,
                       [](float x) { return std::isfinite(x); });
  };
  float low = 0;
  float greatest = 0;
  for (int64_t first = 0; first < image.size(); first += depth) {
    for (int64_t i = first; i < first + depth && is_good(first); ++i) {
      low = std::min(low, values[i]);
      greatest = std::max(greatest, std::abs(values[i]));
    }
  }
  const float scale = greatest < 1e-6F ? 0 : (low < 0 ? 127.0F : 255.0F) / greatest;
  const float offset = low < 0 ? 128 : 0;
  Tensor pixels(DType::kUInt8, image.shape());
  for (int64_t i = 0; i < image.size(); ++i) {
    pixels.data<uint8_t>()[i] = is_good(i - i % depth)
                                    ? static_cast<uint8_t>(values[i] * scale + offset)
                                    : bad_color.data<uint8_t>()[i % depth];
  }
  return pixels;
}

}  // namespace

std::string ScalarSummary(const Tensor& tags, const Tensor& values) {
  const Tensor floats = Converted(values, DType::kFloat);
  std::string summary;
  for (int64_t i = 0; i < tags.size(); ++i) {
    std::string field;
    AppendFixedField(field, kScalarField, floats.data<float>()[i]);
    summary += SummaryOf(tags.data<String>()[i], field);
  }
  return summary;
}

std::string HistogramSummary(std::string_view tag, const Tensor& values) {
  const std::vector<double> limits = BucketLimits();
  std::vector<double> counts(limits.size());
  double least = DBL_MAX;
  double greatest = -DBL_MAX;
  double sum = 0;
  double sum_of_squares = 0;
  const Tensor doubles = Converted(values, DType::kDouble);
  for (const double x : doubles.values<double>()) {
    Require(std::isfinite(x), "the histogram '{}' is given {}", tag, x);
    ++counts[std::upper_bound(limits.begin(), limits.end() - 1, x) - limits.begin()];
    least = std::min(least, x);
    greatest = std::max(greatest, x);
    sum += x;
    sum_of_squares += x * x;
  }
  std::string histogram;
  int number = 0;
  for (const double x :
       {least, greatest, static_cast<double>(values.size()), sum, sum_of_squares}) {
    ++number;
    if (x != 0 || std::signbit(x)) AppendFixedField(histogram, number, x);
  }
  std::string kept_limits;
  std::string kept_counts;
  for (size_t i = 0; i < counts.size(); ++i) {
    // Empty neighbours become one bucket.
    if (counts[i] == 0 && i + 1 < counts.size() && counts[i + 1] == 0) continue;
    AppendFixed(kept_limits, limits[i]);
    AppendFixed(kept_counts, counts[i]);
  }
  AppendField(histogram, ++number, kept_limits);
  AppendField(histogram, ++number, kept_counts);
  return SummaryOf(tag, BytesField(kHistogramField, histogram));
}

std::string ImageSummary(std::string_view tag, const Tensor& images, int64_t most,
                         const Tensor& bad_color) {
  std::string summary;
  for (int64_t i = 0; i < std::min(most, images.dim(0)); ++i) {
    std::string image;  // Height, width, channels, and the file.
    for (const int axis : {1, 2, 3}) AppendVarintField(image, axis, images.dim(axis));
    AppendField(image, 4, EncodePng(AsPixels(images.Row(i), bad_color), -1));
    summary += SummaryOf(TagInBatch(tag, "image", i, most), BytesField(kImageField, image));
  }
  return summary;
}

std::string AudioSummary(std::string_view tag, const Tensor& sounds, int64_t most,
                         float sample_rate) {
  Require(sample_rate > 0 && sample_rate < 0x1p31F, "'sample_rate' is {}, but must be positive",
          sample_rate);
  const Shape shape = {sounds.dim(1), sounds.shape().num_elements(2, sounds.rank())};
  const auto whole_rate = std::max(static_cast<int32_t>(std::lrint(sample_rate)), 1);
  std::string summary;
  for (int64_t i = 0; i < std::min(most, sounds.dim(0)); ++i) {
    std::string audio;  // Rate, channels, frames, the file and its type.
    AppendFixedField(audio, 1, sample_rate);
    AppendVarintField(audio, 2, shape[1]);
    if (shape[0] > 0) AppendVarintField(audio, 3, shape[0]);
    AppendField(audio, 4, EncodeWav({sounds.Row(i).Reshaped(shape), whole_rate}));
    AppendField(audio, 5, "audio/wav");
    summary += SummaryOf(TagInBatch(tag, "audio", i, most), BytesField(kAudioField, audio));
  }
  return summary;
}

std::string TensorSummary(std::string_view tag, const Tensor& tensor, std::string_view metadata) {
  return SummaryOf(tag, BytesField(kTensorField, SerializeTensorProto(tensor)) +
                            BytesField(kMetadataField, metadata));
}

std::string NodeSummary(std::string_view node, const Tensor& tensor) {
  return SummaryOf(
      "", BytesField(kNodeField, node) + BytesField(kTensorField, SerializeTensorProto(tensor)));
}

std::string MergedSummaries(std::span<const String> summaries, bool tags_must_differ) {
  std::set<std::string_view> tags;
  std::string merged;
  for (const String& summary : summaries) {
    for (const Field& value : Fields(summary)) {
      if (!value.IsBytes(kValueOfSummary)) continue;
      const std::string_view tag = FindField(value.bytes, kTagField);
      Require(!tags_must_differ || tag.empty() || tags.insert(tag).second,
              "two summaries have the tag '{}'", tag);
      merged += value.whole;
    }
  }
  return merged;
}

}  // namespace ab
