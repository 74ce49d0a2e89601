#include "data/read/fitting.h"

#include <algorithm>
#include <cmath>

#include "data/common/text.h"

namespace anabranch::data {
namespace {

bool Fits(const Shape& shape, const Shape& wanted) {
  return std::ranges::equal(shape, wanted,
                            [](int64_t size, int64_t want) { return want < 0 || size == want; });
}

}  // namespace

std::optional<Shape> RowShapeFor(const TensorSpec& input, int64_t count) {
  if (!input.shape) return count == 1 ? Shape() : Shape{count};
  Shape row = WithoutRows(*input.shape);
  int64_t known = 1;
  for (const int64_t size : row) {
    if (size >= 0 && __builtin_mul_overflow(known, size, &known)) return std::nullopt;
  }
  const auto unknown = std::ranges::count(row, -1);
  if (unknown == 0) return known == count ? std::optional(row) : std::nullopt;
  if (unknown > 1 || known == 0 || count % known != 0) return std::nullopt;
  std::ranges::replace(row, -1, count / known);
  return row;
}

std::optional<Shape> FitShape(const Shape& shape, const TensorSpec& input) {
  if (!input.shape || Fits(shape, *input.shape)) return shape;
  if (input.shape->empty()) return CountElements(shape) == 1 ? Shape() : shape;
  const Shape row = WithoutRows(*input.shape);
  if (!shape.empty() && shape[0] > 0) {
    const Shape given = WithoutRows(shape);
    if (Fits(given, row)) return shape;
    Shape with_channel = given;
    with_channel.push_back(1);
    if (Fits(with_channel, row) && row.back() == 1) return WithRows(shape[0], with_channel);
    const std::optional<Shape> folded = RowShapeFor(input, CountElements(given));
    if (given.size() == 1 && folded && !Fits(shape, row)) return WithRows(shape[0], *folded);
  }
  if (Fits(shape, row)) return WithRows(1, shape);
  return std::nullopt;
}

Tensor FitType(const Tensor& array, const TensorSpec& input, const std::string& where) {
  if (array.dtype() == input.dtype) return array;
  const auto refuse = [&](std::string_view why) {
    return BadInput("{} is {}, but '{}' takes {}{}", where, ToString(array), input.name,
                    AB_DataTypeName(input.dtype), why);
  };
  if (array.dtype() == TF_STRING || input.dtype == TF_STRING ||
      (IsComplex(array.dtype()) && !IsComplex(input.dtype)))
    throw refuse("");
  Tensor converted = Converted(array, input.dtype);
  const Tensor before = Converted(array, TF_DOUBLE);
  const Tensor after = Converted(converted, TF_DOUBLE);
  const std::span<const double> olds = before.values<double>();
  const std::span<const double> news = after.values<double>();
  const bool may_round = IsFloating(input.dtype) || IsComplex(input.dtype);
  for (size_t i = 0; i < olds.size(); ++i) {
    if (may_round ? std::isfinite(olds[i]) != std::isfinite(news[i]) : olds[i] != news[i])
      throw refuse(fmt::format(", which cannot hold its {}", olds[i]));
  }
  return converted;
}

Tensor FitArray(const Tensor& array, const TensorSpec& input, const std::string& where) {
  const Tensor typed = FitType(array, input, where);
  const std::optional<Shape> shape = FitShape(typed.shape(), input);
  if (!shape)
    throw BadInput("the input '{}' must be {}, but is {} in {}", input.name, ToString(input),
                   ToString(array), where);
  return Reshaped(typed, *shape);
}

}  // namespace anabranch::data
