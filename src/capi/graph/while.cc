// tensorflow/c/c_api.h: building a loop.
#include <algorithm>

#include "capi/graph/types.h"
#include "graph/loop.h"

using namespace ab;
using namespace ab::capi;

namespace {

// What a TF_WhileParams points into. It is the condition's graph, so the params lead back to it.
struct OpenLoop : TF_Graph {
  std::shared_ptr<Graph> parent;
  SmallVector<Output, 4> initial;
  TF_Graph body;
  std::vector<TF_Output> condition_inputs;
  std::vector<TF_Output> body_inputs;
  std::vector<TF_Output> body_outputs;
};

std::unique_ptr<OpenLoop> Take(const TF_WhileParams* params) {
  return std::unique_ptr<OpenLoop>(params == nullptr ? nullptr
                                                     : static_cast<OpenLoop*>(params->cond_graph));
}

// Starts a part with a placeholder for each variable. It can call the functions of the parent.
std::vector<TF_Output> StartPart(const OpenLoop& loop, std::string_view name, TF_Graph& part) {
  part.graph = std::make_shared<Graph>(loop.parent->functions());
  std::vector<TF_Output> inputs;
  for (const Output& variable : loop.initial) {
    NodeDef def{fmt::format("{}_input{}", name, inputs.size()), "Placeholder"};
    def.attrs.Set("dtype", WithoutRef(variable.dtype()));
    inputs.push_back({Wrap(&part.graph->AddNode(std::move(def), {})), 0});
  }
  return inputs;
}

}  // namespace

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int count, TF_Status* status) {
  OpenLoop* loop = Guard(status, [&] {
    Require(count > 0, "a loop needs at least one variable");
    const LockedGraph locked(graph);
    auto open = std::make_unique<OpenLoop>();
    open->parent = graph->graph;
    open->initial = UnwrapAll(inputs, count);
    for (const Output& input : open->initial) locked->CheckOutput(input);
    open->condition_inputs = StartPart(*open, "cond", *open);
    open->body_inputs = StartPart(*open, "body", open->body);
    open->body_outputs.assign(count, {nullptr, -1});
    return open.release();
  });
  if (loop == nullptr)
    return {0, nullptr, nullptr, {nullptr, 0}, nullptr, nullptr, nullptr, nullptr};
  return {count,
          loop,
          loop->condition_inputs.data(),
          {nullptr, -1},
          &loop->body,
          loop->body_inputs.data(),
          loop->body_outputs.data(),
          nullptr};
}

void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs) {
  const std::unique_ptr<OpenLoop> loop = Take(params);
  Guard(status, [&] {
    Require(loop != nullptr, "the parameters must come from a successful TF_NewWhile");
    Require(params->name != nullptr, "the loop's `name` is not set");
    Require(params->cond_output.oper != nullptr, "the loop's `cond_output` is not set");
    const int count = params->ninputs;
    for (int i = 0; i < count; ++i) {
      Require(loop->body_outputs[i].oper != nullptr, "the loop's `body_outputs[{}]` is not set", i);
    }
    const std::span<TF_Output> room = Items(outputs, count);
    const std::lock_guard lock(loop->parent->mutex());
    const std::vector<Output> exits =
        AddLoop(*loop->parent, params->name, loop->initial,
                {loop->graph.get(), UnwrapAll(params->cond_inputs, count),
                 UnwrapAll(&params->cond_output, 1)},
                {loop->body.graph.get(), UnwrapAll(params->body_inputs, count),
                 UnwrapAll(params->body_outputs, count)});
    std::ranges::transform(exits, room.begin(), [](Output exit) { return Wrap(exit); });
  });
}

void TF_AbortWhile(const TF_WhileParams* params) { Take(params); }
