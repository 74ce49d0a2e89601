// Text files that hold a table's entries, one a line.
#pragma once

#include <cstdint>
#include <utility>

#include "base/path.h"
#include "tensor/tensor.h"

namespace ab {

struct VocabularyFormat {
  // Where a key or a value comes from, if not from the field of that index.
  static constexpr int64_t kLineNumber = -1;
  static constexpr int64_t kWholeLine = -2;

  struct Column {
    DType dtype;
    int64_t source;
  };

  Column key;
  Column value;
  char delimiter;
  int64_t first_line_number;
  int64_t size;  // How many lines to read. -1: all.
};

// The keys and the values.
std::pair<Tensor, Tensor> ReadVocabulary(const Path& path, const VocabularyFormat& format);

}  // namespace ab
