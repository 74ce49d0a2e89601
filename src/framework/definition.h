// The one-line language in which an op states its signature:
//
//   ConcatV2(values: N*T, const axis: Tidx) -> (output: T) where N: int >= 2; T: type;
//       Tidx: index = int32
//
//   definition  Name "(" parameters ")" "->" "(" parameters ")" ["where" attr (";" attr)*]
//   parameter   ["const"] name ":" ["ref"] [count_attr "*"] (dtype | type_attr | type_list_attr)
//   attr        name ":" kind [">=" integer] ["=" default]
//   kind        string | int | float | bool | type | shape | tensor | func | "list(" kind ")"
//               | group | "{" (dtype | group) ("," ...)* "}" | "{" 'choice' ("," ...)* "}"
//   default     1, 0.5, inf, true, 'text', int32, [1, 1]; a shape is [2, -1] or unknown, and a
//               tensor is uint8[255, 0]
//
//   group       floating   half, bfloat16, float, double
//               signed     int8 to int64          unsigned  uint8 to uint64
//               integer    signed and unsigned    index     int32, int64
//               real       floating and integer   complex   complex64, complex128
//               quantized  the five q types       number    real, complex and quantized
//
// `const` marks an input whose value the shape rule or the preparation needs, such as an axis.
#pragma once

#include <string_view>

#include "format/proto/signature.h"

namespace ab {

// Throws INVALID_ARGUMENT.
Signature ParseDefinition(std::string_view text);

}  // namespace ab
