// From a graph to a program: keeps what the fetches need, orders it, inlines calls, and gives
// branches and loops their bodies.
//
// Each throws UNIMPLEMENTED naming every op that the program needs and we lack, and
// INVALID_ARGUMENT naming every placeholder that it needs and is not fed.
#pragma once

#include <memory>
#include <span>

#include "compiler/program.h"
#include "graph/graph.h"

namespace ab {

// The program's inputs are the feeds and its outputs the fetches.
Program Lower(const Graph& graph, std::span<const Output> feeds, std::span<const Output> fetches,
              std::span<Node* const> targets);

Program LowerFunction(const std::shared_ptr<FunctionLibrary>& functions,
                      const FunctionName& function);

// A program of one op, for those that call functions.
Program LowerOp(const std::shared_ptr<FunctionLibrary>& functions, const InstancePtr& instance);

// Whether the op is a call, a branch or a loop over functions, or stands for a program.
bool CallsFunctions(const OpDef& op);

}  // namespace ab
