// Variables are constants until written. A program that only reads a variable gets its value folded
// in, so that weights are packed once; one that writes it still gets its shape.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "compiler/program.h"
#include "framework/call.h"
#include "framework/variable.h"

namespace ab {

// What a program takes for granted about a variable.
struct Assumption {
  std::shared_ptr<const Variable> variable;
  bool of_value = false;  // Otherwise only of its shape.
  uint64_t version = 0;

  bool Holds() const {
    return (of_value ? variable->version() : variable->shape_version()) == version;
  }
};

// Variables that have changed too often for an assumption to pay.
struct Unsteady {
  std::set<const Variable*> values;
  std::set<const Variable*> shapes;
};

// Folds the handles of named resources, and with `fold_constants` all that is constant.
void BindHandles(Program& program, const Environment& environment, bool fold_constants);

// Folds the handles of named resources, the reads of variables that the program does not write, and
// all that follows from those. Other variables' handles get their shapes as Contents. The program
// is valid while the assumptions hold.
std::vector<Assumption> BindVariables(Program& program, const Environment& environment,
                                      const Unsteady& unsteady, bool fold_constants);

// Adds each variable whose shape the program relies on, but to which it may assign another. False
// if there was no new one, and so the program is right.
bool FindReshapedVariables(const Program& specialised, std::set<const Variable*>& reshaped);
void ForgetShapes(Program& bound, const std::set<const Variable*>& variables);

}  // namespace ab
