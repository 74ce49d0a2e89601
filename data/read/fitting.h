// Fitting what a file holds to what a signature takes, without changing a value.
#pragma once

#include <optional>
#include <span>

#include "data/read/source.h"

namespace anabranch::data {

// For the ops that decode and convert.
const Context& HelperContext();
Tensor Converted(const Tensor& tensor, TF_DataType dtype);
Tensor Reshaped(const Tensor& tensor, const Shape& shape);

bool IsFloating(TF_DataType dtype);
inline bool IsUnbatched(const TensorSpec& input) { return input.shape && input.shape->empty(); }

inline Shape WithRows(int64_t rows, Shape row) {
  row.insert(row.begin(), rows);
  return row;
}

// The shape of a row of `count` values, if the input can take that many.
std::optional<Shape> RowShapeFor(const TensorSpec& input, int64_t count);

// The array in the input's dtype, and in its shape if that only adds or drops sizes of one or folds
// flat rows. Throws if a value would change by more than a float's rounding.
Tensor FitArray(const Tensor& array, const TensorSpec& input, const std::string& where);

// In lower case, and with only letters and digits.
std::string Normalized(std::string_view name);

// For each input, the columns that are named like it: "age", or "pixels_0", "pixels_1" and so on in
// the order of their numbers. Throws a bare message if a name is there twice.
std::vector<std::vector<size_t>> ColumnsNamedLike(const Specs& inputs,
                                                  std::span<const std::string> names);

// The columns of a single input that none is named after: all, or all but an index and a label if
// only then they fit. Throws a bare message.
std::vector<size_t> AllColumnsFor(const TensorSpec& input, std::span<const std::string> names);

// The values of one input, gathered one by one.
class Values {
 public:
  explicit Values(TF_DataType dtype);

  // `number` is in C's notation, or "true" or "false". Throws a bare message.
  void AddNumber(std::string_view number);
  void AddText(std::string text) { texts_.push_back(std::move(text)); }
  bool takes_text() const { return dtype_ == TF_STRING; }

  // Leaves it empty.
  Tensor Take(const Shape& shape);

 private:
  TF_DataType dtype_;
  int64_t least_ = 0;
  uint64_t greatest_ = 0;
  std::vector<double> reals_;
  std::vector<int64_t> integers_;
  std::vector<std::string> texts_;
};

// Whether it is all one number in C's notation.
bool IsNumber(std::string_view text);

}  // namespace anabranch::data
