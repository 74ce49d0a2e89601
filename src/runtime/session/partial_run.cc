#include "runtime/session/partial_run.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/lower.h"
#include "graph/order.h"

namespace ab {
namespace {

bool HasEffect(const Node& node) {
  const OpDef* op = node.instance->op;
  if (op != nullptr && op->effect != Effect::kNone) return true;
  return node.signature() == nullptr || node.signature()->is_stateful;
}

// The input whose reference the node passes on, as Assign does; or null.
const Output* ReferenceInput(const Node& node) {
  const auto found = std::ranges::find_if(node.instance->input_types, IsRef);
  return found == node.instance->input_types.end()
             ? nullptr
             : &node.inputs[found - node.instance->input_types.begin()];
}

}  // namespace

// What one step runs. The program's outputs are the step's fetches and then `kept`.
struct PartialRun::Stage {
  std::vector<Node*> nodes;
  std::vector<Tensor> inputs{};
  std::vector<Key> kept{};
  Program program{};
};

PartialRun::PartialRun(Session& session, const Session::Request& whole)
    : session_(session), targets_(whole.targets.begin(), whole.targets.end()) {
  session.Lower(whole);  // Finds now what is wrong with the request.
  for (const Output& feed : whole.feeds) unfed_.insert(KeyOf(feed));
  for (const Output& fetch : whole.fetches) unfetched_.insert(KeyOf(fetch));
  read_ = unfetched_;

  const std::lock_guard lock(session.graph()->mutex());
  Values feeds;
  for (const Key& feed : unfed_) feeds[feed];
  std::vector<Node*> forks;
  for (Node* node : NodesFor(whole, feeds)) {
    for (const Output& input : node->inputs) read_.insert(KeyOf(input));
    if (node->Is("Switch") || node->Is("Enter")) forks.push_back(node);
  }
  const auto successors = [](const Node& node, std::vector<Node*>& after) {
    for (const Input& use : node.consumers) after.push_back(use.node);
    after.insert(after.end(), node.control_outputs.begin(), node.control_outputs.end());
  };
  for (const Node* node : Reachable(forks, successors)) conditional_.insert(node);
}

void PartialRun::Step(const Session::Request& request, std::span<const Tensor> inputs,
                      std::span<Tensor> outputs) {
  // These are copies, so that a step that is refused leaves the run as it was.
  std::set<Key> unfed = unfed_;
  std::set<Key> unfetched = unfetched_;
  Values values = values_;
  std::vector<Node*> targets(request.targets.begin(), request.targets.end());

  std::unique_lock lock(session_.graph()->mutex());
  const auto use_up = [&](std::set<Key>& left, Output tensor, std::string_view verb) {
    session_.graph()->CheckOutput(tensor);
    Require(left.erase(KeyOf(tensor)) != 0,
            "'{}' cannot be {}: it has been already, or the partial run was set up without it",
            tensor.name(), verb);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Output feed = request.feeds[i];
    use_up(unfed, feed, "fed");
    Require(inputs[i].dtype() == WithoutRef(feed.dtype()), "'{}' must be fed {}, but was fed {}",
            feed.name(), WithoutRef(feed.dtype()), inputs[i].dtype());
    values[KeyOf(feed)] =
        inputs[i].Clone();  // The caller may reuse its memory before the next step.
  }
  for (const Output& fetch : request.fetches) use_up(unfetched, fetch, "fetched");
  for (const Node* target : targets) session_.graph()->CheckNode(target);
  if (unfed.empty() && unfetched.empty())
    targets.insert(targets.end(), targets_.begin(), targets_.end());
  Stage stage = MakeStage({{}, request.fetches, targets}, values);
  lock.unlock();

  std::vector<Tensor> results(outputs.size() + stage.kept.size());
  session_.RunOnce(std::move(stage.program), stage.inputs, results);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = results[i];
    if (!IsRef(request.fetches[i].dtype())) values[KeyOf(request.fetches[i])] = results[i];
  }
  for (size_t i = 0; i < stage.kept.size(); ++i)
    values[stage.kept[i]] = results[outputs.size() + i];
  has_run_.insert(stage.nodes.begin(), stage.nodes.end());
  unfed_ = std::move(unfed);
  unfetched_ = std::move(unfetched);
  values_ = std::move(values);
}

