#include <dlpack/dlpack.h>

#include "api/helpers.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"
#include "tensorflow/c/eager/dlpack.h"
#include "tensorflow/c/env.h"
#include "tensorflow/c/logging.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::Owned;
using AbstractTensor = Owned<TF_AbstractTensor, TF_DeleteAbstractTensor>;

AbstractTensor ExecuteAbstractly(TF_ExecutionContext* context, const char* type,
                                 const std::vector<TF_AbstractTensor*>& inputs) {
  const Owned<TF_AbstractOp, TF_DeleteAbstractOp> op(TF_NewAbstractOp(context));
  const Owned<TF_OutputList, TF_DeleteOutputList> outputs(TF_NewOutputList());
  Call(TF_AbstractOpSetOpType, op.get(), type);
  Call(TF_ExecuteOperation, op.get(), static_cast<int>(inputs.size()), inputs.data(),
       outputs.get());
  return AbstractTensor(TF_OutputListGet(outputs.get(), 0));
}

AbstractTensor SquarePlusItself(TF_ExecutionContext* context, TF_AbstractTensor* x) {
  return ExecuteAbstractly(context, "AddN", {ExecuteAbstractly(context, "Mul", {x, x}).get(), x});
}

TEST(Unified, TheSameCallsRunOrTrace) {
  TF_ExecutionContext* tracing = Call(TF_CreateFunction, "f");
  const AbstractTensor parameter(
      Call(TF_AddFunctionParameter, tracing, TF_FLOAT, TF_Shape{-1, nullptr}));
  const AbstractTensor traced = SquarePlusItself(tracing, parameter.get());
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "no value",
                    [&] { Call(TF_AbstractTensorGetEagerTensor, traced.get()); }));
  const Owned<TF_OutputList, TF_DeleteOutputList> outputs(TF_NewOutputList());
  Call(TF_OutputListPushBack, outputs.get(), traced.get());
  const Owned<TF_AbstractFunction, TF_DeleteAbstractFunction> function(
      Call(TF_FinalizeFunction, tracing, outputs.get()));

  const Owned<TF_ExecutionContext, TF_DeleteExecutionContext> eager(
      Call(TF_NewEagerExecutionContext, nullptr));
  Call(TF_ExecutionContextRegisterFunction, eager.get(), function.get());
  const AbstractTensor x(
      Call(TF_CreateAbstractTensorFromEagerTensor, Call(TFE_NewTensorHandle, Vector({3}).get())));
  for (const AbstractTensor& y :
       {SquarePlusItself(eager.get(), x.get()), ExecuteAbstractly(eager.get(), "f", {x.get()})})
    EXPECT_EQ(Values(Tensor(
                  Call(TFE_TensorHandleResolve, Call(TF_AbstractTensorGetEagerTensor, y.get())))),
              Floats{12});
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "traced",
                    [&] { SquarePlusItself(eager.get(), parameter.get()); }));
}

TEST(Dlpack, AnExportOutlivesItsHandle) {
  std::optional<Tensor> tensor = Tensor::Of<float>({2, 1}, {1, 2});
  const void* address = tensor->values<float>().data();
  auto* exported =
      static_cast<DLManagedTensor*>(Call(tensorflow::TFE_HandleToDLPack, Handle(*tensor).get()));
  tensor.reset();
  EXPECT_EQ(exported->dl_tensor.data, address);
  EXPECT_EQ(exported->dl_tensor.shape[0], 2);
  EXPECT_EQ(static_cast<float*>(exported->dl_tensor.data)[1], 2);
  tensorflow::TFE_CallDLManagedTensorDeleter(exported);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "string", [] {
    Call(tensorflow::TFE_HandleToDLPack, Handle(Tensor::Scalar(std::string())).get());
  }));
}

TEST(Dlpack, AnImportSharesOrCopiesAndReleasesOnce) {
  float data[] = {0, 1, 2, 3, 4};
  int64_t shape[] = {2, 2};
  int64_t transposed[] = {1, 2};
  int released = 0;
  DLManagedTensor given{{data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, sizeof(float)},
                        &released,
                        [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  const auto import = [&] {
    return Handle(Call([&](TF_Status* status) {
      return tensorflow::TFE_HandleFromDLPack(&given, status, nullptr);
    }));
  };
  {
    const Tensor shared = import().Resolve();
    EXPECT_EQ(shared.values<float>().data(), data + 1);
    EXPECT_EQ(released, 0);
  }
  EXPECT_EQ(released, 1);
  given.dl_tensor.strides = transposed;
  EXPECT_EQ(Values(import()), (Floats{1, 3, 2, 4}));
  given.dl_tensor.device.device_type = kDLCUDA;
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "CPU", import));
  EXPECT_EQ(released, 2);
}

