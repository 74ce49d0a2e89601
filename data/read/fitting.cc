#include "data/read/fitting.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace anabranch::data {
namespace {

template <class T>
bool ParseWhole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

bool IsComplex(TF_DataType dtype) { return dtype == TF_COMPLEX64 || dtype == TF_COMPLEX128; }

double GreatestOf(TF_DataType floating) {
  return floating == TF_HALF                                  ? 65519
         : floating == TF_DOUBLE || floating == TF_COMPLEX128 ? INFINITY
                                                              : 3.4028235677e38;
}

bool Fits(const Shape& shape, const Shape& wanted) {
  return std::ranges::equal(shape, wanted,
                            [](int64_t size, int64_t want) { return want < 0 || size == want; });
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

}  // namespace

const Context& HelperContext() {
  static const Context context({.threads = 1});
  return context;
}

Tensor Converted(const Tensor& tensor, TF_DataType dtype) {
  return tensor.dtype() == dtype
             ? tensor
             : Op(HelperContext(), "Cast").Input(tensor).Attr("DstT", dtype).Run().Resolve();
}

Tensor Reshaped(const Tensor& tensor, const Shape& shape) {
  return tensor.shape() == shape
             ? tensor
             : Apply(HelperContext(), "Reshape", {tensor, Tensor::Of({std::ssize(shape)}, shape)})
                   .Resolve();
}

bool IsFloating(TF_DataType dtype) {
  return dtype == TF_FLOAT || dtype == TF_DOUBLE || dtype == TF_HALF || dtype == TF_BFLOAT16;
}

std::optional<Shape> RowShapeFor(const TensorSpec& input, int64_t count) {
  if (!input.shape) return count == 1 ? Shape() : Shape{count};
  Shape row(input.shape->begin() + (input.shape->empty() ? 0 : 1), input.shape->end());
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

Tensor FitArray(const Tensor& array, const TensorSpec& input, const std::string& where) {
  Tensor typed = FitType(array, input, where);
  const Shape shape = typed.shape();
  if (!input.shape || Fits(shape, *input.shape)) return typed;
  if (input.shape->empty()) return typed.size() == 1 ? Reshaped(typed, {}) : typed;
  const Shape row(input.shape->begin() + 1, input.shape->end());
  if (!shape.empty() && shape[0] > 0) {
    const Shape given(shape.begin() + 1, shape.end());
    if (Fits(given, row)) return typed;
    Shape with_channel = given;
    with_channel.push_back(1);
    if (Fits(with_channel, row) && row.back() == 1)
      return Reshaped(typed, WithRows(shape[0], with_channel));
    const std::optional<Shape> folded = RowShapeFor(input, typed.size() / shape[0]);
    if (given.size() == 1 && folded && !Fits(shape, row))
      return Reshaped(typed, WithRows(shape[0], *folded));
  }
  if (Fits(shape, row)) return Reshaped(typed, WithRows(1, shape));
  throw BadInput("the input '{}' must be {}, but is {} in {}", input.name, ToString(input),
                 ToString(array), where);
}

std::string Normalized(std::string_view name) {
  std::string plain = Lowered(Trimmed(name));
  std::erase_if(plain, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
  return plain;
}

std::vector<std::vector<size_t>> ColumnsNamedLike(const Specs& inputs,
                                                  std::span<const std::string> names) {
  std::vector<std::vector<size_t>> all;
  for (const TensorSpec& input : inputs) {
    const std::string stem = Normalized(input.name);
    std::vector<size_t> spelled;
    std::vector<size_t> like;
    std::multimap<uint32_t, size_t> numbered;
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string name = Normalized(names[i]);
      if (Trimmed(names[i]) == input.name) spelled.push_back(i);
      if (name == stem && !stem.empty()) like.push_back(i);
      const bool is_anothers = std::ranges::any_of(
          inputs, [&](const TensorSpec& other) { return Normalized(other.name) == name; });
      if (uint32_t number = 0;
          !is_anothers && name.starts_with(stem) && ParseWhole(name.substr(stem.size()), number))
        numbered.emplace(number, i);
    }
    std::vector<size_t>& columns = all.emplace_back(spelled.empty() ? like : spelled);
    if (columns.size() > 1) throw BadInput("there are two columns named '{}'", input.name);
    if (!columns.empty()) continue;
    for (const auto& [number, column] : numbered) {
      if (numbered.count(number) > 1)
        throw BadInput("there are two columns named '{}'", names[column]);
      columns.push_back(column);
    }
  }
  return all;
}

std::vector<size_t> AllColumnsFor(const TensorSpec& input, std::span<const std::string> names) {
  constexpr std::string_view kLabels[] = {"label", "labels", "target", "class", "y"};
  constexpr std::string_view kIndices[] = {"", "unnamed0", "id", "index", "row"};
  std::vector<size_t> all;
  std::vector<size_t> data;
  std::vector<size_t> labels;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string name = Normalized(names[i]);
    all.push_back(i);
    if (std::ranges::count(kIndices, name) == 0)
      (std::ranges::count(kLabels, name) == 0 ? data : labels).push_back(i);
  }
  if (input.name == "label" && labels.size() == 1) return labels;
  if (!data.empty() && RowShapeFor(input, std::ssize(data))) return data;
  if (RowShapeFor(input, std::ssize(all))) return all;
  throw BadInput(
      "there are {} columns, which do not make a row of '{}' ({}). Name its columns {}, or {}_0, "
      "{}_1 and so on.",
      names.size(), input.name, ToString(input), input.name, input.name, input.name);
}

bool IsNumber(std::string_view text) {
  double ignored = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), ignored);
  return error != std::errc::invalid_argument && end == text.end();
}

