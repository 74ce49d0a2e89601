#include "capi/fixture.h"
#include "capi/proto.h"

namespace capi_test {
namespace {

using Graphs = Fixture;

TEST_F(Graphs, KnowTheirEdges) {
  const TF_Output x = Placeholder(graph_, "x");
  const TF_Output first = Add(graph_, "NoOp", "first");
  const TF_Output sum = Add(graph_, "AddN", "sum", {}, [&](TF_OperationDescription* description) {
    const TF_Output twice[] = {x, x};
    TF_AddInputList(description, twice, 2);
    TF_AddControlInput(description, first.oper);
    TF_SetDevice(description, "/device:CPU:0");
  });
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(TF_GraphOperationByName(graph_, "sum"), sum.oper);
  EXPECT_EQ(TF_GraphOperationByName(graph_, "other"), nullptr);
  EXPECT_STREQ(TF_OperationOpType(sum.oper), "AddN");
  EXPECT_STREQ(TF_OperationDevice(sum.oper), "/device:CPU:0");
  EXPECT_EQ(TF_OperationInputListLength(sum.oper, "inputs", status_), 2);
  EXPECT_EQ(TF_OperationInput({sum.oper, 1}).oper, x.oper);
  EXPECT_EQ(TF_OperationOutputType(sum), TF_FLOAT);
  EXPECT_EQ(TF_OperationOutputNumConsumers(x), 2);
  TF_Operation* control = nullptr;
  EXPECT_EQ(TF_OperationGetControlOutputs(first.oper, &control, 1), 1);
  EXPECT_EQ(control, sum.oper);

  std::vector<std::string> names;
  for (size_t at = 0; TF_Operation* oper = TF_GraphNextOperation(graph_, &at);) {
    names.emplace_back(TF_OperationName(oper));
  }
  EXPECT_EQ(names, (std::vector<std::string>{"x", "first", "sum"}));
}

TEST_F(Graphs, RefuseABadOperationAndStayAsTheyWere) {
  const TF_Output x = Placeholder(graph_, "x", {2, 3});
  EXPECT_EQ(Add(graph_, "MatMul", "y", {x, x}).oper, nullptr);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "[2,3]"));
  EXPECT_EQ(Add(graph_, "Neg", "x", {x}).oper, nullptr);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "'x'"));
  EXPECT_EQ(Add(graph_, "NoSuchOp", "y").oper, nullptr);
  EXPECT_TRUE(Is(TF_NOT_FOUND, "NoSuchOp"));
  EXPECT_EQ(TF_OperationOutputNumConsumers(x), 0);
  EXPECT_NE(Add(graph_, "Neg", "y", {x}).oper, nullptr);
}

TEST_F(Graphs, InferAndRefineShapes) {
  const TF_Output x = Placeholder(graph_, "x", {-1, 3});
  const TF_Output y = Add(graph_, "MatMul", "y", {x, Placeholder(graph_, "w", {3, 5})});
  EXPECT_EQ(ShapeOf(y), (Shape{-1, 5}));
  TF_GraphSetTensorShape(graph_, y, Shape{7, -1}.data(), 2, status_);
  EXPECT_EQ(ShapeOf(y), (Shape{7, 5}));
  TF_GraphSetTensorShape(graph_, y, Shape{8, 5}.data(), 2, status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT));
  const TF_Output dims = Add(graph_, "Shape", "dims", {x});
  EXPECT_EQ(ShapeOf(Add(graph_, "Fill", "ones", {dims, Constant(graph_, "one", 1)})),
            (Shape{-1, 3}));
}

TEST_F(Graphs, EvaluateConstants) {
  const TF_Output two = Constant(graph_, "two", 2);
  TF_Tensor* value = nullptr;
  ASSERT_EQ(TF_TryEvaluateConstant(graph_, Add(graph_, "Square", "a", {two}), &value, status_), 1);
  EXPECT_EQ(ValuesOf(Tensor(value)), Floats{4});
  EXPECT_EQ(TF_TryEvaluateConstant(graph_, Placeholder(graph_, "x"), &value, status_), 0);
  EXPECT_TRUE(Is(TF_OK));
}

