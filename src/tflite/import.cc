#include "tflite/import.h"

#include "base/text.h"
#include "format/bytes/damage.h"
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

using NamedIndices = std::vector<std::pair<std::string, int64_t>>;

void RequireAllOperators(const File& file) {
  std::set<std::string> missing;
  for (int64_t s = 0; s < Count(file.model().subgraphs()); ++s) {
    const auto* operators = file.subgraph(s).operators();
    for (int64_t i = 0; i < Count(operators); ++i) {
      const fb::Operator& op = *At(operators, i, "operator");
      if (FindRule(file, op) == nullptr) missing.insert(file.NameOf(op));
    }
  }
  if (!missing.empty())
    throw Unimplemented(
        "the model has TFLite operators that Anabranch lacks: {}. docs/tflite.md says what it has.",
        Join(missing));
}

NamedIndices Named(const flatbuffers::Vector<flatbuffers::Offset<fb::NamedTensor>>* tensors) {
  NamedIndices named;
  for (int64_t i = 0; i < Count(tensors); ++i)
    named.emplace_back(TextOf(At(tensors, i, "tensor")->name()), At(tensors, i, "tensor")->index());
  return named;
}

NamedIndices Named(const fb::Subgraph& subgraph, const flatbuffers::Vector<int32_t>* indices) {
  NamedIndices named;
  for (const int index : ListOf<int>(indices))
    named.emplace_back(TextOf(At(subgraph.tensors(), index, "tensor")->name()), index);
  return named;
}

NamedIndices Numbered(const flatbuffers::Vector<int32_t>* indices) {
  const std::vector<int> listed = ListOf<int>(indices);
  NamedIndices named;
  for (const int index : std::set(listed.begin(), listed.end()))
    named.emplace_back(std::to_string(index), index);
  return named;
}

void AddPort(std::map<std::string, TensorInfo>& ports, std::string name, Output tensor,
             const Shape& shape, const fb::Tensor& stored) {
  while (name.empty() || ports.contains(name)) name += fmt::format("_{}", ports.size());
  TensorInfo& info = ports[name] = {tensor.name(), tensor.dtype(), shape};
  if (!IsQuantized(stored)) return;
  const std::vector<int64_t> zeros = ListOf<int64_t>(stored.quantization()->zero_point());
  info.quantization = {stored.quantization()->scale()->Get(0), zeros.empty() ? 0 : zeros.front()};
}

SignatureDef AddSignature(Shared& shared, int subgraph, const NamedIndices& inputs,
                          const NamedIndices& outputs, Graph& graph) {
  Translation t(shared, subgraph, graph);
  SignatureDef signature;
  bool may_resize = false;
  for (const auto& [name, index] : inputs) {
    const fb::Tensor& tensor = t.tensor(index);
    const Shape shape = ShapeOfInput(tensor, t.subgraph());
    const Output fed = t.Placeholder(ToDType(tensor.type()), shape);
    AddPort(signature.inputs, name, fed, shape, tensor);
    t.Set(index, t.FromStored(fed, tensor));
    may_resize |= !shape.is_complete();
  }
  t.TranslateOperators();
  for (const auto& [name, index] : outputs) {
    // A converter records no shape at all for an output whose rank it does not know.
    const Shape shape = ShapeOf(t.tensor(index));
    AddPort(signature.outputs, name, t.AfterEffects(t.ToStored(t.Get(index), t.tensor(index))),
            shape.is_scalar() || (may_resize && shape.is_complete()) ? Shape::UnknownRank() : shape,
            t.tensor(index));
  }
  return signature;
}

std::map<std::string, SignatureDef> AddSignatures(Shared& shared, Graph& graph) {
  const auto* defs = shared.file.model().signatures();
  std::map<std::string, SignatureDef> signatures;
  for (int64_t i = 0; i < Count(defs); ++i) {
    const fb::Signature& def = *At(defs, i, "signature");
    signatures[TextOf(def.key())] = AddSignature(shared, static_cast<int>(def.subgraph()),
                                                 Named(def.inputs()), Named(def.outputs()), graph);
  }
  if (signatures.empty()) {
    const fb::Subgraph& main = shared.file.subgraph(0);
    signatures["serving_default"] =
        AddSignature(shared, 0, Named(main, main.inputs()), Named(main, main.outputs()), graph);
  }
  return signatures;
}

std::map<std::string, SignatureDef> AddSubgraphs(Shared& shared, Graph& graph) {
  const auto* defs = shared.file.model().signatures();
  std::set<int> entries = {0};
  for (int64_t i = 0; i < Count(defs); ++i)
    entries.insert(static_cast<int>(At(defs, i, "signature")->subgraph()));
  std::map<std::string, SignatureDef> signatures;
  for (const int index : entries) {
    const fb::Subgraph& subgraph = shared.file.subgraph(index);
    signatures[std::to_string(index)] = AddSignature(shared, index, Numbered(subgraph.inputs()),
                                                     Numbered(subgraph.outputs()), graph);
  }
  return signatures;
}

std::string AddInitializers(Shared& shared, Graph& graph) {
  Builder builder(graph);
  for (const int subgraph : std::set(shared.initializers))
    builder.EmitAll("StatefulPartitionedCall", {},
                    {{"f", FunctionOf(shared, subgraph)}, {"Tout", EmptyList()}});
  for (const auto& [variable, shape] : shared.kept_states) {
    const Output zeros = builder.Emit(
        "Fill", {builder.Ints(Dims(std::span(shape.begin(), shape.end()))), builder.Float(0)});
    builder.EmitAll("AssignVariableOp", {builder.Variable(variable), zeros});
  }
  return shared.initializers.empty() && shared.kept_states.empty() ? ""
                                                                   : graph.nodes().back()->name();
}

}  // namespace

Imported Import(const std::string& name, std::string bytes, Graph& graph,
                const ImportOptions& options) {
  return Decoding(name, [&] {
    const File file(std::move(bytes));
    RequireAllOperators(file);
    Shared shared{file, graph.functions()};
    shared.keeps_state = options.keeps_state;
    Imported imported;
    imported.signatures =
        options.has_numbered_names ? AddSubgraphs(shared, graph) : AddSignatures(shared, graph);
    imported.init_op = AddInitializers(shared, graph);
    imported.has_recurrent_state = shared.has_recurrent_state;
    if (shared.has_hybrid_products) imported.precision = Precision::kStoredInt8;
    return imported;
  });
}

}  // namespace ab::tflite
