// tensorflow/c/c_api.h: graphs, and looking at their operations.
#include <algorithm>

#include "base/page_release.h"
#include "capi/graph/types.h"
#include "format/proto/messages.h"
#include "graph/import.h"
#include "graph/inference.h"

using namespace ab;
using namespace ab::capi;

namespace {

Shape ShapeOf(TF_Graph* graph, TF_Output output) {
  const LockedGraph locked(graph);
  locked->CheckOutput(Unwrap(output));
  return FactOf(Unwrap(output)).shape;
}

template <class T>
T ItemOr(const std::vector<T>& items, int index, T absent) {
  return index >= 0 && index < std::ssize(items) ? items[index] : absent;
}

// Writes as many as there is room for, and returns how many there are.
template <class T, class Wrapped>
int CopyOut(const std::vector<T>& items, Wrapped* out, int room) {
  const int count = static_cast<int>(items.size());
  for (int i = 0; i < std::min(count, room); ++i) out[i] = Wrap(items[i]);
  return count;
}

int ListLength(TF_Operation* oper, std::vector<Parameter> Signature::*side, const char* name,
               TF_Status* status) {
  const auto length = [&] {
    const Node& node = NotNull(Unwrap(oper), "the operation");
    if (node.signature() == nullptr) throw MissingOps({node.op_name});
    const std::vector<Parameter>& parameters = node.signature()->*side;
    const auto found = std::ranges::find(parameters, Text(name), &Parameter::name);
    Require(found != parameters.end(), "{} has no {} '{}'", node.Describe(),
            side == &Signature::inputs ? "input" : "output", Text(name));
    return CountOf(*found, node.attrs());
  };
  return Guard(status, length, -1);
}

}  // namespace

TF_Graph* TF_NewGraph() {
  return Guard(nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) {
  const ScopedPageRelease release;
  delete graph;
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  return Guard(nullptr, [&] { return Wrap(LockedGraph(graph)->Find(Text(name))); });
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  return Guard(nullptr, [&] {
    const LockedGraph locked(graph);
    return *position < locked->nodes().size() ? Wrap(locked->nodes()[(*position)++].get())
                                              : nullptr;
  });
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  Guard(status, [&] { Fill(graph_def, SerializeGraphDef(ToGraphDef(*LockedGraph(graph)))); });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  Guard(status, [&] { Fill(version_def, SerializeVersions(LockedGraph(graph)->versions())); });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* name, TF_Buffer* op_def, TF_Status* status) {
  Guard(status, [&] {
    const FunctionPtr function = LockedGraph(graph)->functions()->Find(Text(name));
    Fill(op_def, SerializeOpDef(function ? function->signature() : GetOp(Text(name)).signature()));
  });
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  return Guard(
      status, [&] { return ShapeOf(graph, output).rank(); }, -1);
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guard(status, [&] {
    const Shape shape = ShapeOf(graph, output);
    Require(num_dims == shape.rank(), "'{}' has rank {}, not {}", Unwrap(output).name(),
            shape.rank(), num_dims);
    std::ranges::copy(shape, Items(dims, std::max(num_dims, 0)).begin());
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  Guard(status, [&] {
    const LockedGraph locked(graph);
    locked->CheckOutput(Unwrap(output));
    RefineShape(Unwrap(output), ToShape(dims, num_dims));
  });
}

TF_Buffer* TF_GetHandleShapeAndType(TF_Graph* graph, TF_Output output) {
  return Guard(nullptr, [&]() -> TF_Buffer* {
    const LockedGraph locked(graph);
    locked->CheckOutput(Unwrap(output));
    const std::shared_ptr<const Contents> contents = FactOf(Unwrap(output)).contents;
    return contents ? NewBuffer(SerializeHandleData({contents->dtype, contents->shape})) : nullptr;
  });
}

void TF_SetHandleShapeAndType(TF_Graph* graph, TF_Output output, const void* proto, size_t length,
                              TF_Status* status) {
  Guard(status, [&] {
    const HandleData data = ParseHandleData(BytesOf(proto, length));
    const LockedGraph locked(graph);
    locked->CheckOutput(Unwrap(output));
    DeclareContents(Unwrap(output), {data.dtype, data.shape});
  });
}

unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result,
                                     TF_Status* status) {
  return Guard(status, [&] {
    NotNull(result, "`result`") = nullptr;
    const LockedGraph locked(graph);
    locked->CheckOutput(Unwrap(output));
    const std::optional<Tensor> value = EvaluateConstant(Unwrap(output));
    if (value) *result = Wrap(value->Clone());
    return value ? 1 : 0;
  });
}

const char* TF_OperationName(TF_Operation* oper) { return Unwrap(oper)->name().c_str(); }

const char* TF_OperationOpType(TF_Operation* oper) { return Unwrap(oper)->op_name.c_str(); }

const char* TF_OperationDevice(TF_Operation* oper) { return Unwrap(oper)->device.c_str(); }

int TF_OperationNumOutputs(TF_Operation* oper) { return Unwrap(oper)->num_outputs(); }

TF_DataType TF_OperationOutputType(TF_Output output) {
  return ToC(ItemOr(Unwrap(output.oper)->instance->output_types, output.index, DType::kInvalid));
}

int TF_OperationNumInputs(TF_Operation* oper) {
  return static_cast<int>(Unwrap(oper)->inputs.size());
}

TF_DataType TF_OperationInputType(TF_Input input) {
  const Node& node = *Unwrap(input.oper);
  const Output source = ItemOr(node.inputs, input.index, {});
  if (source.node == nullptr) return ToC(DType::kInvalid);
  return ToC(ItemOr(node.instance->input_types, input.index, source.dtype()));
}

TF_Output TF_OperationInput(TF_Input input) {
  return Wrap(ItemOr(Unwrap(input.oper)->inputs, input.index, {nullptr, -1}));
}

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status) {
  Guard(status, [&] {
    Fill(node_def, SerializeNodeDef(ToNodeDef(NotNull(Unwrap(oper), "the operation"))));
  });
}

int TF_OperationInputListLength(TF_Operation* oper, const char* name, TF_Status* status) {
  return ListLength(oper, &Signature::inputs, name, status);
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* name, TF_Status* status) {
  return ListLength(oper, &Signature::outputs, name, status);
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int room) {
  CopyOut(Unwrap(oper)->inputs, inputs, room);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room) {
  int count = 0;
  for (const Input& use : Unwrap(output.oper)->consumers) {
    if (use.node->inputs[use.index].index != output.index) continue;
    if (count < room) consumers[count] = Wrap(use);
    ++count;
  }
  return count;
}

int TF_OperationNumControlInputs(TF_Operation* oper) {
  return static_cast<int>(Unwrap(oper)->control_inputs.size());
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int room) {
  return CopyOut(Unwrap(oper)->control_inputs, inputs, room);
}

int TF_OperationNumControlOutputs(TF_Operation* oper) {
  return static_cast<int>(Unwrap(oper)->control_outputs.size());
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int room) {
  return CopyOut(Unwrap(oper)->control_outputs, outputs, room);
}
