// The bits of elements. Those of a small type (mlir::Type) are held in a wider one, and rounded
// after each op.
#pragma once

#include "format/mlir/module.h"
#include "stablehlo/builder.h"

namespace ab::stablehlo {

// For a small type, whose bits are the low ones of a uint8.
Term ToBits(const Term& x, const mlir::Type& type);
Term FromBits(const Term& bits, const mlir::Type& type);

// The nearest value of a small type, or for integers the low bits. Others stay as they are.
inline Term Narrowed(const Term& x, const mlir::Type& type) {
  return type.small_bits == 0 ? x : FromBits(ToBits(x, type), type);
}

// Between elements of two sizes, the narrower have a last axis of their own, lowest bits first.
Term Bitcast(const Term& x, const mlir::Type& from, const mlir::Type& to);

}  // namespace ab::stablehlo