TEST_F(Graphs, GiveAttributesBack) {
  const TF_Output x = Placeholder(graph_, "x", {1, 4, 4, 2});
  TF_Operation* pool = Add(graph_, "MaxPool", "pool", {x}, [](TF_OperationDescription* d) {
                         TF_SetAttrIntList(d, "ksize", Shape{1, 2, 3, 1}.data(), 4);
                         TF_SetAttrIntList(d, "strides", Shape{1, 1, 1, 1}.data(), 4);
                         TF_SetAttrString(d, "padding", "SAME", 4);
                       }).oper;
  const TF_AttrMetadata about = TF_OperationGetAttrMetadata(pool, "ksize", status_);
  EXPECT_EQ(std::tuple(about.is_list, about.list_size, about.type), std::tuple(1, 4, TF_ATTR_INT));
  Shape window(4);
  TF_OperationGetAttrIntList(pool, "ksize", window.data(), 3, status_);
  EXPECT_EQ(window, (Shape{1, 2, 3, 0}));
  std::string format(4, ' ');
  TF_OperationGetAttrString(pool, "data_format", format.data(), 4, status_);
  EXPECT_EQ(format, "NHWC");
  float number = 0;
  TF_OperationGetAttrFloat(pool, "padding", &number, status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "padding"));
  TF_OperationGetAttrMetadata(pool, "absent", status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "absent"));
}

TEST_F(Graphs, ImportWithAPrefixAndMappedInputs) {
  const Graph source(TF_NewGraph());
  Add(source, "Neg", "y", {Placeholder(source, "x")});
  const Buffer definition(TF_NewBuffer());
  TF_GraphToGraphDef(source, definition, status_);

  const Owned<TF_ImportGraphDefOptions, TF_DeleteImportGraphDefOptions> options(
      TF_NewImportGraphDefOptions());
  const TF_Output three = Constant(graph_, "three", 3);
  TF_ImportGraphDefOptionsSetPrefix(options, "in");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, three);
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 0, three);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  const Owned<TF_ImportGraphDefResults, TF_DeleteImportGraphDefResults> results(
      TF_GraphImportGraphDefWithResults(graph_, definition, options, status_));
  ASSERT_TRUE(Is(TF_OK));
  int count = 0;
  TF_Output* outputs = nullptr;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  ASSERT_EQ(count, 1);
  EXPECT_STREQ(TF_OperationName(outputs[0].oper), "in/y");
  EXPECT_EQ(Fetch(outputs[0]), Floats{-3});
  const char** names = nullptr;
  int* indices = nullptr;
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indices);
  ASSERT_EQ(count, 1);
  EXPECT_STREQ(names[0], "absent");

  TF_Output again{};
  TF_GraphImportGraphDefWithReturnOutputs(graph_, definition, options, &again, 1, status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT));
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
  TF_GraphImportGraphDefWithReturnOutputs(graph_, definition, options, &again, 1, status_);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_STREQ(TF_OperationName(again.oper), "in_1/y");

  TF_GraphImportGraphDef(graph_, Buffer(TF_NewBufferFromString("\x0a\x7f", 2)), options, status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "GraphDef"));
}

TEST_F(Graphs, BuildLoops) {
  TF_Output x = Placeholder(graph_, "x");
  TF_WhileParams loop = TF_NewWhile(graph_, &x, 1, status_);
  loop.name = "loop";
  loop.cond_output = Add(loop.cond_graph, "Less", "less",
                         {loop.cond_inputs[0], Constant(loop.cond_graph, "limit", 100)});
  loop.body_outputs[0] = Add(loop.body_graph, "Mul", "twice",
                             {loop.body_inputs[0], Constant(loop.body_graph, "two", 2)});
  TF_Output result{};
  TF_FinishWhile(&loop, status_, &result);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(Fetch(result, {{x, MakeTensor({}, {3})}}), Floats{192});
  EXPECT_EQ(Fetch(result, {{x, MakeTensor({}, {500})}}), Floats{500});

  TF_WhileParams unfinished = TF_NewWhile(graph_, &x, 1, status_);
  unfinished.name = "unfinished";
  TF_FinishWhile(&unfinished, status_, &result);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "cond_output"));
}

