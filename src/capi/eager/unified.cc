// tensorflow/c/eager/c_api_unified_experimental.h
#include "base/limits.h"
#include "capi/eager/types.h"
#include "graph/to_function.h"
#include "runtime/eager/recorder.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"

using namespace ab;
using namespace ab::capi;

// It is eager or it traces.
struct TF_ExecutionContext {
  std::unique_ptr<TFE_Context> eager{};
  std::shared_ptr<Graph> graph{};
  FunctionOutline outline{};
};

struct TF_AbstractTensor {
  HandlePtr handle{};
  std::shared_ptr<Graph> graph{};
  Output traced{};
};

struct TF_AbstractOp {
  TF_ExecutionContext& context;
  NodeDef def{};
};

struct TF_AbstractFunction {
  std::vector<FunctionPtr> functions;  // It, and those that it calls.
};

struct TF_OutputList {
  std::vector<TF_AbstractTensor*> tensors;
};

namespace {

Graph& TracedGraph(const TF_ExecutionContext* context) {
  Require(NotNull(context, "the context").graph != nullptr,
          "the context is eager. Use one from TF_CreateFunction.");
  return *context->graph;
}

Output TracedIn(const TF_ExecutionContext& context, const TF_AbstractTensor* tensor) {
  Require(NotNull(tensor, "a tensor").graph == context.graph,
          "a tensor is from outside the function. Make it a parameter.");
  return tensor->traced;
}

Handle& EagerHandleOf(const TF_AbstractTensor* tensor) {
  Require(static_cast<bool>(NotNull(tensor, "a tensor").handle),
          "the tensor is traced, and has no value");
  return *tensor->handle;
}

std::vector<TF_AbstractTensor> ExecuteEagerly(const TF_AbstractOp& op,
                                              std::span<TF_AbstractTensor* const> inputs) {
  Operation operation(*op.context.eager, op.def.op);
  operation.attrs() = op.def.attrs;
  for (const TF_AbstractTensor* input : inputs) operation.AddInput(EagerHandleOf(input));
  std::vector<TF_AbstractTensor> outputs;
  for (Handle* output : Recorder::Execute(operation, kMaxArity))
    outputs.push_back({HandlePtr(*output)});
  return outputs;
}

// Ops with state are chained, so that they run in the order in which they would have eagerly.
std::vector<TF_AbstractTensor> AddToTrace(const TF_AbstractOp& op,
                                          std::span<TF_AbstractTensor* const> inputs) {
  TF_ExecutionContext& context = op.context;
  Graph& graph = *context.graph;
  std::vector<Output> sources;
  for (const TF_AbstractTensor* input : inputs) sources.push_back(TracedIn(context, input));
  NodeDef def = op.def;
  if (def.name.empty()) def.name = def.op;
  while (graph.Find(def.name) != nullptr) def.name += fmt::format("_{}", graph.nodes().size());
  const FunctionPtr function = graph.functions()->Find(def.op);
  const bool is_stateful = function ? function->signature().is_stateful : GetOp(def.op).stateful;
  SmallVector<Node*, 4>& last = context.outline.control_outputs;
  Node& node =
      graph.AddNode(std::move(def), sources, is_stateful ? last : std::span<Node* const>());
  if (is_stateful) last = {&node};
  std::vector<TF_AbstractTensor> outputs;
  for (int i = 0; i < node.num_outputs(); ++i) outputs.push_back({{}, context.graph, {&node, i}});
  return outputs;
}

}  // namespace

TF_ExecutionContext* TF_NewEagerExecutionContext(TFE_ContextOptions* options, TF_Status* status) {
  std::unique_ptr<TFE_Context> eager(TFE_NewContext(options, status));
  return eager ? Guard(status, [&] { return new TF_ExecutionContext{std::move(eager)}; }) : nullptr;
}

TF_ExecutionContext* TF_CreateFunction(const char* name, TF_Status* status) {
  return Guard(status, [&] {
    return new TF_ExecutionContext{nullptr, std::make_shared<Graph>(), {std::string(Text(name))}};
  });
}

void TF_DeleteExecutionContext(TF_ExecutionContext* context) { delete context; }

TFE_Context* TF_ExecutionContextGetTFEContext(TF_ExecutionContext* context, TF_Status* status) {
  return Guard(status, [&] {
    Require(NotNull(context, "the context").eager != nullptr,
            "the context traces, and is not eager");
    return context->eager.get();
  });
}

void TF_SetTracingImplementation(const char* name, TF_Status* status) {
  Guard(status, [&] {
    Require(Text(name) == "graphdef" || Text(name) == "mlir",
            "there is no way of tracing '{}'. Use 'graphdef'.", Text(name));
  });
}

TF_AbstractTensor* TF_CreateAbstractTensorFromEagerTensor(TFE_TensorHandle* handle,
                                                          TF_Status* status) {
  return Guard(status, [&] { return new TF_AbstractTensor{HandlePtr::Adopt(&Unwrap(handle))}; });
}

TFE_TensorHandle* TF_AbstractTensorGetEagerTensor(TF_AbstractTensor* tensor, TF_Status* status) {
  return Guard(status, [&] { return Lend(EagerHandleOf(tensor)); });
}

