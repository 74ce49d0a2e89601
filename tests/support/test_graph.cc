#include "support/test_graph.h"

#include <algorithm>
#include <mutex>

namespace ab {
namespace {

std::string OpsOf(const Program& program) {
  std::string text;
  for (const Step& step : program.steps) {
    if (!step.views.empty()) continue;
    text += (text.empty() ? "" : " ") + std::string(OpNameOf(step));
    for (const Program& body : step.bodies) {
      text += (&body == step.bodies.data() ? "(" : "; ") + OpsOf(body);
    }
    if (!step.bodies.empty()) text += ')';
  }
  return text;
}

std::string NameInFunction(Output tensor) {
  if (tensor.node->Is("Placeholder")) return tensor.node->name();
  for (const Parameter& output : tensor.node->signature()->outputs) {
    const int count = CountOf(output, tensor.node->attrs());
    if (tensor.index < count) {
      return fmt::format("{}:{}:{}", tensor.node->name(), output.name, tensor.index);
    }
    tensor.index -= count;
  }
  return "";
}

struct Traced {
  FunctionName name;
  std::vector<DType> types{};  // Of its results.
};

Traced Trace(const Terms& inputs, const Body& body) {
  const auto& functions = inputs.front().graph->graph().functions();
  TestGraph inside(functions);
  FunctionDef def;
  Terms arguments;
  for (const Term& input : inputs) {
    arguments.push_back(inside.Input(input.output().dtype()));
    def.signature.inputs.push_back({arguments.back().node->name(), input.output().dtype()});
  }
  const Terms results = body(arguments);
  def.signature.name = fmt::format("function{}", functions->All().size());
  Traced traced{{def.signature.name}};
  for (const Term& result : results) {
    const std::string name = fmt::format("result{}", traced.types.size());
    def.signature.outputs.push_back({name, traced.types.emplace_back(result.output().dtype())});
    def.returns[name] = NameInFunction(result.output());
  }
  for (const auto& node : inside.graph().nodes()) {
    if (node->Is("Placeholder")) continue;
    NodeDef& copy = def.nodes.emplace_back(NodeDef{node->name(), node->op_name, {}, node->attrs()});
    for (const Output& input : node->inputs) copy.inputs.push_back(NameInFunction(input));
    for (const Node* input : node->control_inputs) copy.inputs.push_back("^" + input->name());
  }
  functions->Add(std::make_shared<const Function>(def));
  return traced;
}

Terms ApplyToAll(const std::string& op, std::vector<Argument> first, const Terms& inputs,
                 Attrs attrs) {
  first.insert(first.end(), inputs.begin(), inputs.end());
  const Term node = Apply(op, first, std::move(attrs));
  Terms outputs;
  for (int i = 0; i < node.node->num_outputs(); ++i) outputs.push_back(node[i]);
  return outputs;
}

}  // namespace

Tensor Int32s(const std::vector<int32_t>& values) { return Tensor::Vector(values); }

Term Apply(const std::string& op, const std::vector<Argument>& inputs, Attrs attrs,
           const Terms& after) {
  const auto in_graph = std::ranges::find_if(inputs, [](const Argument& a) { return !a.value; });
  return in_graph->term.graph->Add(op, inputs, std::move(attrs), after);
}

Term operator+(const Argument& a, const Argument& b) { return Apply("AddV2", {a, b}); }
Term operator-(const Argument& a, const Argument& b) { return Apply("Sub", {a, b}); }
Term operator*(const Argument& a, const Argument& b) { return Apply("Mul", {a, b}); }
Term operator/(const Argument& a, const Argument& b) { return Apply("RealDiv", {a, b}); }

FunctionName FunctionOf(const Terms& inputs, const Body& body) { return Trace(inputs, body).name; }

Terms CallOf(const Terms& inputs, const Body& body) {
  const Traced f = Trace(inputs, body);
  return ApplyToAll("StatefulPartitionedCall", {}, inputs, {{"f", f.name}, {"Tout", f.types}});
}

Terms If(Term condition, const Terms& inputs, const Body& then, const Body& otherwise) {
  const Traced first = Trace(inputs, then);
  return ApplyToAll("If", {condition}, inputs,
                    {{"then_branch", first.name},
                     {"else_branch", Trace(inputs, otherwise).name},
                     {"Tout", first.types}});
}

Terms Case(Term index, const Terms& inputs, const std::vector<Body>& branches) {
  std::vector<FunctionName> names;
  Traced last;
  for (const Body& branch : branches) {
    last = Trace(inputs, branch);
    names.push_back(last.name);
  }
  return ApplyToAll("Case", {index}, inputs, {{"branches", names}, {"Tout", last.types}});
}

Terms While(const Terms& inputs, const Body& condition, const Body& body) {
  return ApplyToAll("While", {}, inputs,
                    {{"cond", Trace(inputs, condition).name}, {"body", Trace(inputs, body).name}});
}

Term SwitchAndMerge(Term condition, const Terms& inputs, const Body& then, const Body& otherwise) {
  Terms if_false;
  Terms if_true;
  for (const Term& input : inputs) {
    if_false.push_back(Apply("Switch", {input, condition}));
    if_true.push_back(if_false.back()[1]);
  }
  return Apply("Merge", {otherwise(if_false)[0], then(if_true)[0]});
}

Terms LoopInFrame(const Terms& variables, const Terms& constants, const Body& condition,
                  const Body& body) {
  Graph& graph = variables.front().graph->graph();
  const auto enter = [](Term term, bool is_constant) {
    return Apply("Enter", {term}, {{"frame_name", "loop"}, {"is_constant", is_constant}});
  };
  Terms merged;
  for (const Term& variable : variables) {
    const Attrs attrs = {{"T", variable.output().dtype()}, {"N", int64_t{2}}};
    const Term entered = enter(variable, false);
    Node& merge = graph.AddUnconnectedNode({entered.node->name() + "/merge", "Merge", {}, attrs});
    Graph::Connect(entered.output(), merge);
    merged.push_back({variable.graph, &merge});
  }
  for (const Term& constant : constants) merged.push_back(enter(constant, true));
  const Term goes_on = Apply("LoopCond", {condition(merged)[0]});
  Terms inside = merged;
  Terms exits;
  for (size_t i = 0; i < variables.size(); ++i) {
    inside[i] = Apply("Switch", {merged[i], goes_on})[1];
    exits.push_back(Apply("Exit", {inside[i][0]}));
  }
  const Terms next = body(inside);
  for (size_t i = 0; i < variables.size(); ++i) {
    Graph::Connect(Apply("NextIteration", {next[i]}).output(), *merged[i].node);
  }
  return exits;
}

TestGraph::TestGraph(std::shared_ptr<FunctionLibrary> functions)
    : graph_(std::make_shared<Graph>(std::move(functions))),
      session_(graph_, {}, {.observe = [this](std::string_view stage, const Program& program) {
                 static std::mutex mutex;  // Threads may compile at once.
                 const std::lock_guard lock(mutex);
                 ++stages_[std::string(stage)];
                 ops_ = OpsOf(program);
               }}) {}

Term TestGraph::Input(DType dtype) {
  const Term input = Add("Placeholder", {}, {{"dtype", dtype}});
  feeds_.push_back(input.output());
  return input;
}

Term TestGraph::Constant(const Argument& value) {
  if (!value.value) return value.term;
  return Add("Const", {}, {{"value", value.value}, {"dtype", value.value.dtype()}});
}

Term TestGraph::Variable(DType dtype) {
  return Add("VarHandleOp", {}, {{"dtype", dtype}, {"shape", Shape::UnknownRank()}});
}

Term TestGraph::Add(const std::string& op, const std::vector<Argument>& inputs, Attrs attrs,
                    const Terms& after) {
  std::vector<Output> tensors;
  for (const Argument& input : inputs) tensors.push_back(Constant(input).output());
  std::vector<Node*> controls;
  for (const Term& term : after) controls.push_back(term.node);
  return {this, &graph_->AddNode({NewName(), op, {}, std::move(attrs)}, tensors, controls)};
}

Term TestGraph::AddMissing(const std::string& op, Term input) {
  Node& missing = graph_->AddUnconnectedNode({NewName(), op});
  Graph::Connect(input.output(), missing);
  Node& typed = graph_->AddUnconnectedNode({NewName(), "Identity", {}, {{"T", DType::kFloat}}});
  Graph::Connect({&missing, 0}, typed);
  return {this, &typed};
}

std::vector<Tensor> TestGraph::Run(const Terms& fetches, const std::vector<Tensor>& inputs,
                                   const RunOptions& options) {
  return RunIn(session_, fetches, inputs, options);
}

Tensor TestGraph::Fetch(Term fetch, const std::vector<Tensor>& inputs) {
  return Run({fetch}, inputs).front();
}

void TestGraph::Do(Term target) { session_.Run({.targets = {&target.node, 1}}, {}, {}); }

std::string TestGraph::Compare(const Terms& fetches, const std::vector<Tensor>& inputs) {
  Session plain(graph_, {}, {.fold = false, .fuse = false, .arena = false});
  const std::vector<Tensor> want = RunIn(plain, fetches, inputs, {});
  // The second run finds the memory as the first left it.
  for (int run = 0; run < 2; ++run) {
    const std::vector<Tensor> got = Run(fetches, inputs);
    for (size_t i = 0; i < got.size(); ++i) {
      EXPECT_TRUE(Close(got[i], want[i], 1e-4)) << "output " << i << " of " << ops_;
    }
  }
  return ops_;
}

std::vector<Tensor> TestGraph::RunIn(Session& session, const Terms& fetches,
                                     const std::vector<Tensor>& inputs,
                                     const RunOptions& options) const {
  std::vector<Output> tensors;
  std::vector<Node*> targets;
  for (const Term& fetch : fetches) {
    if (fetch.node->num_outputs() == 0) {
      targets.push_back(fetch.node);
    } else {
      tensors.push_back(fetch.output());
    }
  }
  std::vector<Tensor> outputs(tensors.size());
  session.Run({std::span(feeds_).first(inputs.size()), tensors, targets}, inputs, outputs, options);
  return outputs;
}

std::string TestGraph::NewName() const { return fmt::format("node{}", graph_->nodes().size()); }

}  // namespace ab