// A reference from a node that has run is taken from the variable itself.
Output PartialRun::Resolve(Output output) const {
  while (IsRef(output.dtype()) && has_run_.contains(output.node) &&
         !conditional_.contains(output.node)) {
    const Output* source = ReferenceInput(*output.node);
    if (source == nullptr) break;
    output = *source;
  }
  return output;
}

std::vector<Node*> PartialRun::NodesFor(const Session::Request& request,
                                        const Values& values) const {
  const auto add_producer = [&](Output output, std::vector<Node*>& list) {
    output = Resolve(output);
    if (values.contains(KeyOf(output))) return;
    Require(!unfed_.contains(KeyOf(output)), "this step needs '{}', which has not been fed yet",
            output.name());
    list.push_back(output.node);
  };
  const auto add_node = [&](Node* node, std::vector<Node*>& list) {
    if (node->op_name.starts_with("Placeholder") &&
        (values.contains({node, 0}) || unfed_.contains({node, 0}))) {
      add_producer({node, 0}, list);
    } else if (!has_run_.contains(node) || conditional_.contains(node)) {
      list.push_back(node);
    }
  };
  std::vector<Node*> roots;
  for (const Output& fetch : request.fetches) add_producer(fetch, roots);
  for (Node* target : request.targets) {
    if (!has_run_.contains(target)) add_node(target, roots);
  }
  return Reachable(roots, [&](const Node& node, std::vector<Node*>& before) {
    for (const Output& input : node.inputs) add_producer(input, before);
    for (Node* input : node.control_inputs) add_node(input, before);
  });
}

// Copies the step's nodes into a graph of their own, without the edges from nodes that have run.
PartialRun::Stage PartialRun::MakeStage(const Session::Request& request,
                                        const Values& values) const {
  Stage stage{NodesFor(request, values)};
  Graph graph(session_.graph()->functions());
  std::unordered_map<const Node*, Node*> copies;
  for (const Node* node : stage.nodes) {
    if (has_run_.contains(node) && conditional_.contains(node) && HasEffect(*node)) {
      throw Unimplemented(
          "{} has an effect and follows a Switch or an Enter, so only one step of a partial run "
          "can use it. Fetch all that needs it at once.",
          node->Describe());
    }
    copies[node] = &graph.AddUnconnectedNode({node->name(), node->op_name, {}, node->attrs()});
  }

  std::vector<Output> feeds;
  std::map<Key, Output> placeholders;
  const auto copy_of = [&](Output output) -> Output {
    output = Resolve(output);
    const auto value = values.find(KeyOf(output));
    if (value == values.end()) return {copies.at(output.node), output.index};
    const auto [placeholder, is_new] = placeholders.try_emplace(value->first);
    if (is_new) {
      NodeDef def{fmt::format("{}>{}", output.node->name(), output.index), "Placeholder"};
      def.attrs.Set("dtype", value->second.dtype());
      placeholder->second =
          feeds.emplace_back(Output{&graph.AddUnconnectedNode(std::move(def)), 0});
      stage.inputs.push_back(value->second);
    }
    return placeholder->second;
  };

  std::vector<Output> fetches;
  std::vector<Node*> targets;
  for (const Output& fetch : request.fetches) fetches.push_back(copy_of(fetch));
  for (const Node* target : request.targets) {
    if (copies.contains(target)) targets.push_back(copies.at(target));
  }
  for (Node* node : stage.nodes) {
    Node& copy = *copies.at(node);
    for (const Output& input : node->inputs) Graph::Connect(copy_of(input), copy);
    for (const Node* input : node->control_inputs) {
      if (copies.contains(input)) Graph::ConnectControl(*copies.at(input), copy);
    }
    for (int i = 0; i < node->num_outputs() && !conditional_.contains(node); ++i) {
      const Key key{node, i};
      if (!read_.contains(key) || values.contains(key) || unfed_.contains(key) ||
          IsRef(Output{node, i}.dtype()))
        continue;
      stage.kept.push_back(key);
      fetches.push_back({&copy, i});
    }
  }
  stage.program = Lower(graph, feeds, fetches, targets);
  return stage;
}

}  // namespace ab
