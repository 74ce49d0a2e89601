// What the opaque types of tensorflow/c/c_api.h are.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/fork.h"
#include "capi/common/values.h"
#include "format/proto/config.h"
#include "graph/graph.h"
#include "runtime/session/device_name.h"
#include "tensorflow/c/c_api.h"

struct TF_Graph {
  std::shared_ptr<ab::Graph> graph = std::make_shared<ab::Graph>();
};

struct TF_Function {
  ab::FunctionPtr function;
};

struct TF_SessionOptions {
  ab::Config config;
  std::string target;
};

struct TF_DeviceList {
  std::vector<const ab::DeviceName*> devices;
};

namespace ab::capi {

// A TF_Operation is a Node.
inline Node* Unwrap(const TF_Operation* oper) {
  return reinterpret_cast<Node*>(const_cast<TF_Operation*>(oper));
}
inline TF_Operation* Wrap(Node* node) { return reinterpret_cast<TF_Operation*>(node); }
inline Output Unwrap(TF_Output output) { return {Unwrap(output.oper), output.index}; }
inline TF_Output Wrap(Output output) { return {Wrap(output.node), output.index}; }
inline TF_Input Wrap(Input input) { return {Wrap(input.node), input.index}; }

inline SmallVector<Output, 4> UnwrapAll(const TF_Output* outputs, int count) {
  SmallVector<Output, 4> all;
  for (const TF_Output& output : Items(outputs, count)) all.push_back(Unwrap(output));
  return all;
}

inline SmallVector<Node*, 4> UnwrapAll(const TF_Operation* const* opers, int count) {
  SmallVector<Node*, 4> all;
  for (const TF_Operation* oper : Items(opers, count)) all.push_back(Unwrap(oper));
  return all;
}

// The graph, locked for the scope.
class LockedGraph {
 public:
  explicit LockedGraph(const TF_Graph* graph)
      : graph_(*NotNull(graph, "the graph").graph), lock_(graph_.mutex()) {}

  Graph& operator*() const { return graph_; }
  Graph* operator->() const { return &graph_; }

 private:
  Graph& graph_;
  std::lock_guard<Mutex> lock_;
};

}  // namespace ab::capi
