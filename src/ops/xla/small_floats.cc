// Floats of 8 bits or fewer, to and from the bytes that hold them.
#include <algorithm>
#include <array>
#include <cmath>

#include "framework/op.h"

namespace ab::xla {
namespace {

struct SmallFloat {
  // Which codes are no numbers.
  enum Specials : uint8_t { kLastExponent, kLastCode, kMinusZero, kNone };

  static const SmallFloat& Of(const Attrs& attrs);

  // One without a mantissa is a power of two, with no sign and no zero.
  int sign() const { return mantissa == 0 ? 0 : 1 << (exponent + mantissa); }
  int last() const { return (1 << (exponent + mantissa)) - 1; }
  int greatest() const {
    return last() - (specials == kLastExponent ? 1 << mantissa : specials == kLastCode ? 1 : 0);
  }

  float Decode(int code) const {
    const int size = code & last();
    const int field = size >> mantissa;
    const int fraction = size - (field << mantissa);
    float x =
        field == 0 && mantissa > 0
            ? std::ldexp(static_cast<float>(fraction), 1 - bias - mantissa)
            : std::ldexp(static_cast<float>(fraction + (1 << mantissa)), field - bias - mantissa);
    if (size > greatest()) x = specials == kLastExponent && fraction == 0 ? INFINITY : NAN;
    if (specials == kMinusZero && code == sign()) return NAN;
    return (code & sign()) != 0 ? -x : x;
  }

  // To the nearest. What is too large becomes infinite, or else NaN, or else the greatest.
  int Encode(double x) const {
    const int minus = std::signbit(x) ? sign() : 0;
    const int nan = specials == kMinusZero || specials == kNone ? sign() : last() | minus;
    if (std::isnan(x) || (mantissa == 0 && x <= 0)) return nan;
    constexpr double kTooLarge = 0x1p200;
    const double size = std::min(std::abs(x), kTooLarge);
    const int power =
        std::max(size == 0 ? -bias : std::ilogb(size), mantissa == 0 ? -bias : 1 - bias);
    const int steps = static_cast<int>(std::nearbyint(std::ldexp(size, mantissa - power)));
    const int code = std::max((power + bias - 1) * (1 << mantissa) + steps, 0);
    if (code <= greatest()) return code == 0 && specials == kMinusZero ? 0 : code | minus;
    return specials == kLastExponent ? (greatest() + 1) | minus
           : specials == kNone       ? greatest() | minus
                                     : nan;
  }

  std::string_view name;
  int exponent;  // These two are counts of bits.
  int mantissa;
  int bias;
  Specials specials;
};

const SmallFloat& SmallFloat::Of(const Attrs& attrs) {
  static constexpr SmallFloat kAll[] = {
      {"f4E2M1FN", 2, 1, 1, kNone},        {"f6E2M3FN", 2, 3, 1, kNone},
      {"f6E3M2FN", 3, 2, 3, kNone},        {"f8E3M4", 3, 4, 3, kLastExponent},
      {"f8E4M3", 4, 3, 7, kLastExponent},  {"f8E4M3B11FNUZ", 4, 3, 11, kMinusZero},
      {"f8E4M3FN", 4, 3, 7, kLastCode},    {"f8E4M3FNUZ", 4, 3, 8, kMinusZero},
      {"f8E5M2", 5, 2, 15, kLastExponent}, {"f8E5M2FNUZ", 5, 2, 16, kMinusZero},
      {"f8E8M0FNU", 8, 0, 127, kLastCode}};
  const std::string& wanted = attrs.GetString("format");
  const SmallFloat* found = std::ranges::find(kAll, wanted, &SmallFloat::name);
  Require(found != std::end(kAll), "there is no float '{}'", wanted);
  return *found;
}

const Op kEncodeSmallFloat =
    Define("_EncodeSmallFloat(x: T) -> (bits: uint8) where T: {float, double}; format: string")
        .Elementwise()
        .Shape(SameShape)
        .Kernel<Floats>([]<class T>(Call& call) {
          std::ranges::transform(call.input(0).values<T>(), call.output(0).data<uint8_t>(),
                                 [format = SmallFloat::Of(call.attrs())](T x) {
                                   return static_cast<uint8_t>(format.Encode(x));
                                 });
        });

const Op kDecodeSmallFloat =
    Define("_DecodeSmallFloat(bits: uint8) -> (x: float) where format: string")
        .Elementwise()
        .Shape(SameShape)
        .Prepare([](const Site& site) -> Kernel {
          const SmallFloat& format = SmallFloat::Of(site.attrs());
          std::array<float, 256> table{};
          for (int code = 0; float& x : table) x = format.Decode(code++);
          return [table](Call& call) {
            std::ranges::transform(call.input(0).values<uint8_t>(), call.output(0).data<float>(),
                                   [&](uint8_t code) { return table[code]; });
          };
        });

}  // namespace
}  // namespace ab::xla
