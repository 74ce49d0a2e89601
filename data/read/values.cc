#include "data/read/values.h"

#include <cmath>
#include <utility>

#include "data/common/text.h"
#include "data/read/fitting.h"
#include "data/read/numbers.h"

namespace anabranch::data {
namespace {

TF_DataType HeldType(const TensorSpec& input) {
  if (input.quantization || IsComplex(input.dtype)) return TF_DOUBLE;
  if (input.dtype == TF_HALF || input.dtype == TF_BFLOAT16) return TF_FLOAT;
  if (input.dtype != TF_STRING && TF_DataTypeSize(input.dtype) == 0)
    throw BadInput("a file cannot feed an input of type {}", AB_DataTypeName(input.dtype));
  return input.dtype;
}

// The greatest number that is not rounded to infinity.
double GreatestOf(TF_DataType floating) {
  return floating == TF_HALF                                  ? 65519
         : floating == TF_DOUBLE || floating == TF_COMPLEX128 ? INFINITY
                                                              : 3.4028235677e38;
}

}  // namespace

Values::Values(const TensorSpec& input, const SourceOptions& options)
    : input_(input),
      quantizer_(input, options),
      held_(HeldType(input)),
      width_(TF_DataTypeSize(held_)),
      holds_reals_(IsFloating(held_)),
      greatest_real_(GreatestOf(input.dtype)),
      range_(holds_reals_ || takes_text() ? std::pair<int64_t, uint64_t>() : RangeOf(held_)) {}

Error Values::DoesNotFit(std::string_view number) const {
  return BadInput("{} does not fit in {}", number.substr(0, 100), AB_DataTypeName(input_.dtype));
}

bool Values::TryAddInteger(std::integral auto integer) {
  if (std::cmp_less(integer, range_.first) || std::cmp_greater(integer, range_.second))
    return false;
  Append(&integer);  // Its low bytes.
  return true;
}

bool Values::TryAddReal(double real) {
  if (!holds_reals_) {
    return real == std::floor(real) && std::abs(real) <= 0x1p53 &&
           TryAddInteger(static_cast<int64_t>(real));
  }
  if (std::isfinite(real) ? std::abs(real) > greatest_real_ : input_.quantization.has_value())
    return false;
  const auto narrow = static_cast<float>(real);
  held_ == TF_FLOAT ? Append(&narrow) : Append(&real);
  return true;
}

bool Values::TryAdd(std::string_view text) {
  int64_t integer = 0;
  uint64_t large = 0;
  double real = 0;
  bool fits = false;
  if (!holds_reals_ && ParseWhole(text, integer)) {
    fits = TryAddInteger(integer);
  } else if (!holds_reals_ && ParseWhole(text, large)) {
    fits = TryAddInteger(large);
  } else if (ParseWhole(text, real)) {
    fits = TryAddReal(real);
    looks_real_ = looks_real_ || text.find('.') != std::string_view::npos;
  } else if (IsNumber(text)) {
    // What is out of a double's range is too small or too large.
    real = std::strtod(std::string(text).c_str(), nullptr);
    fits = holds_reals_ && std::abs(real) < 1 && TryAddReal(real);
  } else {
    return false;
  }
  if (!fits) throw DoesNotFit(text);
  return true;
}

void Values::AddNumber(std::string_view number) {
  if (!TryAdd(number == "true" ? "1" : number == "false" ? "0" : number))
    throw BadInput("{} is not a number", Quoted(number));
}

void Values::AddInteger(int64_t integer) {
  if (takes_text()) return AddText(std::to_string(integer));
  if (!(holds_reals_ ? TryAddReal(static_cast<double>(integer)) : TryAddInteger(integer)))
    throw DoesNotFit(std::to_string(integer));
}

void Values::AddReal(double real) {
  if (takes_text()) return AddText(fmt::format("{}", real));
  if (!TryAddReal(real)) throw DoesNotFit(fmt::format("{}", real));
  looks_real_ = true;
}

void Values::AddText(std::string_view text) { ends_.push_back(bytes_.append(text).size()); }

void Values::AddTensor(const Tensor& tensor) {
  const Tensor held = Converted(tensor, held_);
  bytes_.append(reinterpret_cast<const char*>(held.bytes().data()), held.bytes().size());
}

void Values::Truncate(size_t count) {
  if (takes_text()) ends_.resize(count);
  bytes_.resize(!takes_text() ? count * width_ : count == 0 ? 0 : ends_.back());
}

Tensor Values::Take(const Shape& shape) {
  Tensor tensor = Tensor::Zeros(held_, shape);
  const int64_t count = tensor.size();
  size_t taken = 0;
  if (takes_text()) {
    auto* slot = static_cast<TF_TString*>(TF_TensorData(tensor.get()));
    for (int64_t i = 0; i < count; taken = ends_[i++])
      TF_StringCopy(slot++, bytes_.data() + taken, ends_[i] - taken);
    ends_.erase(ends_.begin(), ends_.begin() + count);
    for (size_t& end : ends_) end -= taken;
  } else {
    taken = bytes_.copy(reinterpret_cast<char*>(tensor.bytes().data()), count * width_);
  }
  bytes_.erase(0, taken);
  constexpr size_t kMostKept = 1 << 20;
  if (bytes_.capacity() > kMostKept) bytes_.shrink_to_fit();  // The model needs the room now.
  return input_.quantization ? FitType(quantizer_.Fit(tensor, looks_real_), input_, "the file")
                             : Converted(tensor, input_.dtype);
}

}  // namespace anabranch::data
