// What a TF2 SavedModel records about the Python objects that it was made from.
#pragma once

#include <map>
#include <string>

#include "format/model/saved_model.h"

namespace ab {

// For each VarHandleOp that the graph passes to a saved function, by node name, the key of its
// value in the model's checkpoint. Empty if the model has no object graph or no checkpoint.
//
// The saver usually restores these variables. Not so in a Keras 3 model that tf.saved_model.save
// wrote: its saver fills copies of them, and leaves the ones that the signatures read unassigned.
// This parses the object graph and reads the checkpoint, so call it only then. It does not use
// `model.graph`, which may have been moved into a session's.
std::map<std::string, std::string> CheckpointKeysOfVariables(const SavedModel& model);

// The nodes of the variables that are marked trainable, here or in TF1's collection.
std::set<std::string> TrainableVariables(const SavedModel& model);

}  // namespace ab