TEST(CallersMemory, IsUsedInPlaceAndReleased) {
  const auto values = std::make_shared<Floats>(Floats{0, 1, 2});
  {
    const Tensor tensor = Tensor::Over(TF_FLOAT, {2}, values->data() + 1, values);
    EXPECT_EQ(tensor.values<float>().data(), values->data() + 1);
    EXPECT_EQ(values.use_count(), 2);
  }
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "aligned", [&] {
    Tensor::Over(TF_FLOAT, {1}, reinterpret_cast<char*>(values->data()) + 1, values);
  }));
  EXPECT_EQ(values.use_count(), 1);
}

TEST(InferShapes, UsesShapesAndValues) {
  const Context context;
  Op fill(context, "Fill");
  const Owned<TF_ShapeAndTypeList, TF_DeleteShapeAndTypeList> inputs(TF_NewShapeAndTypeList(2));
  const Tensor sizes = Tensor::Of<int32_t>({2}, {3, 4});
  TF_Tensor* values[] = {sizes.get(), nullptr};
  TF_ShapeAndTypeList* outputs = nullptr;
  Call(TFE_InferShapes, fill.get(), inputs.get(), values, nullptr, nullptr, &outputs, nullptr);
  EXPECT_EQ(Shape(outputs->items[0].dims, outputs->items[0].dims + outputs->items[0].num_dims),
            (Shape{3, 4}));
  TF_DeleteShapeAndTypeList(outputs);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "rank 2", [&] {
    Call(TFE_InferShapes, Op(context, "MatMul").get(), inputs.get(), nullptr, nullptr, nullptr,
         &outputs, nullptr);
  }));
}

TEST(Monitoring, KeepsACellForEachLabel) {
  TFE_MonitoringCounter1* counter = Call(
      [](TF_Status* status) { return TFE_MonitoringNewCounter1("/calls", status, "", "method"); });
  for (const char* label : {"get", "put", "get"})
    TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringGetCellCounter1(counter, label), 2);
  EXPECT_EQ(TFE_MonitoringCounterCellValue(TFE_MonitoringGetCellCounter1(counter, "get")), 4);
  EXPECT_TRUE(Fails(TF_ALREADY_EXISTS, "/calls", [] {
    Call([](TF_Status* status) { TFE_MonitoringNewIntGauge0("/calls", status, ""); });
  }));
  TFE_MonitoringDeleteCounter1(counter);
}

TEST(Environment, WritesListsAndDeletesFiles) {
  const Folder folder;
  Call(TF_CreateDir, (folder / "a").c_str());
  TF_WritableFileHandle* file = nullptr;
  Call(TF_NewWritableFile, (folder / "a/b").c_str(), &file);
  Call(TF_AppendWritableFile, file, "abc", 3);
  Call(TF_CloseWritableFile, file);
  TF_FileStatistics statistics{};
  Call(TF_FileStat, (folder / "a/b").c_str(), &statistics);
  EXPECT_EQ(statistics.length, 3);
  const Owned<TF_StringStream, TF_StringStreamDone> children(
      Call(TF_GetChildren, (folder / "a").c_str()));
  const char* name = nullptr;
  ASSERT_TRUE(TF_StringStreamNext(children.get(), &name));
  EXPECT_STREQ(name, "b");
  int64_t left = 0;
  Call(TF_DeleteRecursively, (folder / "a").c_str(), &left, &left);
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "a/b", [&] { Call(TF_DeleteFile, (folder / "a/b").c_str()); }));
}

TEST(Logging, GoesToListenersAndOnlyOnRequest) {
  static std::string lines;
  TF_RegisterLogListener([](const char* line) { lines += std::string(line) + "\n"; });
  const Context context;
  Apply(context, "Abs", {Vector({1})});
  TF_Log(TF_FATAL, "%d left", 3);
  Call(TFE_ContextSetLogDevicePlacement, context.get(), 1);
  Apply(context, "Neg", {Vector({1})});
  EXPECT_EQ(lines,
            "3 left\nExecuting op Neg in device /job:localhost/replica:0/task:0/device:CPU:0\n");
}

}  // namespace
}  // namespace anabranch
