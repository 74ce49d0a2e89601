// tensorflow/c/c_api.h: changing an operation.
#include "graph/edit.h"
#include "capi/graph/types.h"
#include "format/proto/messages.h"

using namespace ab;
using namespace ab::capi;

namespace {

// Calls `change(Graph&, Node&)` with the graph locked.
template <class F>
void Edit(TF_Graph* graph, TF_Operation* oper, TF_Status* status, const F& change) {
  Guard(status, [&] {
    const LockedGraph locked(graph);
    locked->CheckNode(Unwrap(oper));
    change(*locked, *Unwrap(oper));
  });
}

}  // namespace

void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input input, TF_Status* status) {
  Guard(status, [&] {
    ReplaceInput(*LockedGraph(graph), {Unwrap(input.oper), input.index}, Unwrap(source));
  });
}

void TF_AddWhileInputHack(TF_Graph* graph, TF_Output source, TF_Operation* loop,
                          TF_Status* status) {
  Guard(status, [&] { AddLoopInput(*LockedGraph(graph), Unwrap(loop), Unwrap(source)); });
}

void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* oper, TF_Operation* input) {
  Guard(nullptr, [&] { AddControlInput(*LockedGraph(graph), Unwrap(oper), Unwrap(input)); });
}

void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* oper) {
  Guard(nullptr, [&] { RemoveControlInputs(*LockedGraph(graph), Unwrap(oper)); });
}

void TF_SetAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Buffer* value,
                TF_Status* status) {
  Edit(graph, oper, status, [&](Graph& locked, Node& node) {
    Attrs attrs = node.attrs();
    attrs.Set(Text(name), ParseAttrValue(BytesOf(value)));
    ReplaceAttrs(locked, node, std::move(attrs));
  });
}

void TF_ClearAttr(TF_Graph* graph, TF_Operation* oper, const char* name, TF_Status* status) {
  Edit(graph, oper, status, [&](Graph& locked, Node& node) {
    Attrs attrs = node.attrs();
    attrs.Erase(Text(name));
    ReplaceAttrs(locked, node, std::move(attrs));
  });
}

void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* oper, const char* device) {
  Edit(graph, oper, nullptr, [&](Graph& /*locked*/, Node& node) { node.device = Text(device); });
}

void TF_SetFullType(TF_Graph* graph, TF_Operation* oper, const TF_Buffer* full_type_def) {
  Edit(graph, oper, nullptr, [&](Graph& /*locked*/, Node& node) {
    SetFullType(node.other_fields, BytesOf(full_type_def));
  });
}

void TF_SetRequireShapeInferenceFns(TF_Graph* /*graph*/, bool /*require*/) {}
