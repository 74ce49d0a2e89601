// Transfer learning: a signature with another last layer.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/model/signatures.h"

namespace ab {

// anabranch/training.h explains each.
struct HeadOptions {
  enum class Part : uint8_t { kWhole, kFeatures, kHead };
  enum class Activation : uint8_t { kNone, kSoftmax, kSigmoid };

  std::string signature;
  std::string output;
  Part part = Part::kWhole;
  int64_t features = 0;
  int64_t units = 0;
  Activation activation = Activation::kNone;
};

struct GraphWithHead {
  GraphDef graph;
  SignatureDef signature;
  std::vector<std::pair<std::string, Shape>> new_variables;  // By their nodes' names. Floats.
};

// It has only what the signature and the init op need. Nodes outside functions keep their names.
// The functions that hold the last layer are inlined.
GraphWithHead ReplaceHead(const Graph& graph, const ModelSignature& signature, const Port& output,
                          const std::string& init_op, const HeadOptions& options);

}  // namespace ab
