// How to read people's files. docs/input-files.md has the command line's name for each option.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/common/notes.h"

namespace anabranch::data {

enum class Format : uint8_t {
  kUnknown,
  kTable,
  kJson,
  kText,
  kTfRecord,
  kParquet,
  kNpy,
  kNpz,
  kMedia
};

// What stands between a table's cells.
struct Delimiter {
  static constexpr char kNone = '\n';

  char mark = ',';
  bool is_padded = false;  // Spaces around a cell are no part of it.
};

// A pixel becomes (value - mean) * scale. There is one of each, or one for each channel.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> scale;
};

// A column is named as it is spelled, in another letter case, or by a shell pattern.
struct SourceOptions {
  Format format = Format::kUnknown;  // Unless set, this and the next two are as the file shows.
  std::optional<bool> has_header{};
  std::optional<Delimiter> delimiter{};
  std::vector<std::string> keep{};
  std::map<std::string, std::vector<std::string>> columns{};  // By input.
  // What fills the empty cells of a column or an input. With no name, of all that are numbers.
  std::vector<std::pair<std::string, std::string>> missing{};
  // Whether the numbers for a quantized input are yet to be quantized. Unless set, they show it.
  std::optional<bool> are_real{};
  std::vector<float> mean = {0};  // As in a Normalization.
  std::vector<float> scale = {1};
  bool is_normalization_given = false;
  // By input, the model's own. They count unless those above are given.
  std::map<std::string, Normalization> normalizations{};
  bool may_resize = false;  // The model takes arrays of other sizes than its inputs declare.
  int sample_rate = 0;      // Zero: each sound's own.
  // A batch is filled. If not, it ends with the rows that a pipe has sent, or once it is very
  // large.
  bool waits = false;
  bool skips = false;  // The caller goes on after a BadRow, so those before it must come first.
  Notes notes{};
};

}  // namespace anabranch::data
