#include "stablehlo/bits.h"

namespace ab::stablehlo {
namespace {

int BitsIn(const mlir::Type& type) {
  if (type.small_bits > 0) return type.small_bits;
  return type.dtype == DType::kBool ? 1 : 8 * static_cast<int>(SizeOf(type.dtype));
}

Term LowBits(const Term& x, int count) {
  return Emit("BitwiseAnd", {x, x.Scalar((1 << count) - 1)});
}

Term SameBits(const Term& x, DType type) {
  return x.dtype == type ? x : Emit("Bitcast", {x}, {{"type", type}});
}

DType UnsignedWith(int bits) {
  return bits <= 8    ? DType::kUInt8
         : bits == 16 ? DType::kUInt16
         : bits == 32 ? DType::kUInt32
                      : DType::kUInt64;
}

}  // namespace

Term ToBits(const Term& x, const mlir::Type& type) {
  if (type.small_float.empty()) return LowBits(x.As(DType::kUInt8), type.small_bits);
  return Emit("_EncodeSmallFloat", {x}, {{"format", std::string(type.small_float)}});
}

Term FromBits(const Term& bits, const mlir::Type& type) {
  if (!type.small_float.empty())
    return Emit("_DecodeSmallFloat", {bits}, {{"format", std::string(type.small_float)}});
  Term x = LowBits(bits, type.small_bits).As(type.dtype);
  if (type.dtype == DType::kUInt8) return x;
  const Term sign = x.Scalar(1 << (type.small_bits - 1));
  return Emit("BitwiseXor", {x, sign}) - sign;
}

Term Bitcast(const Term& x, const mlir::Type& from, const mlir::Type& to) {
  const int had = BitsIn(from);
  const int wanted = BitsIn(to);
  Term bits = from.small_bits > 0 ? ToBits(x, from) : had == 1 ? x.As(DType::kUInt8) : x;
  if (had != wanted && std::min(had, wanted) < 8) {
    const auto [narrow, wide] = std::minmax(had, wanted);
    Require(wide <= 64 && wide % narrow == 0, "{} bits cannot become {}", had, wanted);
    Dims places;
    for (int place = 0; place < wide; place += narrow) places.push_back(place);
    const Term shifts = x.builder->Ints(places).As(UnsignedWith(wide));
    bits = had < wanted
               ? Emit("Sum", {Emit("_ShiftLeft", {bits.As(shifts.dtype), shifts}).As(DType::kInt64),
                              x.builder->Int(-1)})
                     .As(shifts.dtype)
               : LowBits(Emit("_ShiftRightLogical",
                              {SameBits(bits, shifts.dtype).WithAxis(-1), shifts}),
                         narrow)
                     .As(DType::kUInt8);
  }
  if (to.small_bits > 0) return FromBits(SameBits(bits, DType::kUInt8), to);
  return wanted == 1 ? bits.As(DType::kBool) : SameBits(bits, to.dtype);
}

}  // namespace ab::stablehlo