TEST_F(Graphs, ListTheOps) {
  EXPECT_NE(BytesOf(Buffer(TF_GetAllOpList())).find("Conv2D"), std::string::npos);
  const Buffer definition(TF_NewBuffer());
  TF_GraphGetOpDef(graph_, "MatMul", definition, status_);
  EXPECT_NE(BytesOf(definition).find("transpose_a"), std::string::npos);
  EXPECT_EQ(TF_OpIsStateful("AssignVariableOp", status_), 1);
  EXPECT_EQ(TF_OpIsStateful("AddV2", status_), 0);
}

TEST_F(Graphs, ListTheInputsAndConsumersOfAnOperation) {
  const TF_Output x = Placeholder(graph_, "x", {3});
  const TF_Output axis = Add(graph_, "Rank", "axis", {Placeholder(graph_, "scalar")});
  TF_OperationDescription* description = TF_NewOperationLocked(graph_, "Split", "split");
  TF_AddInput(description, axis);
  TF_AddInput(description, x);
  TF_SetAttrInt(description, "num_split", 3);
  TF_Operation* split = TF_FinishOperationLocked(description, status_);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(TF_OperationNumOutputs(split), 3);
  EXPECT_EQ(TF_OperationOutputListLength(split, "output", status_), 3);
  EXPECT_EQ(TF_OperationNumInputs(split), 2);
  EXPECT_EQ(TF_OperationInputType({split, 0}), TF_INT32);
  EXPECT_EQ(TF_OperationInputType({split, 1}), TF_FLOAT);
  TF_Output inputs[2] = {};
  TF_OperationAllInputs(split, inputs, 2);
  EXPECT_EQ(std::pair(inputs[0].oper, inputs[1].oper), std::pair(axis.oper, x.oper));

  const TF_Output sum = Add(graph_, "AddV2", "sum", {{split, 0}, {split, 2}});
  TF_Input consumer{};
  EXPECT_EQ(TF_OperationOutputConsumers({split, 1}, &consumer, 1), 0);
  EXPECT_EQ(TF_OperationOutputConsumers({split, 2}, &consumer, 1), 1);
  EXPECT_EQ(std::pair(consumer.oper, consumer.index), std::pair(sum.oper, 1));
}

TEST_F(Graphs, SerializeANodeAndTheirVersions) {
  using proto::Bytes;
  EXPECT_EQ(Filled(TF_OperationToNodeDef, Add(graph_, "Neg", "y", {Placeholder(graph_, "x")}).oper),
            Bytes(1, "y") + Bytes(2, "Neg") + Bytes(3, "x") +
                proto::Attr(5, "T", proto::Int(6, TF_FLOAT)));
  EXPECT_TRUE(Filled(TF_GraphVersions, graph_).starts_with(proto::Int(1, 2129)));
}

TEST_F(Graphs, AreToldWhatAHandleHolds) {
  const TF_Output handle = Add(graph_, "Placeholder", "handle", {},
                               [](auto* d) { TF_SetAttrType(d, "dtype", TF_RESOURCE); });
  EXPECT_EQ(TF_GetHandleShapeAndType(graph_, handle), nullptr);
  const std::string data =
      proto::Int(1, 1) +
      proto::Bytes(2, proto::Bytes(1, proto::Shape({2, 3})) + proto::Int(2, TF_FLOAT));
  TF_SetHandleShapeAndType(graph_, handle, data.data(), data.size(), status_);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(BytesOf(Buffer(TF_GetHandleShapeAndType(graph_, handle))), data);
  const auto of_floats = [](auto* d) { TF_SetAttrType(d, "dtype", TF_FLOAT); };
  EXPECT_EQ(ShapeOf(Add(graph_, "ReadVariableOp", "read", {handle}, of_floats)), (Shape{2, 3}));
}

TEST_F(Graphs, KeepNothingOfAnAbortedLoop) {
  TF_Output x = Placeholder(graph_, "x");
  const std::string before = Filled(TF_GraphToGraphDef, graph_);
  const TF_WhileParams loop = TF_NewWhile(graph_, &x, 1, status_);
  loop.body_outputs[0] = Add(loop.body_graph, "Neg", "y", {loop.body_inputs[0]});
  TF_AbortWhile(&loop);
  EXPECT_EQ(Filled(TF_GraphToGraphDef, graph_), before);
}

}  // namespace
}  // namespace capi_test
