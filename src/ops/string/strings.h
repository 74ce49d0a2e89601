// What the ops on strings share.
#pragma once

#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "framework/op.h"

namespace ab {

inline constexpr std::string_view kAsciiSpace = " \t\n\v\f\r";

std::string_view StripAsciiSpace(std::string_view text);

// Text for a message: quoted, escaped and cut short.
std::string Quoted(std::string_view text);

// Calls visit(i, text) for each string, on several threads if there is enough to do.
void ForEachString(const Tensor& strings, double cycles_per_byte,
                   FunctionRef<void(int64_t, std::string_view)> visit);

// Sets each string of output 0 from the same one of input 0: map(text, out) appends to an empty
// `out`. It may be called from several threads.
void MapStrings(const Call& call, double cycles_per_byte,
                FunctionRef<void(std::string_view, std::string&)> map);

// Throws INVALID_ARGUMENT unless `splits`, which is not empty, rises from 0 to `count`.
void CheckRowSplits(const Dims& splits, int64_t count);

// A decimal number with optional white space around it, as TensorFlow reads one. T is float, double
// or an integer of 32 or 64 bits. Throws INVALID_ARGUMENT.
template <class T>
T ParseNumber(std::string_view text);

}  // namespace ab
