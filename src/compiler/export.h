#pragma once

#include <string>
#include <vector>

#include "compiler/program.h"
#include "graph/to_function.h"

namespace ab {

// The program as functions that another process can run: those of its bodies, and last its own.
// Throws UNIMPLEMENTED if it has TF1's control flow, or holds a resource of this process.
std::vector<FunctionPtr> ExportProgram(const Program& program, const std::string& name);

// The same as nodes of a graph.
FunctionOutline ExportProgram(const Program& program, Graph& graph, std::span<const Output> inputs);

}  // namespace ab
