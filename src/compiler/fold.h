// Works out ahead of time what can be: constants, shapes, and which branch is taken.
#pragma once

#include <functional>

#include "compiler/program.h"
#include "framework/call.h"

namespace ab {

struct FoldOptions {
  // Whether to apply shape rules, starting from the facts of the program's inputs, and to mark the
  // steps that are static or views. It is pointless while no shape is known.
  bool infer_shapes = false;
  // Whether to run the steps whose inputs are all constants.
  bool evaluate = true;
  // Runs a step that reads resources and has constant inputs, if its outputs will stay as they are.
  // Otherwise, or if unset, it returns nothing.
  std::function<std::vector<Tensor>(const InstancePtr&, std::vector<Tensor>)> read{};
};

// A step whose shapes are wrong, or that fails, is left as it is: it may be in a branch that is
// never taken, and otherwise it reports the error when it runs.
void Fold(Program& program, const FoldOptions& options);

}  // namespace ab
