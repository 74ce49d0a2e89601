#include "compiler/lower.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "compiler/emitter.h"
#include "compiler/prune.h"
#include "graph/optimizers.h"

namespace ab {

// Only what survives pruning counts: a model may hold anything in the parts that it does not run.
Program Checked(Program program) {
  Prune(program);
  std::set<std::string> missing;
  std::vector<std::string> unfed;
  ForEachProgram(std::as_const(program), [&](const Program& each) {
    for (const Step& step : each.steps) {
      if (step.kind == Step::Kind::kMissing) missing.insert(step.instance->name);
      if (step.Is("Placeholder") || step.Is("PlaceholderV2")) {
        const Attrs& attrs = step.instance->attrs;
        unfed.push_back(fmt::format("'{}' ({}{})", step.instance->name, attrs.GetType("dtype"),
                                    attrs.GetShape("shape")));
      }
    }
  });
  if (!missing.empty()) throw MissingOps(missing);
  Require(unfed.empty(), "this run needs a value fed for each of these placeholders: {}",
          Join(unfed));
  return program;
}

namespace {

template <class F>
Program LowerCallable(const std::shared_ptr<FunctionLibrary>& functions,
                      std::span<const DType> input_types, const F& emit) {
  std::vector<std::string> calls;
  Emitter emitter(functions, calls);
  Operands inputs;
  for (const DType type : input_types) inputs.push_back(emitter.AddInput(type));
  return Checked(emitter.Finish(emit(emitter, inputs)));
}

}  // namespace

Program Lower(const Graph& graph, std::span<const Output> feeds, std::span<const Output> fetches,
              std::span<Node* const> targets) {
  std::vector<DType> types;
  for (const Output& feed : feeds) {
    graph.CheckOutput(feed);
    types.push_back(WithoutRef(feed.dtype()));
  }
  for (const Output& fetch : fetches) graph.CheckOutput(fetch);
  for (const Node* target : targets) graph.CheckNode(target);
  FunctionBody optimized;
  if (!Optimizers().empty()) {
    optimized = Optimized(graph, feeds, fetches, targets);
    feeds = optimized.arguments;
    fetches = optimized.results;
    targets = optimized.control_results;
  }
  return LowerCallable(graph.functions(), types, [&](Emitter& emitter, const Operands& inputs) {
    std::vector<std::pair<Output, Operand>> fed;
    fed.reserve(feeds.size());
    for (size_t i = 0; i < feeds.size(); ++i) fed.emplace_back(feeds[i], inputs[i]);
    return EmitGraph(emitter, fed, fetches, targets, kNoValue);
  });
}

Program LowerFunction(const std::shared_ptr<FunctionLibrary>& functions,
                      const FunctionName& function) {
  std::vector<std::string> calls;
  return Emitter(functions, calls).LowerNamed(function);
}

Program LowerOp(const std::shared_ptr<FunctionLibrary>& functions, const InstancePtr& instance) {
  return LowerCallable(functions, instance->input_types,
                       [&](Emitter& emitter, const Operands& inputs) {
                         return emitter.EmitOp(instance, inputs, kNoValue);
                       });
}

bool CallsFunctions(const OpDef& op) {
  if (op.expand != nullptr) return true;
  return !op.prepare && std::ranges::any_of(op.signature().attrs, [](const AttrSpec& attr) {
    return attr.kind == AttrKind::kFunction || attr.kind == AttrKind::kFunctionList;
  });
}

}  // namespace ab
