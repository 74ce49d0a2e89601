// What a program can see of a TFLite file: its subgraphs' inputs and outputs, and its signatures.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tensorflow/lite/c/c_api_types.h"

namespace anabranch::lite {

struct PortLayout {
  std::string name;
  TfLiteType type;
  std::vector<int> dims;
  std::vector<int> open_dims;  // With -1 for a size that may change. May be empty.
  std::vector<float> scales{};
  std::vector<int> zero_points{};
  int quantized_axis = 0;
};

// A tensor is known by its index among all of its subgraph's.
struct SubgraphLayout {
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::map<int, PortLayout> ports{};
};

using NamedIndices = std::map<std::string, int, std::less<>>;

struct SignatureLayout {
  std::string key;
  int subgraph;
  NamedIndices inputs;
  NamedIndices outputs;
};

struct Layout {
  // Throws if the bytes are no whole TFLite file.
  explicit Layout(std::string_view bytes);

  std::map<int, SubgraphLayout> subgraphs;  // The first, and those of the signatures.
  std::vector<SignatureLayout> signatures;
  SignatureLayout main;  // That of the first subgraph, or else its tensors' own names.
};

}  // namespace anabranch::lite
