// tensorflow/c/c_api.h: adding an operation to a graph.
#include <optional>
#include <set>

#include "capi/graph/types.h"
#include "graph/inference.h"

using namespace ab;
using namespace ab::capi;

struct TF_OperationDescription {
  // The tensors of one call of TF_AddInput or TF_AddInputList.
  struct Argument {
    std::vector<Output> tensors;
    bool is_list;
  };

  // "_class" replaces the colocations so far, and later ones add to it.
  void Set(std::string_view name, AttrValue value) {
    if (name != "_class") return def.attrs.Set(name, std::move(value));
    const auto* groups = std::get_if<std::vector<std::string>>(&value);
    Require(groups != nullptr || ListSize(value) == 0, "'_class' must be a list of strings");
    colocations.clear();
    if (groups != nullptr) colocations.insert(groups->begin(), groups->end());
  }

  TF_Graph* graph;
  NodeDef def;
  std::vector<Argument> arguments{};
  std::vector<Node*> control_inputs{};
  std::set<std::string> colocations{};
  std::optional<TF_Status> mistake{};  // The first that a function without a status met.
};

namespace {

template <class F>
void Describe(TF_OperationDescription* description, const F& change) {
  if (description == nullptr) return;
  TF_Status status;
  Guard(&status, change);
  if (status.code != Code::kOk && !description->mistake) description->mistake = std::move(status);
}

template <class F>
void SetAttr(TF_OperationDescription* description, const char* name, const F& value) {
  Describe(description, [&] { description->Set(Text(name), value()); });
}

template <class F>
void SetAttr(TF_OperationDescription* description, const char* name, TF_Status* status,
             const F& value) {
  Guard(status, [&] { NotNull(description, "the description").Set(Text(name), value()); });
}

// Spreads the lists out, and sets the attributes that follow from each argument.
std::vector<Output> TakeInputs(TF_OperationDescription& description, const Graph& graph) {
  NodeDef& def = description.def;
  const FunctionPtr function = graph.functions()->Find(def.op);
  const Signature& signature = function ? function->signature() : GetOp(def.op).signature();
  Require(description.arguments.size() == signature.inputs.size(),
          "{} '{}': it takes {} inputs, but {} were given", def.op, def.name,
          signature.inputs.size(), description.arguments.size());
  std::vector<Output> inputs;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const Parameter& parameter = signature.inputs[i];
    Require(parameter.is_list() == description.arguments[i].is_list,
            "{} '{}': the input '{}' must be added with {}", def.op, def.name, parameter.name,
            parameter.is_list() ? "TF_AddInputList" : "TF_AddInput");
    std::vector<DType> types;
    for (const Output& tensor : description.arguments[i].tensors) {
      graph.CheckOutput(tensor);
      types.push_back(tensor.dtype());
      inputs.push_back(tensor);
    }
    InferAttrs(parameter, types, def.attrs);
  }
  return inputs;
}

Node& Finish(TF_OperationDescription& description) {
  if (description.mistake) ThrowIfFailed(*description.mistake);
  const LockedGraph graph(description.graph);
  const std::vector<Output> inputs = TakeInputs(description, *graph);
  if (const auto& groups = description.colocations; !groups.empty()) {
    description.def.attrs.Set("_class", std::vector(groups.begin(), groups.end()));
  }
  Node& node = graph->AddNode(std::move(description.def), inputs, description.control_inputs);
  try {
    CheckShapes(node);
  } catch (...) {
    graph->Truncate(node.id);
    throw;
  }
  return node;
}

}  // namespace

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name) {
  return Guard(nullptr, [&] {
    return new TF_OperationDescription{graph,
                                       {std::string(Text(name)), std::string(Text(op_type))}};
  });
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(description);
  return Guard(status, [&] { return Wrap(&Finish(NotNull(description, "the description"))); });
}

TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op_type,
                                               const char* name) {
  return TF_NewOperation(graph, op_type, name);
}

TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* description, TF_Status* status) {
  return TF_FinishOperation(description, status);
}

void TF_SetDevice(TF_OperationDescription* description, const char* device) {
  Describe(description, [&] { description->def.device = Text(device); });
}

void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* other) {
  Describe(description, [&] {
    description->colocations.insert("loc:@" + NotNull(Unwrap(other), "the operation").name());
  });
}

void TF_AddInput(TF_OperationDescription* description, TF_Output input) {
  Describe(description, [&] { description->arguments.push_back({{Unwrap(input)}, false}); });
}

void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count) {
  Describe(description, [&] {
    std::vector<Output> tensors;
    for (const TF_Output& input : Items(inputs, count)) tensors.push_back(Unwrap(input));
    description->arguments.push_back({std::move(tensors), true});
  });
}

void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input) {
  Describe(description, [&] { description->control_inputs.push_back(Unwrap(input)); });
}

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length) {
  SetAttr(description, name, [&] { return std::string(BytesOf(value, length)); });
}

void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                          const void* const* values, const size_t* lengths, int count) {
  SetAttr(description, name, [&] { return StringList(values, lengths, count); });
}

void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value) {
  SetAttr(description, name, [&] { return value; });
}

void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                       const int64_t* values, int count) {
  SetAttr(description, name, [&] { return IntList(values, count); });
}

void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value) {
  SetAttr(description, name, [&] { return value; });
}

void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                         const float* values, int count) {
  SetAttr(description, name, [&] { return FloatList(values, count); });
}

void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value) {
  SetAttr(description, name, [&] { return value != 0; });
}

void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                        const unsigned char* values, int count) {
  SetAttr(description, name, [&] { return BoolList(values, count); });
}

void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value) {
  SetAttr(description, name, [&] { return ToDType(value); });
}

void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                        const TF_DataType* values, int count) {
  SetAttr(description, name, [&] { return TypeList(values, count); });
}

void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims) {
  SetAttr(description, name, [&] { return ToShape(dims, num_dims); });
}

void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                         const int64_t* const* dims, const int* num_dims, int count) {
  SetAttr(description, name, [&] { return ShapeList(dims, num_dims, count); });
}

void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status) {
  SetAttr(description, name, status, [&] { return Unwrap(value).Clone(); });
}

void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                          TF_Tensor* const* values, int count, TF_Status* status) {
  SetAttr(description, name, status, [&] {
    std::vector<Tensor> list;
    for (const TF_Tensor* value : Items(values, count)) list.push_back(Unwrap(value).Clone());
    return list;
  });
}

void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                        const char* function, size_t length) {
  SetAttr(description, name, [&] { return FunctionName{std::string(BytesOf(function, length))}; });
}

void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                           const char* placeholder) {
  SetAttr(description, name, [&] { return AttrPlaceholder{std::string(Text(placeholder))}; });
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name,
                                const void* proto, size_t length, TF_Status* status) {
  SetAttr(description, name, status, [&] { return ParseShapeProto(BytesOf(proto, length)); });
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name,
                                    const void* const* protos, const size_t* lengths, int count,
                                    TF_Status* status) {
  SetAttr(description, name, status, [&] {
    std::vector<Shape> list;
    for (const void* proto : Items(protos, count)) {
      list.push_back(ParseShapeProto(BytesOf(proto, Items(lengths, count)[list.size()])));
    }
    return list;
  });
}

void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name, const void* proto,
                          size_t length, TF_Status* status) {
  SetAttr(description, name, status, [&] { return ParseAttrValue(BytesOf(proto, length)); });
}
