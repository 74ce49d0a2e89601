#include "graph/excerpt.h"

#include <algorithm>

#include "base/limits.h"
#include "graph/inference.h"

namespace ab {
namespace {

std::optional<FunctionName> CalleeOf(const Node& node) {
  if (node.function) return FunctionName{node.op_name, std::make_shared<const Attrs>(node.attrs())};
  if (!node.Is("PartitionedCall") && !node.Is("StatefulPartitionedCall")) return std::nullopt;
  return std::get<FunctionName>(*node.attrs().Find("f"));
}

void ListFunctionsOf(const NodeDef& node, std::vector<std::string>& names) {
  names.push_back(node.op);
  for (const auto& [name, value] : node.attrs) {
    if (const auto* one = std::get_if<FunctionName>(&value)) names.push_back(one->name);
    if (const auto* list = std::get_if<std::vector<FunctionName>>(&value)) {
      for (const FunctionName& each : *list) names.push_back(each.name);
    }
  }
}

}  // namespace

Excerpt::Excerpt(const Graph& graph, std::vector<Output> fed)
    : graph_(graph), fed_(std::move(fed)) {}

bool Excerpt::IsFed(Place place) const { return std::ranges::count(fed_, place.tensor) != 0; }

Excerpt::Place Excerpt::Resolved(Place place, bool opens) const {
  // Functions that call each other, or a cycle through calls, would never end.
  constexpr int kMostHops = 16 * kMaxFunctionDepth;
  for (int hops = 0; !IsFed(place); ++hops) {
    Require(hops < kMostHops, "calls are nested too deep at {}", place.node().Describe());
    Scope& scope = *place.scope;
    const std::vector<Output>& arguments = scope.body.arguments;
    if (const auto found = std::ranges::find(arguments, place.tensor); found != arguments.end()) {
      place = {scope.outer, scope.call->inputs.at(found - arguments.begin())};
      continue;
    }
    const Node& node = place.node();
    if (!scope.opened.contains(&node)) {
      const std::optional<FunctionName> callee = opens ? CalleeOf(node) : std::nullopt;
      if (!callee) break;
      scope.opened[&node] =
          std::make_unique<Scope>(Scope{scope.prefix + node.name() + "/", &scope, &node,
                                        MakeFunctionBody(graph_.functions(), *callee)});
    }
    Scope& inner = *scope.opened[&node];
    place = {&inner, inner.body.results.at(place.tensor.index)};
  }
  return place;
}

Excerpt::Place Excerpt::InputOf(Place place, int index) const {
  return Resolved({place.scope, place.node().inputs.at(index)}, false);
}

Excerpt::Place Excerpt::Open(Place place) const { return Resolved(place, true); }

bool Excerpt::DependsOnFeeds(Place place) const {
  std::set<const Node*> seen;
  for (std::vector<Place> unread = {Resolved(place, false)}; !unread.empty();) {
    const Place at = unread.back();
    unread.pop_back();
    if (IsFed(at)) return true;
    if (!seen.insert(at.tensor.node).second) continue;
    for (int i = 0; i < std::ssize(at.node().inputs); ++i) unread.push_back(InputOf(at, i));
  }
  return false;
}

std::string Excerpt::NameOf(Place place) const {
  const std::string node = place.scope->prefix + place.node().name();
  const bool is_replaced = IsFed(place) && !place.node().op_name.starts_with("Placeholder");
  return is_replaced ? fmt::format("{}/fed_{}:0", node, place.tensor.index)
                     : fmt::format("{}:{}", node, place.tensor.index);
}

NodeDef Excerpt::CopyOf(Place place, std::vector<Place>& needed) const {
  const Node& node = place.node();
  NodeDef def{std::string(SplitOutputName(NameOf(place)).first), node.op_name};
  if (IsFed(place) && !node.op_name.starts_with("Placeholder")) {
    const Fact fact = FactOf(place.tensor);
    return {def.name, "Placeholder", {}, {{"dtype", fact.dtype}, {"shape", fact.shape}}};
  }
  for (const auto& [name, value] : node.attrs()) {
    // It names nodes to share a device with, which may be left out.
    if (name != "_class") def.attrs.Set(name, value);
  }
  def.other_fields = node.other_fields;
  for (int i = 0; i < std::ssize(node.inputs); ++i)
    def.inputs.push_back(NameOf(needed.emplace_back(InputOf(place, i))));
  for (Node* before : node.control_inputs) {
    if (place.scope->opened.contains(before)) continue;
    const std::string name = NameOf(needed.emplace_back(Place{place.scope, {before, 0}}));
    def.inputs.push_back(fmt::format("^{}", SplitOutputName(name).first));
  }
  return def;
}

std::string Excerpt::Copy(Place place) {
  place = Resolved(place, false);
  for (std::vector<Place> needed = {place}; !needed.empty();) {
    const Place at = needed.back();
    needed.pop_back();
    if (copied_.emplace(SplitOutputName(NameOf(at)).first).second) Add(CopyOf(at, needed));
  }
  return NameOf(place);
}

GraphDef Excerpt::Finish() && {
  std::vector<std::string> names;
  for (const NodeDef& node : copy_.nodes) ListFunctionsOf(node, names);
  for (std::set<std::string> seen; !names.empty();) {
    const FunctionPtr function = graph_.functions()->Find(names.back());
    names.pop_back();
    if (!function || !seen.insert(function->name()).second) continue;
    copy_.functions.push_back({function->name(), function->bytes()});
    for (const NodeDef& node : function->Parse().nodes) ListFunctionsOf(node, names);
  }
  copy_.versions = graph_.versions();
  return std::move(copy_);
}

}  // namespace ab
