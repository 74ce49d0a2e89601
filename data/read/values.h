#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/read/quantizer.h"

namespace anabranch::data {

// The values of one input, gathered one by one. What does not fit throws a bare message.
class Values {
 public:
  Values(const TensorSpec& input, const SourceOptions& options);

  // False unless the text is a number in C's notation.
  bool TryAdd(std::string_view text);
  // It may also be "true" or "false".
  void AddNumber(std::string_view number);
  void AddInteger(int64_t integer);
  void AddReal(double real);
  void AddText(std::string_view text);
  // Of the input's own dtype.
  void AddTensor(const Tensor& tensor);

  bool takes_text() const { return held_ == TF_STRING; }
  size_t count() const { return takes_text() ? ends_.size() : bytes_.size() / width_; }
  size_t bytes() const { return bytes_.size(); }
  void Truncate(size_t count);

  // Removes the first values.
  Tensor Take(const Shape& shape);

 private:
  void Append(const void* value) { bytes_.append(static_cast<const char*>(value), width_); }
  bool TryAddReal(double real);
  bool TryAddInteger(std::integral auto integer);
  Error DoesNotFit(std::string_view number) const;

  TensorSpec input_;
  Quantizer quantizer_;
  TF_DataType held_;  // Until they are taken.
  size_t width_;
  bool holds_reals_;
  bool looks_real_ = false;
  double greatest_real_;
  std::pair<int64_t, uint64_t> range_;
  std::string bytes_;
  std::vector<size_t> ends_;  // Of texts.
};

}  // namespace anabranch::data
