#pragma once

#include <map>
#include <string>

#include "format/model/saved_model.h"
#include "graph/graph.h"

namespace ab::tflite {

struct Imported {
  std::map<std::string, SignatureDef> signatures;
  std::string init_op{};  // To run once, before any signature. Empty if there is none.
};

// Adds a TFLite file's signatures to an empty graph. Throws DATA_LOSS if the file is damaged, and
// UNIMPLEMENTED naming every operator that we lack.
Imported Import(const std::string& path, Graph& graph);

}  // namespace ab::tflite
