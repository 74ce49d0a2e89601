#pragma once

#include <string>

#include "format/model/saved_model.h"
#include "runtime/session/session.h"

namespace ab {

// Writes a copy of `model` to `folder`, with the variables of the session that it was restored to.
// The model's file comes last, so a new folder holds a whole model or none.
void SaveModel(const SavedModel& model, Session& session, const std::string& folder);

// Writes a model that no file describes, with a saver for its variables.
void SaveGraph(SavedModel model, Session& session, const std::set<std::string>& trainable);

}  // namespace ab
