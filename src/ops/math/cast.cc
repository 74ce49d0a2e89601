// Conversions between numeric types.
#include "ops/math/cast.h"

#include <bit>
#include <cmath>
#include <limits>

#include "ops/math/formula.h"

namespace ab {
namespace {

using Sources = Union<Numbers, Types<Half, BFloat16>>;
using Targets = Union<Sources, Types<bool>>;

template <class T>
constexpr bool kIsNarrowFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// C++ leaves a number that does not fit undefined. Here it becomes the least integer, as on x86.
template <class Integer, class Float>
Integer TruncateOrLeast(Float x) {
  constexpr auto kLeast = static_cast<Float>(std::numeric_limits<Integer>::min());
  return static_cast<Integer>(std::abs(x) < -kLeast ? x : kLeast);
}

template <class To, class From>
To Convert(From x) {
  if constexpr (kIsNarrowFloat<From>) {
    return Convert<To>(static_cast<float>(x));
  } else if constexpr (kIsComplex<From> && !kIsComplex<To>) {
    return Convert<To>(x.real());
  } else if constexpr (kIsComplex<To> && !kIsComplex<From>) {
    return To(static_cast<typename To::value_type>(x));
  } else if constexpr (kIsNarrowFloat<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (!std::is_floating_point_v<From> || !std::is_integral_v<To> ||
                       std::is_same_v<To, bool>) {
    return static_cast<To>(x);
  } else if constexpr (std::is_same_v<To, uint64_t>) {
    return x >= 0 && x < 0x1p64 ? static_cast<To>(x) : TruncateOrLeast<int64_t>(x);
  } else if constexpr (std::numeric_limits<To>::digits > 31) {
    return static_cast<To>(TruncateOrLeast<int64_t>(x));
  } else {
    return static_cast<To>(TruncateOrLeast<int32_t>(x));
  }
}

template <class To>
struct Converter {
  To operator()(auto x) const { return Convert<To>(x); }
};

// Clears the bits that rounding to `kDigits` significant ones would look at.
template <int kDigits, class T>
T KeepDigits(T x) {
  if constexpr (kIsComplex<T>) {
    return {KeepDigits<kDigits>(x.real()), KeepDigits<kDigits>(x.imag())};
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits kMask = ~Bits{0} << (std::numeric_limits<T>::digits - kDigits);
    // Chooses the mask: GCC 12.2 compiles a choice between x and the masked x to x alone.
    return std::bit_cast<T>(std::bit_cast<Bits>(x) & (std::isnan(x) ? ~Bits{0} : kMask));
  }
}

template <class To, int kDigits>
struct Truncator {
  To operator()(auto x) const { return Convert<To>(KeepDigits<kDigits>(x)); }
};

template <class To, int kDigits>
constexpr Formula kTruncating = Each<FloatsAndComplexes>(Truncator<To, kDigits>());

// Null unless a float loses digits in this conversion.
compute::Loop::Function TruncatingLoop(DType from, DType to) {
  if (to == DType::kHalf) return kTruncating<Half, 11>.find(from);
  if (to == DType::kBFloat16) return kTruncating<BFloat16, 8>.find(from);
  if (to == DType::kFloat) return kTruncating<float, 24>.find(from);
  if (to == DType::kComplex64) return kTruncating<Complex64, 24>.find(from);
  return nullptr;
}

compute::Loop CastLoop(DType from, DType to, bool truncates) {
  constexpr DTypeSet kSupported =
      kFloating | kInteger | kComplex | kQuantized | DTypeSet{DType::kBool};
  if (!kSupported.contains(from) || !kSupported.contains(to)) {
    throw Unimplemented("there is no cast from {} to {}", from, to);
  }
  if (const auto loop = TruncatingLoop(from, to); truncates && loop != nullptr) return {loop};
  if (from == DType::kBool) from = DType::kUInt8;  // The compiler vectorises loops over these.
  return Dispatch<Targets>(StorageType(to),
                           [&]<class To> { return Each<Sources>(Converter<To>()).For(from); });
}

const Op kCast =
    Define("Cast(x: SrcT) -> (y: DstT) where SrcT: type; DstT: type; Truncate: bool = false")
        .Elementwise()
        .Shape([](Inference& c) {
          if (c.dtype(0) == c.output_dtype(0)) return c.Forward(0, 0);
          SameShape(c);
        })
        .Prepare([](const Site& site) {
          const bool truncates = site.attrs().GetBool("Truncate");
          return PrepareLoop(site, CastLoop(site.dtype(0), site.output_dtype(0), truncates),
                             {site.shape(0)});
        })
        .Gradient([](const Backward& b) -> Symbols { return {b.dy().As(b.x().dtype())}; });

}  // namespace

Tensor CastTo(DType dtype, const Tensor& tensor) {
  if (tensor.dtype() == dtype) return tensor;
  const compute::Loop loop = CastLoop(tensor.dtype(), dtype, false);
  Tensor result(dtype, tensor.shape());
  if (result.size() > 0) loop.run({{tensor.bytes()}, result.bytes(), result.size()});
  return result;
}

}  // namespace ab
