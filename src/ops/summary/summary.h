// TensorBoard's Summary message. Each function gives one, serialized. Two together are one too.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/bytes/wire.h"
#include "tensor/tensor.h"

namespace ab {

// A field that holds a float or a double.
template <class T>
void AppendFixedField(std::string& out, int number, T value) {
  const Field::Type type = sizeof(T) == 4 ? Field::Type::kFixed32 : Field::Type::kFixed64;
  AppendVarint(out, number << 3 | static_cast<int>(type));
  AppendFixed(out, value);
}

// A value for each tag.
std::string ScalarSummary(const Tensor& tags, const Tensor& values);

// Throws INVALID_ARGUMENT unless all values are finite.
std::string HistogramSummary(std::string_view tag, const Tensor& values);

// The first of a batch [images, height, width, 1, 3 or 4] as PNG files. Floats are scaled to fill
// the range of a byte, and a pixel that is not finite gets `bad_color`.
std::string ImageSummary(std::string_view tag, const Tensor& images, int64_t most,
                         const Tensor& bad_color);

// The first of a batch [sounds, frames] or [sounds, frames, channels] as WAV files.
std::string AudioSummary(std::string_view tag, const Tensor& sounds, int64_t most,
                         float sample_rate);

// `metadata` is a SummaryMetadata. The second is TF1's form, which names a node and has no tag.
std::string TensorSummary(std::string_view tag, const Tensor& tensor, std::string_view metadata);
std::string NodeSummary(std::string_view node, const Tensor& tensor);

// Throws INVALID_ARGUMENT if one is malformed, or if `tags_must_differ` and two have the same.
std::string MergedSummaries(std::span<const String> summaries, bool tags_must_differ);

}  // namespace ab
