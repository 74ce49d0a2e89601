#pragma once

#include <string>

#include "format/model/saved_model.h"
#include "graph/graph.h"

namespace ab {

// Adds the StableHLO module in this file to an empty graph, as one XlaCallModule.
SignatureDef ImportExportedModule(const std::string& path, Graph& graph);

}  // namespace ab
