// tensorflow/c/c_api.h: gradients.
#include "autodiff/graph_gradients.h"

#include <algorithm>

#include "capi/graph/types.h"
#include "compiler/lower.h"

using namespace ab;
using namespace ab::capi;

namespace {

bool IsPrefixTaken(const Graph& graph, const std::string& prefix) {
  return std::ranges::any_of(graph.nodes(), [&](const auto& node) {
    return node->name() == prefix || node->name().starts_with(prefix + "/");
  });
}

std::string GradientPrefix(const Graph& graph, const char* asked) {
  if (asked != nullptr) {
    Require(!IsPrefixTaken(graph, asked),
            "the graph has nodes under '{}' already. Choose another prefix.", asked);
    return asked;
  }
  std::string prefix = "gradients";
  for (int i = 1; IsPrefixTaken(graph, prefix); ++i) prefix = fmt::format("gradients_{}", i);
  return prefix;
}

}  // namespace

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy) {
  Guard(status, [&] {
    const std::span<TF_Output> results = Items(dy, nx);
    const LockedGraph locked(graph);
    const size_t old_size = locked->nodes().size();
    try {
      const std::vector<Output> gradients =
          autodiff::AddGradients(*locked, GradientPrefix(*locked, prefix), UnwrapAll(y, ny),
                                 UnwrapAll(x, nx), UnwrapAll(dx, dx == nullptr ? 0 : ny));
      // An op without a gradient inside a function is reported now, and not by the first run.
      for (const auto& node : std::span(locked->nodes()).subspan(old_size)) {
        if (node->Is("SymbolicGradient")) LowerOp(locked->functions(), node->instance);
      }
      std::ranges::transform(gradients, results.begin(),
                             [](Output output) { return Wrap(output); });
    } catch (...) {
      locked->Truncate(old_size);
      throw;
    }
  });
}

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}
