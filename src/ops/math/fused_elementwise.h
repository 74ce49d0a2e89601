// The compiler's op _Elementwise applies several functions of floats a block at a time, so that
// what lies between them stays in the L1 cache.
//
// `functions` names them as ops are named, and the last gives the output. `operands` lists the
// operands of each in turn: i >= 0 is input i, and -1, -2, ... are the results so far.
// With `summed_columns`, the output is the sum of the result's rows of that length.
#pragma once

#include <string_view>

#include "compute/map/map.h"
#include "framework/fact.h"

namespace ab {

struct ElementwiseFunction {
  std::string_view name;
  compute::Map map;
  int arity;
};

// Null if _Elementwise has none of this name. LeakyRelu takes its slope as a second operand.
const ElementwiseFunction* FindElementwiseFunction(std::string_view name);

// Whether an input that broadcasts to `output` does so in a way that _Elementwise supports: it has
// all the elements or one, or it is short and repeats.
bool IsElementwiseOperand(const Fact& input, const Shape& output);

}  // namespace ab
