#include "compiler/export.h"

#include <map>

#include "ops/list/containers.h"

namespace ab {
namespace {

class Exporter {
 public:
  // `name` begins those of the functions that it adds to `functions`.
  Exporter(const Program& program, std::string name, Graph& graph,
           std::vector<FunctionPtr>& functions)
      : program_(program),
        name_(std::move(name)),
        functions_(functions),
        graph_(graph),
        outputs_(program.values.size()) {}

  static FunctionName AsFunction(const Program& program, const std::string& name,
                                 std::vector<FunctionPtr>& functions) {
    Graph graph;
    std::vector<Output> inputs;
    Exporter exporter(program, name, graph, functions);
    for (const ValueId id : program.inputs)
      inputs.push_back({&exporter.Add("Placeholder", {}, {{"dtype", program.values[id].dtype}})});
    functions.push_back(std::make_shared<const Function>(ToFunction(graph, exporter.Run(inputs))));
    return {name};
  }

  FunctionOutline Run(std::span<const Output> inputs) {
    FunctionOutline outline{name_};
    for (size_t i = 0; i < inputs.size(); ++i)
      outline.inputs.push_back(outputs_[program_.inputs[i]] = inputs[i]);
    // A step that reads state stays between the writes around it.
    std::vector<Node*> since_write;
    std::vector<Node*> last_write;
    for (const Step& step : program_.steps) {
      const bool writes = HasSideEffects(step);
      const bool reads = step.kind != Step::Kind::kOp || step.instance->op->effect != Effect::kNone;
      Node& node = AddStep(step, writes ? since_write : reads ? last_write : std::vector<Node*>());
      if (writes) since_write = last_write = {&node};
      if (reads && !writes) since_write.push_back(&node);
    }
    for (const ValueId id : program_.outputs)
      outline.outputs.push_back({&Add("Identity", {OutputOf(id)})});
    outline.control_outputs.append(last_write);
    return outline;
  }

 private:
  Node& Add(std::string_view op, const std::vector<Output>& inputs, const Attrs& attrs = {},
            std::span<Node* const> after = {}) {
    std::string name = fmt::format("n{}", graph_.nodes().size());
    while (graph_.Find(name) != nullptr) name += '_';
    return graph_.AddNode({std::move(name), std::string(op), {}, attrs}, inputs, after);
  }

  Output OutputOf(ValueId id) {
    if (outputs_[id].node != nullptr) return outputs_[id];
    // Each read of a variable has become a constant of its own.
    const Tensor& value = program_.values[id].value;
    Output& constant = constants_[{value.address(), ToString(value)}];
    if (constant.node == nullptr) constant = Constant(value);
    return constant;
  }

  Output Constant(const Tensor& value) {
    if (value.dtype() == DType::kResource) {
      throw Unimplemented("the {} of this process cannot be used on another", Summarize(value));
    }
    if (value.dtype() != DType::kVariant)
      return {&Add("Const", {}, {{"value", value}, {"dtype", value.dtype()}})};
    const TensorList& list = value.object<TensorList>();
    const Shape& shape = list.element_shape;
    const auto number = [&](int64_t n) {
      return Constant(Tensor::Scalar(static_cast<int32_t>(n)));
    };
    const Output sizes = shape.has_rank()
                             ? Constant(Tensor::OfIntegers(DType::kInt32, {shape.rank()}, shape))
                             : number(-1);
    Output built{&Add("TensorListReserve", {sizes, number(std::ssize(list.items))},
                      {{"element_dtype", list.dtype}})};
    for (int64_t i = 0; i < std::ssize(list.items); ++i) {
      if (list.items[i])
        built = {&Add("TensorListSetItem", {built, number(i), Constant(list.items[i])})};
    }
    return built;
  }

  Attrs AttrsOfBodies(const Step& step) {
    std::vector<FunctionName> bodies;
    for (const Program& body : step.bodies) {
      bodies.push_back(AsFunction(
          body, fmt::format("{}_{}_{}", name_, graph_.nodes().size(), bodies.size()), functions_));
    }
    if (step.kind == Step::Kind::kWhile) return {{"cond", bodies[0]}, {"body", bodies[1]}};
    std::vector<DType> types;
    for (const ValueId id : step.outputs) types.push_back(program_.values[id].dtype);
    if (step.kind == Step::Kind::kCase) return {{"branches", bodies}, {"Tout", types}};
    return {{"then_branch", bodies[0]}, {"else_branch", bodies[1]}, {"Tout", types}};
  }

  Node& AddStep(const Step& step, std::span<Node* const> after) {
    if (step.guard != kNoValue || step.kind == Step::Kind::kFirstLive) {
      throw Unimplemented(
          "'{}' lies between TF1's Switch and Merge, and so cannot be sent to another process",
          step.instance->name);
    }
    if (step.kind == Step::Kind::kOp && step.instance->op->expand != nullptr) {
      throw Unimplemented("{} calls a function of a data set, and so cannot leave this process",
                          step.instance->Describe());
    }
    std::vector<Output> inputs;
    for (const ValueId id : step.inputs) inputs.push_back(OutputOf(id));
    Node& node = Add(OpNameOf(step), inputs,
                     step.bodies.empty() ? step.instance->attrs : AttrsOfBodies(step), after);
    for (int i = 0; i < std::ssize(step.outputs); ++i) outputs_[step.outputs[i]] = {&node, i};
    return node;
  }

  const Program& program_;
  const std::string name_;
  std::vector<FunctionPtr>& functions_;
  Graph& graph_;
  std::vector<Output> outputs_;
  std::map<std::pair<const void*, std::string>, Output> constants_;
};

}  // namespace

std::vector<FunctionPtr> ExportProgram(const Program& program, const std::string& name) {
  std::vector<FunctionPtr> functions;
  Exporter::AsFunction(program, name, functions);
  return functions;
}

FunctionOutline ExportProgram(const Program& program, Graph& graph,
                              std::span<const Output> inputs) {
  std::vector<FunctionPtr> functions;
  FunctionOutline outline = Exporter(program, "body", graph, functions).Run(inputs);
  for (const FunctionPtr& function : functions) graph.functions()->Add(function);
  return outline;
}

}  // namespace ab
