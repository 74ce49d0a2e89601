#pragma once

#include <map>
#include <string>

#include "format/model/saved_model.h"
#include "framework/precision.h"
#include "graph/graph.h"

namespace ab::tflite {

struct Imported {
  std::map<std::string, SignatureDef> signatures;
  std::string init_op{};  // To run once, before any signature. Empty if there is none.
  bool has_recurrent_state = false;
  Precision precision = Precision::kExactInt8;  // That in which the file has its products.
};

struct ImportOptions {
  // A recurrent operator starts where its last run ended, and the init op sets it to zero.
  bool keeps_state = false;
  // Signatures are subgraphs, and all are named by their indices.
  bool has_numbered_names = false;
};

// Adds a TFLite file's signatures to an empty graph. Throws DATA_LOSS with the file's name if it is
// damaged, and UNIMPLEMENTED naming every operator that we lack.
Imported Import(const std::string& name, std::string bytes, Graph& graph,
                const ImportOptions& options);

}  // namespace ab::tflite
