#pragma once

#include "format/model/saved_model.h"
#include "runtime/session/session.h"

namespace ab {

// Moves the model's graph into the session's, which must be empty, restores the variables and runs
// the init op. On an error the graph is empty again, so that the caller may try another model.
void Restore(SavedModel& model, Session& session, const RunOptions& options = {});

// The graph's variables, by their nodes' names.
std::vector<std::pair<std::string, Tensor>> VariableHandles(Session& session);

}  // namespace ab
