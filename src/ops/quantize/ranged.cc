#include "ops/quantize/ranged.h"

#include <algorithm>
#include <cmath>

namespace ab {
namespace {

template <class F>
void DispatchLevels(DType type, const F& function) {
  using enum DType;
  const DType plain = type == kQInt8     ? kInt8
                      : type == kQUInt8  ? kUInt8
                      : type == kQInt16  ? kInt16
                      : type == kQUInt16 ? kUInt16
                      : type == kQInt32  ? kInt32
                                         : type;
  Dispatch<Types<int8_t, uint8_t, int16_t, uint16_t, int32_t>>(plain, function);
}

}  // namespace

LevelRange::LevelRange(DType type, float low, float high) : type_(type), low_(low), high_(high) {
  DispatchLevels(type, [&]<class T> {
    lowest_ = int64_t{std::numeric_limits<T>::min()};
    highest_ = int64_t{std::numeric_limits<T>::max()};
  });
}

LevelRange::LevelRange(const Call& call, int input, int low, int high)
    : LevelRange(call.input(input).dtype(), call.input(low).scalar<float>(),
                 call.input(high).scalar<float>()) {}

int64_t LevelRange::LevelOf(float value) const {
  if (low_ == high_) return lowest_;
  const auto count = static_cast<double>(highest_ - lowest_ + 1);
  const double per_unit = count / ((high_ - low_) * (count / (count - 1)));
  const double above_lowest = std::round(value * per_unit) - std::round(low_ * per_unit);
  constexpr double kFar = 0x1p40;  // Beyond any level, and safe to multiply by one of 8 bits.
  return lowest_ + static_cast<int64_t>(std::fmin(std::fmax(above_lowest, -kFar), kFar));
}

float LevelRange::ValueOf(int64_t level) const {
  if (low_ == high_) return low_;
  const auto count = static_cast<double>(highest_ - lowest_ + 1);
  const double size = (high_ - low_) * (count / (count - 1)) / count;
  const float start = std::round(low_ / static_cast<float>(size)) * static_cast<float>(size);
  return static_cast<float>(start + static_cast<double>(level - lowest_) * size);
}

int32_t LevelRange::Clamped(int64_t level) const {
  return static_cast<int32_t>(std::clamp(level, lowest_, highest_));
}

Tensor LevelRange::Decode(const Tensor& levels) const {
  const auto size = static_cast<float>((high_ - low_) / static_cast<double>(highest_ - lowest_));
  const float start = low_ == high_ ? low_ : std::round(low_ / size) * size;
  const float offset = start - static_cast<float>(lowest_) * size;
  Tensor values(DType::kFloat, levels.shape());
  std::ranges::transform(levels.values<int32_t>(), values.data<float>(),
                         [=](int32_t level) { return offset + static_cast<float>(level) * size; });
  return values;
}

Tensor LevelRange::Encode(const Tensor& values) const {
  const auto per_unit = static_cast<float>(
      low_ == high_ ? 0 : static_cast<double>(highest_ - lowest_) / (high_ - low_));
  const float offset = std::round(low_ * per_unit) - static_cast<float>(lowest_);
  constexpr int64_t kGreatestInt32InFloat = 0x7fff'ff80;
  const int64_t highest = std::min(highest_, kGreatestInt32InFloat);
  Tensor levels(DType::kInt32, values.shape());
  std::ranges::transform(values.values<float>(), levels.data<int32_t>(), [&](float value) {
    return Saturated(std::round(value * per_unit) - offset, lowest_, highest);
  });
  return levels;
}

void LevelRange::Report(Call& call) const {
  call.output(1).scalar<float>() = low_;
  call.output(2).scalar<float>() = high_;
}

int32_t Saturated(double whole, int64_t lowest, int64_t highest) {
  if (whole >= static_cast<double>(highest)) return static_cast<int32_t>(highest);
  return static_cast<int32_t>(whole > static_cast<double>(lowest) ? whole
                                                                  : static_cast<double>(lowest));
}

Tensor WidenedLevels(const Tensor& levels) {
  Tensor wide(DType::kInt32, levels.shape());
  DispatchLevels(levels.dtype(),
                 [&]<class T> { std::ranges::copy(levels.values<T>(), wide.data<int32_t>()); });
  return wide;
}

void NarrowLevels(const Tensor& wide, Tensor& levels) {
  DispatchLevels(levels.dtype(), [&]<class T> {
    std::ranges::transform(wide.values<int32_t>(), levels.data<T>(),
                           [](int32_t level) { return static_cast<T>(level); });
  });
}

void RangeShapes(Inference& c, int first_bound) {
  for (const int output : {c.num_outputs() - 2, c.num_outputs() - 1}) c.SetShape(output, {});
  for (int input = first_bound; input < c.num_inputs(); ++input) {
    Require(Compatible(c.partial_shape(input).num_elements(), 1),
            "'{}' is {}, but must be a scalar", c.input_name(input), c.partial_shape(input));
  }
}

void RequireLevels(DType type, DType wanted) {
  if (type != wanted) throw Unimplemented("there is no kernel for {}. Use {}.", type, wanted);
}

}  // namespace ab
