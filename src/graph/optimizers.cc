#include "graph/optimizers.h"

#include <algorithm>
#include <set>

#include "base/fork.h"
#include "graph/import.h"
#include "graph/order.h"

namespace ab {
namespace {

struct OptimizerRegistry {
  Mutex mutex;
  std::vector<std::shared_ptr<const GraphOptimizer>> all;
};

OptimizerRegistry& Registered() {
  static auto& registry = *new OptimizerRegistry;
  return registry;
}

// A request by names, which outlast a rewrite.
struct NamedRequest {
  std::vector<std::pair<std::string, DType>> feeds;
  std::vector<std::pair<std::string, DType>> fetches;
  std::vector<std::string> targets;
};

FunctionBody Rebuilt(GraphDef def, const NamedRequest& request,
                     const std::shared_ptr<FunctionLibrary>& functions) {
  // Each function is shown to the optimizer on its own, when it is called.
  std::erase_if(def.functions,
                [&](const SerializedFunction& f) { return functions->Find(f.name); });
  def.gradients.clear();
  FunctionBody body{std::make_unique<Graph>(functions)};
  Import(std::move(def), *body.graph);
  const auto find = [&](const std::pair<std::string, DType>& wanted) {
    const Output output = body.graph->GetOutput(wanted.first);
    Require(output.node->signature() == nullptr || output.dtype() == wanted.second,
            "'{}' was {}, but has become {}", wanted.first, wanted.second, output.dtype());
    return output;
  };
  for (const auto& feed : request.feeds) body.arguments.push_back(find(feed));
  for (const auto& fetch : request.fetches) body.results.push_back(find(fetch));
  for (const std::string& target : request.targets) {
    Require(body.graph->Find(target) != nullptr, "the node '{}' is gone", target);
    body.control_results.push_back(body.graph->Find(target));
  }
  return body;
}

void RequireNoNewMissingOps(const Graph& graph, const GraphDef& before) {
  for (const auto& node : graph.nodes()) {
    Require(node->signature() != nullptr ||
                std::ranges::count(before.nodes, node->op_name, &NodeDef::op) != 0,
            "the node '{}' has the op '{}', which is not registered", node->name(), node->op_name);
  }
}

}  // namespace

void RegisterOptimizer(GraphOptimizer optimizer) {
  const std::lock_guard lock(Registered().mutex);
  Registered().all.push_back(std::make_shared<const GraphOptimizer>(std::move(optimizer)));
}

std::vector<std::shared_ptr<const GraphOptimizer>> Optimizers() {
  const std::lock_guard lock(Registered().mutex);
  return Registered().all;
}

FunctionBody Optimized(const Graph& graph, std::span<const Output> feeds,
                       std::span<const Output> fetches, std::span<Node* const> targets) {
  NamedRequest request;
  OptimizerItem item{ToGraphDef(graph)};
  std::vector<Node*> roots(targets.begin(), targets.end());
  for (const Node* target : targets) request.targets.push_back(target->name());
  for (const Output& fetch : fetches) {
    request.fetches.emplace_back(fetch.name(), fetch.dtype());
    roots.push_back(fetch.node);
  }
  for (const Node* root : roots) item.fetches.push_back(root->name());
  for (const Output& feed : feeds) {
    request.feeds.emplace_back(feed.name(), feed.dtype());
    item.feeds.push_back(feed.node->name());
    roots.push_back(feed.node);
  }
  std::set<std::string> preserved;
  for (const Node* root : roots) preserved.insert(root->name());
  item.preserved.assign(preserved.begin(), preserved.end());

  const auto all_inputs = [](const Node& node, std::vector<Node*>& before) {
    for (const Output& input : node.inputs) before.push_back(input.node);
    before.insert(before.end(), node.control_inputs.begin(), node.control_inputs.end());
  };
  std::set<std::string_view> needed;
  for (const Node* node : Reachable(roots, all_inputs)) needed.insert(node->name());
  std::erase_if(item.graph.nodes, [&](const NodeDef& node) { return !needed.contains(node.name); });

  FunctionBody body = Rebuilt(item.graph, request, graph.functions());
  for (const auto& optimizer : Optimizers()) {
    try {
      body = Rebuilt(optimizer->run(item), request, graph.functions());
      RequireNoNewMissingOps(*body.graph, item.graph);
      item.graph = ToGraphDef(*body.graph);
    } catch (const Error& error) {
      const std::lock_guard lock(Registered().mutex);
      std::erase(Registered().all, optimizer);
      throw error.Within(fmt::format(
          "the graph optimizer of '{}' failed and will not be used again", optimizer->name));
    }
  }
  return body;
}

}  // namespace ab