Values::Values(TF_DataType dtype) : dtype_(dtype) {
  if (IsFloating(dtype) || IsComplex(dtype) || takes_text()) return;
  const bool is_signed =
      dtype == TF_INT8 || dtype == TF_INT16 || dtype == TF_INT32 || dtype == TF_INT64;
  const auto bits = static_cast<int>(8 * TF_DataTypeSize(dtype));
  if (bits == 0) throw BadInput("a file cannot feed an input of type {}", AB_DataTypeName(dtype));
  greatest_ = dtype == TF_BOOL ? 1 : UINT64_MAX >> (64 - bits + (is_signed ? 1 : 0));
  least_ = is_signed ? -static_cast<int64_t>(greatest_) - 1 : 0;
}

void Values::AddNumber(std::string_view number) {
  const auto refuse = [&] {
    return BadInput("{} does not fit in {}", number, AB_DataTypeName(dtype_));
  };
  if (number == "true" || number == "false") number = number == "true" ? "1" : "0";
  double real = 0;
  if (greatest_ == 0) {
    // What is out of a double's range is too small or too large.
    if (!ParseWhole(number, real)) {
      real = std::strtod(std::string(number).c_str(), nullptr);
      if (std::abs(real) > 1) throw refuse();
    }
    if (std::isfinite(real) && std::abs(real) > GreatestOf(dtype_)) throw refuse();
    return reals_.push_back(real);
  }
  int64_t integer = 0;
  if (uint64_t large = 0; ParseWhole(number, large)) {
    if (large > greatest_) throw refuse();
    return integers_.push_back(static_cast<int64_t>(large));
  }
  if (!ParseWhole(number, integer)) {
    if (!ParseWhole(number, real) || real != std::floor(real) || std::abs(real) > 0x1p53)
      throw refuse();
    integer = static_cast<int64_t>(real);
  }
  if (integer < least_ || std::cmp_greater(integer, greatest_)) throw refuse();
  integers_.push_back(integer);
}

Tensor Values::Take(const Shape& shape) {
  const auto take = [&](auto& values) {
    const Tensor tensor = Tensor::Of(shape, values);
    values.clear();
    return Converted(tensor, dtype_);
  };
  return takes_text() ? take(texts_) : greatest_ == 0 ? take(reals_) : take(integers_);
}

}  // namespace anabranch::data