void TF_DeleteAbstractTensor(TF_AbstractTensor* tensor) { delete tensor; }

TF_OutputList* TF_NewOutputList() { return new (std::nothrow) TF_OutputList; }

void TF_DeleteOutputList(TF_OutputList* list) { delete list; }

int TF_OutputListNumOutputs(TF_OutputList* list) { return static_cast<int>(list->tensors.size()); }

TF_AbstractTensor* TF_OutputListGet(TF_OutputList* list, int index) {
  return index >= 0 && index < TF_OutputListNumOutputs(list) ? list->tensors[index] : nullptr;
}

void TF_OutputListPushBack(TF_OutputList* list, TF_AbstractTensor* tensor, TF_Status* status) {
  Guard(status, [&] { NotNull(list, "the list").tensors.push_back(tensor); });
}

void TF_OutputListSetNumOutputs(TF_OutputList* list, int count, TF_Status* status) {
  Guard(status, [&] {
    Require(count >= 0 && count <= kMaxArity, "an op cannot have {} outputs", count);
    NotNull(list, "the list").tensors.assign(count, nullptr);
  });
}

TF_AbstractOp* TF_NewAbstractOp(TF_ExecutionContext* context) {
  return Guard(nullptr, [&] { return new TF_AbstractOp{NotNull(context, "the context")}; });
}

void TF_DeleteAbstractOp(TF_AbstractOp* op) { delete op; }

void TF_AbstractOpSetOpType(TF_AbstractOp* op, const char* type, TF_Status* status) {
  Guard(status, [&] {
    TF_ExecutionContext& context = NotNull(op, "the op").context;
    if (context.graph && !op->def.op.empty() && !op->def.name.empty())
      throw FailedPrecondition("the op is a {} already", op->def.op);
    if (context.eager && !context.eager->functions().Find(Text(type))) GetOp(Text(type));
    op->def.op = Text(type);
    op->def.attrs.clear();
  });
}

void TF_AbstractOpSetOpName(TF_AbstractOp* op, const char* name, TF_Status* status) {
  Guard(status, [&] {
    TracedGraph(&NotNull(op, "the op").context);
    if (op->def.op.empty()) throw FailedPrecondition("set the op's type before its name");
    if (!op->def.name.empty())
      throw FailedPrecondition("the op is named '{}' already", op->def.name);
    op->def.name = Text(name);
  });
}

void TF_AbstractOpSetAttrType(TF_AbstractOp* op, const char* name, TF_DataType value,
                              TF_Status* status) {
  Guard(status, [&] { NotNull(op, "the op").def.attrs.Set(Text(name), ToDType(value)); });
}

void TF_ExecuteOperation(TF_AbstractOp* op, int num_inputs, TF_AbstractTensor* const* inputs,
                         TF_OutputList* outputs, TF_Status* status) {
  Guard(status, [&] {
    if (NotNull(op, "the op").def.op.empty()) throw FailedPrecondition("set the op's type first");
    NotNull(outputs, "the list");
    std::vector<TF_AbstractTensor> results =
        (op->context.eager ? ExecuteEagerly : AddToTrace)(*op, Items(inputs, num_inputs));
    outputs->tensors.assign(results.size(), nullptr);
    for (size_t i = 0; i < results.size(); ++i)
      outputs->tensors[i] = new TF_AbstractTensor(std::move(results[i]));
  });
}

TF_AbstractTensor* TF_AddFunctionParameter(TF_ExecutionContext* context, TF_DataType type,
                                           TF_Shape shape, TF_Status* status) {
  return Guard(status, [&] {
    Graph& graph = TracedGraph(context);
    NodeDef def{fmt::format("parameter_{}", graph.nodes().size()), "Placeholder"};
    def.attrs = {{"dtype", ToDType(type)}, {"shape", ToShape(shape.dim_sizes, shape.num_dims)}};
    const Output parameter{&graph.AddNode(std::move(def), {}), 0};
    context->outline.inputs.push_back(parameter);
    return new TF_AbstractTensor{{}, context->graph, parameter};
  });
}

TF_AbstractFunction* TF_FinalizeFunction(TF_ExecutionContext* context, TF_OutputList* outputs,
                                         TF_Status* status) {
  return Guard(status, [&] {
    const Graph& graph = TracedGraph(context);
    const std::unique_ptr<TF_ExecutionContext> owned(context);
    for (const TF_AbstractTensor* output : NotNull(outputs, "the list").tensors)
      context->outline.outputs.push_back(TracedIn(*context, output));
    std::vector<FunctionPtr> functions = graph.functions()->All();
    functions.push_back(std::make_shared<Function>(ToFunction(graph, context->outline)));
    return new TF_AbstractFunction{std::move(functions)};
  });
}

void TF_DeleteAbstractFunction(TF_AbstractFunction* function) { delete function; }

void TF_ExecutionContextRegisterFunction(TF_ExecutionContext* context,
                                         TF_AbstractFunction* function, TF_Status* status) {
  Guard(status, [&] {
    for (const FunctionPtr& each : NotNull(function, "the function").functions) {
      NotNull(context, "the context").eager ? context->eager->functions().Add(each)
                                            : context->graph->functions()->Add(each);
    }
  });
}
