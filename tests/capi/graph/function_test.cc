#include <cmath>

#include "capi/fixture.h"
#include "capi/proto.h"
#include "tensorflow/c/eager/parallel_device/parallel_device.h"

namespace capi_test {
namespace {

using Handle = Owned<TFE_TensorHandle, TFE_DeleteTensorHandle>;
using Operation = Owned<TFE_Op, TFE_DeleteOp>;

class Functions : public Fixture {
 protected:
  // A function of one float, after a round trip through its FunctionDef.
  Function Define(const char* name, const std::function<TF_Output(TF_Graph*, TF_Output)>& body) {
    const Graph graph(TF_NewGraph());
    const TF_Output input = Placeholder(graph, "x");
    const TF_Output output = body(graph, input);
    const Function function(TF_GraphToFunction(graph, name, 0, -1, nullptr, 1, &input, 1, &output,
                                               nullptr, nullptr, nullptr, status_));
    EXPECT_TRUE(Is(TF_OK));
    const Buffer definition(TF_NewBuffer());
    TF_FunctionToFunctionDef(function, definition, status_);
    return Function(TF_FunctionImportFunctionDef(definition->data, definition->length, status_));
  }
};

TEST_F(Functions, AreCalledByNameFromAGraph) {
  const Function cube = Define("cube", [&](TF_Graph* graph, TF_Output x) {
    return Add(graph, "Mul", "cube", {Add(graph, "Square", "square", {x}), x});
  });
  TF_GraphCopyFunction(graph_, cube, nullptr, status_);
  TF_GraphCopyFunction(graph_, cube, nullptr, status_);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(TF_GraphNumFunctions(graph_), 1);
  EXPECT_EQ(Fetch(Add(graph_, "cube", "y", {Constant(graph_, "two", 2)})), Floats{8});

  const Function other = Define("cube", [](TF_Graph*, TF_Output x) { return x; });
  TF_GraphCopyFunction(graph_, other, nullptr, status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "cube"));
}

TEST_F(Functions, MayReadNothingFromOutside) {
  const TF_Output x = Placeholder(graph_, "x");
  const TF_Output y = Add(graph_, "AddV2", "y", {x, Placeholder(graph_, "outside")});
  EXPECT_EQ(TF_GraphToFunction(graph_, "f", 0, 1, &y.oper, 1, &x, 1, &y, nullptr, nullptr, nullptr,
                               status_),
            nullptr);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "outside"));
}

TEST_F(Functions, MeetInACollectiveOnAParallelDevice) {
  const Owned<TFE_ContextOptions, TFE_DeleteContextOptions> options(TFE_NewContextOptions());
  const Owned<TFE_Context, TFE_DeleteContext> context(TFE_NewContext(options, status_));
  TFE_SetLogicalCpuDevices(context, 2, "", status_);
  const char* name = "/job:localhost/replica:0/task:0/device:CUSTOM:0";
  const char* components[] = {"CPU:0", "CPU:1"};
  TFE_CustomDevice device{};
  void* info = nullptr;
  tensorflow::parallel_device::AllocateParallelDevice(name, components, 2, &device, &info);
  TFE_RegisterCustomDevice(context, device, name, info, status_);

  const Function share = Define("share", [&](TF_Graph* graph, TF_Output x) {
    const TF_Output sum = Add(graph, "CollectiveReduce", "sum", {x}, [](auto* description) {
      for (const char* attr : {"group_size", "group_key", "instance_key"}) {
        TF_SetAttrInt(description, attr, 2);
      }
      TF_SetAttrString(description, "merge_op", "Add", 3);
      TF_SetAttrString(description, "final_op", "Id", 2);
      TF_SetAttrIntList(description, "subdiv_offsets", nullptr, 0);
    });
    return Add(graph, "RealDiv", "share", {x, sum});
  });
  TFE_ContextAddFunction(context, share, status_);
  const auto execute = [&](const char* op_name, const auto& add_inputs) {
    const Operation op(TFE_NewOp(context, op_name, status_));
    TFE_OpSetDevice(op, name, status_);
    add_inputs(op.get());
    TFE_TensorHandle* output = nullptr;
    int count = 1;
    TFE_Execute(op, &output, &count, status_);
    return Handle(output);
  };
  const Handle one(TFE_NewTensorHandle(MakeTensor({}, {1}), status_));
  const Handle three(TFE_NewTensorHandle(MakeTensor({}, {3}), status_));
  TFE_TensorHandle* parts[] = {one, three};
  const Handle packed =
      execute("TPUReplicatedInput", [&](TFE_Op* op) { TFE_OpAddInputList(op, parts, 2, status_); });
  const Handle shares = execute("share", [&](TFE_Op* op) { TFE_OpAddInput(op, packed, status_); });
  ASSERT_TRUE(Is(TF_OK));
  for (const int i : {0, 1}) {
    const Handle component(AB_ParallelTensorComponent(shares, i, status_));
    EXPECT_EQ(ValuesOf(Tensor(TFE_TensorHandleResolve(component, status_))),
              Floats{i == 0 ? 0.25F : 0.75F});
  }
}

TEST_F(Functions, AreListedAndRemoved) {
  for (const char* name : {"f", "g"})
    TF_GraphCopyFunction(graph_, Define(name, [](TF_Graph*, TF_Output x) { return x; }), nullptr,
                         status_);
  TF_GraphRemoveFunction(graph_, "f", status_);
  TF_Function* left[2] = {};
  ASSERT_EQ(TF_GraphGetFunctions(graph_, left, 2, status_), 1);
  EXPECT_STREQ(TF_FunctionName(Function(left[0])), "g");
  TF_GraphRemoveFunction(graph_, "f", status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "'f'"));
}

TEST_F(Functions, HaveAttributes) {
  const Function function = Define("f", [](TF_Graph*, TF_Output x) { return x; });
  Filled(TF_FunctionGetAttrValueProto, function, "_noinline");
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "_noinline"));
  const std::string yes = proto::Int(5, 1);
  TF_FunctionSetAttrValueProto(function, "_noinline", yes.data(), yes.size(), status_);
  EXPECT_EQ(Filled(TF_FunctionGetAttrValueProto, function, "_noinline"), yes);
  EXPECT_TRUE(
      proto::Has(Filled(TF_FunctionToFunctionDef, function), proto::Attr(5, "_noinline", yes)));
}

TEST_F(Functions, RunTheirControlOutputs) {
  const Graph body(TF_NewGraph());
  const TF_Output x = Placeholder(body, "x");
  const TF_Operation* check = Add(body, "CheckNumerics", "check", {x}, [](auto* description) {
                                TF_SetAttrString(description, "message", "it has run", 10);
                              }).oper;
  const char* name = "checked";
  const Function function(TF_GraphToFunctionWithControlOutputs(body, "f", 0, -1, nullptr, 1, &x, 1,
                                                               &x, nullptr, 1, &check, &name,
                                                               nullptr, nullptr, status_));
  EXPECT_TRUE(proto::Has(Filled(TF_FunctionToFunctionDef, function),
                         proto::Bytes(6, proto::Bytes(1, name) + proto::Bytes(2, "check"))));
  TF_GraphCopyFunction(graph_, function, nullptr, status_);
  Fetch(Add(graph_, "f", "y", {Constant(graph_, "nan", NAN)}));
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "it has run"));
}

}  // namespace
}  // namespace capi_test
