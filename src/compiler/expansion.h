#pragma once

#include "compiler/program.h"

namespace ab {

// An op that stands for a program, such as a StableHLO module. That is made while lowering, so it
// is differentiated, folded and fused like any other, and it must serve inputs of any shape.
struct Expansion {
  InstancePtr instance;
  std::vector<Tensor> constants;  // Of each input, if it is one.
  FunctionRef<Program(const FunctionName&)> lower;
  Program program{};  // What the rule makes. It has the op's inputs and outputs.
};

}  // namespace ab
