// Control flow, variables, tables, random numbers, and Flex operators, which are TensorFlow's own.
#include "tflite/flex_options.h"
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

Outputs Branch(Translation& t) {
  const auto& options = t.Options<fb::IfOptions>();
  Outputs inputs = {t.ScalarIn(0)};
  for (int i = 1; i < t.num_inputs(); ++i) inputs.push_back(t.In(i));
  return t.Call("StatelessIf", "If", inputs,
                {{"then_branch", FunctionOf(t.shared(), options.then_subgraph())},
                 {"else_branch", FunctionOf(t.shared(), options.else_subgraph())},
                 {"Tout", t.OutputTypes()}});
}

Outputs ChooseBranch(Translation& t) {
  std::vector<FunctionName> branches;
  for (const int subgraph : ListOf<int>(t.Options<fb::HloCase>().branches()))
    branches.push_back(FunctionOf(t.shared(), subgraph));
  Outputs inputs = {t.ScalarIn(0)};
  for (int i = 1; i < t.num_inputs(); ++i) inputs.push_back(t.In(i));
  return t.Call("StatelessCase", "Case", inputs,
                {{"branches", branches}, {"Tout", t.OutputTypes()}});
}

Outputs CallSubgraph(Translation& t, int subgraph) {
  return t.Call("PartitionedCall", "StatefulPartitionedCall", t.Inputs(),
                {{"f", FunctionOf(t.shared(), subgraph)}, {"Tout", t.OutputTypes()}});
}

template <class Options>
Outputs Loop(Translation& t) {
  const auto& options = t.Options<Options>();
  return t.Call("StatelessWhile", "While", t.Inputs(),
                {{"cond", FunctionOf(t.shared(), options.cond_subgraph(), true)},
                 {"body", FunctionOf(t.shared(), options.body_subgraph())}});
}

// The file does not say what a variable holds, but its uses do.
DType TypeOfVariable(const Translation& t) {
  const int handle = At(t.op().outputs(), 0, "output");
  for (const fb::Operator* use : *t.subgraph().operators()) {
    if (Count(use->inputs()) == 0 || use->inputs()->Get(0) != handle) continue;
    const fb::Builtin code = t.shared().file.CodeOf(*use);
    if (code == fb::Builtin::READ_VARIABLE)
      return WorkingType(t.tensor(At(use->outputs(), 0, "output")));
    if (code == fb::Builtin::ASSIGN_VARIABLE)
      return WorkingType(t.tensor(At(use->inputs(), 1, "input")));
  }
  return DType::kFloat;
}

Attrs VariableAttrs(const Translation& t) {
  const auto& options = t.Options<fb::VarHandleOptions>();
  return {{"shared_name",
           fmt::format("tflite/{}/{}", TextOf(options.container()), TextOf(options.shared_name()))},
          {"dtype", TypeOfVariable(t)},
          {"shape", Shape::UnknownRank()}};
}

Attrs TableAttrs(const Translation& t) {
  const auto& options = t.Options<fb::HashtableOptions>();
  return {{"shared_name", fmt::format("tflite/table_{}", options.id())},
          {"key_dtype", ToDType(options.key_type())},
          {"value_dtype", ToDType(options.value_type())}};
}

Attrs Seeds(const Translation& t, const char* type_attr) {
  const auto& options = t.Options<fb::RandomOptions>();
  return {{"seed", options.seed()}, {"seed2", options.seed2()}, {type_attr, t.OutputType()}};
}

// Its options are a FlexBuffer: the op's name and a NodeDef.
Outputs Flex(Translation& t) {
  const FlexOptions options(t.op());
  Require(options.root().IsVector(), "its options are damaged");
  const flexbuffers::Vector items = options.root().AsVector();
  NodeDef def = ParseNodeDef(items[1].AsString().str());
  return t.EmitAll(items[0].AsString().str(), t.Inputs(), std::move(def.attrs));
}

}  // namespace

void AddStateRules(Rules& rules) {
  using enum fb::Builtin;
  rules[IF] = {Branch, true};
  rules[WHILE] = {Loop<fb::WhileOptions>, true};
  rules[STABLEHLO_WHILE] = {Loop<fb::HloWhile>, true};
  rules[STABLEHLO_CASE] = {ChooseBranch, true};
  rules[CALL] = {[](Translation& t) {
    return CallSubgraph(t, static_cast<int>(t.Options<fb::CallOptions>().subgraph()));
  }};
  rules[STABLEHLO_COMPOSITE] = {[](Translation& t) {
    return CallSubgraph(t, t.Options<fb::HloComposite>().decomposition());
  }};
  rules[CALL_ONCE] = {[](Translation& t) {
    t.shared().initializers.insert(t.Options<fb::CallOnceOptions>().subgraph());
    return Outputs();
  }};
  rules[VAR_HANDLE] = Single([](Translation& t) { return t.Variable(VariableAttrs(t)); });
  rules[READ_VARIABLE] = Same("ReadVariableOp", [](const Translation& t) {
    return Attrs{{"dtype", t.OutputType()}};
  });
  rules[ASSIGN_VARIABLE] = Same("AssignVariableOp");
  rules[HASHTABLE] = Same("HashTableV2", TableAttrs);
  rules[HASHTABLE_IMPORT] = Same("LookupTableImportV2");
  rules[HASHTABLE_FIND] = Single([](Translation& t) {
    return t.Emit("LookupTableFindV2", {t.In(0), t.In(1), t.ScalarIn(2)});
  });
  rules[HASHTABLE_SIZE] = Single(
      [](Translation& t) { return t.Reshape(t.Emit("LookupTableSizeV2", t.Inputs()), {1}); });
  rules[RANDOM_UNIFORM] =
      Same("RandomUniform", [](const Translation& t) { return Seeds(t, "dtype"); });
  rules[RANDOM_STANDARD_NORMAL] =
      Same("RandomStandardNormal", [](const Translation& t) { return Seeds(t, "dtype"); });
  rules[MULTINOMIAL] =
      Same("Multinomial", [](const Translation& t) { return Seeds(t, "output_dtype"); });
  rules[CUSTOM] = {Flex};
}

}  // namespace ab::tflite
