// Some rows on their way from a file, through a model, to another file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/common/tensors.h"

namespace anabranch::data {

struct Cell {
  std::string text;
  bool is_literal = false;  // It is JSON, such as a number or null, and no string.
};

// A column that goes past the model.
struct Kept {
  std::string name;
  // TF_INT64 or TF_DOUBLE, if the file's format vouches that each cell is such a number or null.
  TF_DataType dtype = TF_STRING;
  std::vector<Cell> cells{};
};

// What is known of rows besides their tensors. Each list is empty, or has an item for each row.
struct Sidecar {
  std::vector<Kept> kept{};
  std::vector<std::string> files{};    // Where a row is a file.
  std::vector<std::string> classes{};  // Where that lies in a class's folder.
  std::string origin{};                // "rows.csv, line"
  std::vector<int64_t> places{};       // What follows that.
  std::optional<Tensor> labels{};      // For training.

  Sidecar Slice(int64_t begin, int64_t end) const;
  // For a message: "rows.csv, line 7".
  std::string PlaceOf(int64_t row) const;
};

struct Batch {
  NamedTensors tensors;
  Sidecar sidecar{};

  // False if it has only scalars, which go with any rows.
  bool has_rows() const;
  Batch Slice(int64_t begin, int64_t end) const;
};

// A row that cannot be used. The source that throws it can go on with the next.
class BadRow : public Error {
 public:
  explicit BadRow(const std::string& message) : Error(TF_INVALID_ARGUMENT, message) {}
};

}  // namespace anabranch::data
