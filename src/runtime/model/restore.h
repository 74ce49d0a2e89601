#pragma once

#include "format/model/saved_model.h"
#include "runtime/session/session.h"

namespace ab {

// Moves the model's graph into the session's, which must be empty, restores the variables and runs
// the init op. On an error the graph is empty again, so that the caller may try another model.
void Restore(SavedModel& model, Session& session, const RunOptions& options = {});

// For a model that has no init op, makes one of TF1's collection of table initializers. Python's
// loader runs those, and the C API's does not.
void AddTableInitializers(SavedModel& model);

// Adds a node that fills the tables which these tensors need, for a graph that has no collections.
// Returns its name, or nothing if there are none.
std::string AddTableInitializers(Graph& graph, std::span<const Output> needed);

// It is fed the assets' paths. An empty name does nothing.
void RunInitOp(Session& session, const std::string& name, std::span<const Asset> assets,
               const RunOptions& options = {});

// The graph's variables, by their nodes' names.
std::vector<std::pair<std::string, Tensor>> VariableHandles(Session& session);

}  // namespace ab
