// Graphs and functions as files hold them. Each `other_fields` keeps, serialized, the fields that
// we do not read, so that they survive a round trip. Parsers throw INVALID_ARGUMENT.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "format/proto/attrs.h"
#include "format/proto/signature.h"

namespace ab {

struct NodeDef {
  std::string name;
  std::string op;
  // In a graph "node" or "node:1"; in a function "argument" or "node:output:1"; "^node" in both.
  std::vector<std::string> inputs{};
  Attrs attrs{};
  std::string device{};
  std::string other_fields{};
};

struct FunctionDef {
  Signature signature;
  std::vector<NodeDef> nodes{};
  std::map<std::string, std::string> returns{};          // Output name to tensor.
  std::map<std::string, std::string> control_returns{};  // Control output name to node.
  Attrs attrs{};
  std::string other_fields{};
};

// A function that has not been parsed. Most of a model's functions are never called.
struct SerializedFunction {
  std::string name;
  std::string bytes;
};

struct Versions {
  int producer = 0;
  int min_consumer = 0;
  std::vector<int> bad_consumers{};
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  std::vector<SerializedFunction> functions{};
  std::map<std::string, std::string> gradients{};  // Function name to its gradient's.
  Versions versions{};
  std::string other_fields{};
};

GraphDef ParseGraphDef(std::string_view bytes);
FunctionDef ParseFunctionDef(std::string_view bytes);
NodeDef ParseNodeDef(std::string_view bytes);
AttrValue ParseAttrValue(std::string_view bytes);
Tensor ParseTensorProto(std::string_view bytes);
Shape ParseShapeProto(std::string_view bytes);

// From a binary or a text file. Throws DATA_LOSS if it is damaged.
GraphDef ReadGraphDefFile(const std::string& path);

std::string SerializeGraphDef(const GraphDef& graph);
std::string SerializeFunctionDef(const FunctionDef& function);
std::string SerializeNodeDef(const NodeDef& node);
std::string SerializeAttrValue(const AttrValue& value);
std::string SerializeTensorProto(const Tensor& tensor);
std::string SerializeShapeProto(const Shape& shape);
std::string SerializeVersions(const Versions& versions);
std::string SerializeOpDef(const Signature& signature);
std::string SerializeOpList(const std::vector<const Signature*>& signatures);
std::string SerializeNameAttrList(std::string_view name, const Attrs& attrs);

}  // namespace ab
