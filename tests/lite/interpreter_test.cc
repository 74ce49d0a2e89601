#include <tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h>

#include <fstream>
#include <numeric>

#include "anabranch/cpp/checkpoint.h"
#include "lite/fixture.h"

namespace {

std::string BytesOf(const std::string& name) {
  std::ifstream file(PathOf(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void ExpectRecorded(const TfLiteTensor* got, const std::string& key) {
  static const auto runs = anabranch::ReadCheckpoint("tests/data/tflite/runs");
  const std::span<float> want = runs.at(key).values<float>();
  const Floats values = Read(got);
  ASSERT_EQ(values.size(), want.size());
  for (size_t i = 0; i < want.size(); ++i) EXPECT_NEAR(values[i], want[i], 2e-5) << key;
}

Floats RecordedInput(const std::string& key) {
  const anabranch::Tensor x = anabranch::ReadCheckpoint("tests/data/tflite/runs").at(key);
  return {x.values<float>().begin(), x.values<float>().end()};
}

TEST_F(Lite, HasVersionsAndNames) {
  EXPECT_TRUE(std::string(TfLiteVersion()).starts_with("2."));
  EXPECT_STREQ(TfLiteExtensionApisVersion(), TfLiteVersion());
  EXPECT_EQ(TfLiteSchemaVersion(), 3);
  EXPECT_STREQ(TfLiteTypeGetName(kTfLiteBFloat16), "BFLOAT16");
}

TEST_F(Lite, DescribesQuantizedPorts) {
  ASSERT_TRUE(Open("int8"));
  ASSERT_EQ(TfLiteInterpreterGetInputTensorCount(interpreter_), 1);
  ASSERT_EQ(TfLiteInterpreterGetOutputTensorCount(interpreter_), 1);
  EXPECT_STREQ(TfLiteTensorName(Input(0)), "serving_default_x:0");
  EXPECT_EQ(TfLiteTensorType(Input(0)), kTfLiteInt8);
  EXPECT_EQ(TfLiteTensorType(Output(0)), kTfLiteUInt8);
  EXPECT_EQ(DimsOf(Input(0)), (Ints{1, 6, 5, 2}));
  EXPECT_EQ(TfLiteTensorByteSize(Input(0)), 60);
  EXPECT_EQ(TfLiteTensorQuantizationParams(Output(0)).scale, 1.0F / 256);
  EXPECT_EQ(TfLiteTensorQuantizationParams(Output(0)).zero_point, 0);
  ASSERT_EQ(Output(0)->quantization.type, kTfLiteAffineQuantization);
  const auto* affine = static_cast<TfLiteAffineQuantization*>(Output(0)->quantization.params);
  EXPECT_EQ(affine->scale->data[0], 1.0F / 256);

  const int in = TfLiteInterpreterGetInputTensorIndex(interpreter_, 0);
  const int out = TfLiteInterpreterGetOutputTensorIndex(interpreter_, 0);
  EXPECT_EQ(*TfLiteInterpreterInputTensorIndices(interpreter_), in);
  EXPECT_EQ(*TfLiteInterpreterOutputTensorIndices(interpreter_), out);
  EXPECT_EQ(TfLiteInterpreterGetTensor(interpreter_, in), Input(0));
  EXPECT_EQ(TfLiteInterpreterGetTensor(interpreter_, out), Output(0));
}

TEST_F(Lite, HasNoDataAndDoesNotRunUntilAllocated) {
  ASSERT_TRUE(Open("float16"));
  EXPECT_EQ(TfLiteTensorData(Input(0)), nullptr);
  EXPECT_EQ(Invoke(), kTfLiteError);
  ASSERT_EQ(Allocate(), kTfLiteOk);
  ASSERT_EQ(Resize(0, {1, 6, 5, 2}), kTfLiteOk);
  Write(Input(0), Floats(60));
  EXPECT_EQ(Invoke(), kTfLiteOk);
  ASSERT_EQ(Resize(0, {2, 6, 5, 2}), kTfLiteOk);
  EXPECT_EQ(Invoke(), kTfLiteError);
}

TEST_F(Lite, KnowsItsOutputsShapesOnceAllocatedAndKeepsTheirAddresses) {
  ASSERT_TRUE(Open("float16"));
  ASSERT_EQ(Resize(0, {4, 6, 5, 2}), kTfLiteOk);
  ASSERT_EQ(Allocate(), kTfLiteOk);
  EXPECT_EQ(DimsOf(Output(0)), (Ints{4, 10}));
  auto* in = static_cast<float*>(TfLiteTensorData(Input(0)));
  const auto* out = static_cast<float*>(TfLiteTensorData(Output(0)));
  std::iota(in, in + 240, 0.0F);
  for (int run = 0; run < 2; ++run) {
    ASSERT_EQ(Allocate(), kTfLiteOk);
    ASSERT_EQ(Invoke(), kTfLiteOk);
    EXPECT_EQ(TfLiteTensorData(Input(0)), in);
    EXPECT_EQ(TfLiteTensorData(Output(0)), out);
    EXPECT_NEAR(std::accumulate(out, out + 40, 0.0F), 4, 1e-5);
  }
  char byte = 0;
  EXPECT_EQ(TfLiteTensorCopyFromBuffer(Input(0), &byte, 1), kTfLiteError);
  EXPECT_EQ(TfLiteTensorCopyToBuffer(Output(0), &byte, 1), kTfLiteError);
}

TEST_F(Lite, RefusesToAllocateForShapesThatCannotRun) {
  ASSERT_TRUE(Open("float16"));
  ASSERT_EQ(Resize(0, {1, 6, 5, 3}), kTfLiteOk);
  EXPECT_EQ(Allocate(), kTfLiteError);
  EXPECT_FALSE(messages_.empty());
}

TEST_F(Lite, KeepsRecurrentStateUntilItIsReset) {
  const std::string bytes = BytesOf("lstm");
  TfLiteModel* model = TfLiteModelCreate(bytes.data(), bytes.size());
  interpreter_ = TfLiteInterpreterCreate(model, nullptr);
  TfLiteModelDelete(model);
  ASSERT_EQ(Allocate(), kTfLiteOk);
  for (int stream = 0; stream < 2; ++stream) {
    for (const char* key : {"lstm/1/y/y0", "lstm/again/y/y0"}) {
      Write(Input(0), RecordedInput("lstm/1/x"));
      ASSERT_EQ(Invoke(), kTfLiteOk);
      ExpectRecorded(Output(0), key);
    }
    EXPECT_EQ(TfLiteInterpreterResetVariableTensors(interpreter_), kTfLiteOk);
  }
}

TEST_F(Lite, RunsWithXnnpackOnTwoThreads) {
  TfLiteXNNPackDelegateOptions wanted = TfLiteXNNPackDelegateOptionsDefault();
  wanted.num_threads = 2;
  TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&wanted);
  TfLiteInterpreterOptionsAddDelegate(options_, delegate);
  TfLiteInterpreterOptionsSetNumThreads(options_, 2);
  TfLiteInterpreterOptionsDelete(std::exchange(options_, TfLiteInterpreterOptionsCopy(options_)));
  ASSERT_TRUE(Open("dilated"));
  ASSERT_EQ(Allocate(), kTfLiteOk);
  Write(Input(0), RecordedInput("dilated/0/x"));
  ASSERT_EQ(Invoke(), kTfLiteOk);
  const std::string name =
      TfLiteSignatureRunnerGetOutputName(Signature("serving_default").get(), 0);
  ExpectRecorded(Output(0), "dilated/0/y/" + name);
  TfLiteInterpreterDelete(std::exchange(interpreter_, nullptr));
  TfLiteXNNPackDelegateDelete(delegate);
}

TEST_F(Lite, WritesToTheCallersMemory) {
  ASSERT_TRUE(Open("float16"));
  alignas(64) float scores[11] = {};
  const auto use = [&](TfLiteCustomAllocation memory) {
    const int index = TfLiteInterpreterGetOutputTensorIndex(interpreter_, 0);
    return TfLiteInterpreterSetCustomAllocationForTensor(interpreter_, index, &memory, 0);
  };
  EXPECT_EQ(use({scores + 1, 40}), kTfLiteError);
  ASSERT_EQ(use({scores, 36}), kTfLiteOk);
  EXPECT_EQ(Allocate(), kTfLiteError);
  ASSERT_EQ(use({scores, 40}), kTfLiteOk);
  ASSERT_EQ(Allocate(), kTfLiteOk);
  Write(Input(0), Floats(60, 1));
  ASSERT_EQ(Invoke(), kTfLiteOk);
  EXPECT_NEAR(std::accumulate(scores, scores + 11, 0.0F), 1, 1e-5);
}

TEST_F(OurLite, SaysWhyAModelDoesNotOpen) {
  EXPECT_EQ(TfLiteModelCreateFromFileWithErrorReporter("no.tflite", Append, &messages_), nullptr);
  EXPECT_TRUE(Reported("cannot read 'no.tflite': No such file"));
  const std::string bytes = BytesOf("lstm");
  EXPECT_EQ(TfLiteModelCreateWithErrorReporter(bytes.data(), bytes.size() / 2, Append, &messages_),
            nullptr);
  EXPECT_TRUE(Reported("not a whole TFLite file"));
  EXPECT_EQ(TfLiteInterpreterCreate(nullptr, options_), nullptr);
  EXPECT_TRUE(Reported("the model is null"));
}

TEST_F(OurLite, TakesBytesAtAnyAddress) {
  const std::string bytes = "x" + BytesOf("int8");
  TfLiteModel* model = TfLiteModelCreate(bytes.data() + 1, bytes.size() - 1);
  interpreter_ = TfLiteInterpreterCreate(model, options_);
  TfLiteModelDelete(model);
  ASSERT_NE(interpreter_, nullptr);
  EXPECT_EQ(Allocate(), kTfLiteOk);
}

TEST_F(OurLite, NamesTheOperatorsThatNeedAProgramsOwnKernels) {
  std::string bytes = BytesOf("stateful");
  bytes.replace(bytes.find("FlexErf"), 7, "MyOwnOp");
  const TfLiteRegistration registration{};
  TfLiteInterpreterOptionsAddCustomOp(options_, "MyOwnOp", &registration, 1, 1);
  TfLiteModel* model = TfLiteModelCreate(bytes.data(), bytes.size());
  EXPECT_EQ(TfLiteInterpreterCreate(model, options_), nullptr);
  EXPECT_TRUE(Reported("MyOwnOp"));
  TfLiteModelDelete(model);

  TfLiteInterpreterOptionsAddBuiltinOp(options_, 9, &registration, 1, 1);
  EXPECT_FALSE(Open("int8"));
  EXPECT_TRUE(Reported("own kernel for the builtin operator 9"));
}

TEST_F(OurLite, RefusesOtherDelegatesByName) {
  TfLiteDelegate foreign{};
  foreign.Prepare = [](TfLiteContext*, TfLiteDelegate*) { return kTfLiteOk; };
  ASSERT_TRUE(Open("int8"));
  EXPECT_EQ(TfLiteInterpreterModifyGraphWithDelegate(interpreter_, &foreign), kTfLiteDelegateError);
  EXPECT_TRUE(Reported("lite_test' is not supported"));
  TfLiteDelegate* xnnpack = TfLiteXNNPackDelegateCreate(nullptr);
  EXPECT_EQ(TfLiteInterpreterModifyGraphWithDelegate(interpreter_, xnnpack), kTfLiteOk);
  TfLiteXNNPackDelegateDelete(xnnpack);

  TfLiteInterpreterOptionsAddDelegate(options_, &foreign);
  EXPECT_FALSE(Open("int8"));
  TfLiteInterpreterOptionsSetUseNNAPI(options_, true);
  TfLiteInterpreterOptionsSetEnableDelegateFallback(options_, true);
  EXPECT_TRUE(Open("int8"));
  EXPECT_TRUE(Reported("the NNAPI delegate is not supported"));
}

TEST_F(OurLite, RefusesWrongIndicesAndSizes) {
  ASSERT_TRUE(Open("int8"));
  EXPECT_EQ(Input(1), nullptr);
  EXPECT_TRUE(Reported("there is no input 1: the model has 1"));
  EXPECT_EQ(Output(-1), nullptr);
  EXPECT_EQ(TfLiteInterpreterGetTensor(interpreter_, 1), nullptr);
  EXPECT_TRUE(Reported("tensor 1 is no input or output"));
  EXPECT_EQ(Resize(0, {-1, 6, 5, 2}), kTfLiteError);
  EXPECT_EQ(Resize(0, {1 << 30, 1 << 30, 1 << 30, 2}), kTfLiteError);
  EXPECT_TRUE(Reported("cannot have the shape"));
  EXPECT_EQ(TfLiteTensorCopyFromBuffer(Input(0), std::string(60, 0).data(), 60), kTfLiteError);
  ASSERT_EQ(Resize(0, {1 << 30, 1 << 20, 5, 2}), kTfLiteOk);
  EXPECT_EQ(Allocate(), kTfLiteError);
  ASSERT_EQ(Resize(0, {2, 6, 5, 2}), kTfLiteOk);
  ASSERT_EQ(Allocate(), kTfLiteOk);
  EXPECT_EQ(Invoke(), kTfLiteOk);
}

}  // namespace
