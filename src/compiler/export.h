#pragma once

#include <string>
#include <vector>

#include "compiler/program.h"
#include "graph/graph.h"

namespace ab {

// The program as functions that another process can run: those of its bodies, and last its own.
// Throws UNIMPLEMENTED if it has TF1's control flow, or holds a resource of this process.
std::vector<FunctionPtr> ExportProgram(const Program& program, const std::string& name);

// The same as nodes of a graph. Returns the outputs, which do not wait for the steps' effects.
std::vector<Output> ExportProgram(const Program& program, Graph& graph,
                                  std::span<const Output> inputs);

}  // namespace ab
