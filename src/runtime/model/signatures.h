// A model's entry points, in terms of its graph.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/model/saved_model.h"
#include "graph/graph.h"

namespace ab {

inline constexpr std::string_view kDefaultSignature = "serving_default";

// An input or an output of a signature, or a variable.
struct Port {
  // How far an input may differ from its shape. A TFLite model's takes other sizes.
  enum class Leeway : uint8_t { kNone, kSizes, kAnyShape };

  std::string name;
  Output tensor;
  DType dtype;
  Shape shape;
  Quantization quantization{};
  Leeway leeway = Leeway::kNone;
};

struct ModelSignature {
  std::string name;
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
  std::string method_name = "tensorflow/serving/predict";
};

// A sparse or composite tensor becomes one port for each of its parts: "name/0", "name/1".
// Throws NOT_FOUND if it names a tensor that the graph lacks.
ModelSignature SignatureOf(const Graph& graph, const std::string& name, const SignatureDef& def);

// The tensors by these names, or with none those that nothing reads.
std::vector<Port> ResultsOfGraph(const Graph& graph, std::span<const std::string> names);

// From the tensors that are named as `fed`, and the placeholders that are still needed. An input
// keeps the name that it has in `known`.
ModelSignature SignatureOfGraph(const Graph& graph, std::vector<Port> outputs,
                                std::span<const std::string> fed, std::span<const Port> known = {});

SignatureDef ToSignatureDef(const ModelSignature& signature);

std::vector<Output> TensorsOf(std::span<const Port> ports);

// Throws INVALID_ARGUMENT unless the tensor has the input's dtype and a shape that it takes.
void CheckInput(const Port& input, const Tensor& value);

}  // namespace ab
