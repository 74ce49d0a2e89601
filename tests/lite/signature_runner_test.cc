#include <tensorflow/lite/c/c_api_opaque.h>

#include <future>

#include "lite/fixture.h"

namespace {

TfLiteTensor* In(const Runner& runner, const char* name) {
  return TfLiteSignatureRunnerGetInputTensor(runner.get(), name);
}

const TfLiteTensor* Out(const Runner& runner, const char* name) {
  return TfLiteSignatureRunnerGetOutputTensor(runner.get(), name);
}

TfLiteStatus ResizeIn(const Runner& runner, const char* name, const Ints& dims) {
  return TfLiteSignatureRunnerResizeInputTensor(runner.get(), name, dims.data(), dims.size());
}

TfLiteOpaqueTensor* Opaque(const TfLiteTensor* tensor) {
  return reinterpret_cast<TfLiteOpaqueTensor*>(const_cast<TfLiteTensor*>(tensor));
}

std::vector<std::string> StringsOf(const TfLiteTensor* tensor) {
  std::vector<std::string> texts(TfLiteOpaqueTensorGetStringCount(Opaque(tensor)));
  for (int i = 0; std::string & text : texts) {
    const char* characters = "";
    int length = 0;
    EXPECT_EQ(TfLiteOpaqueTensorGetString(Opaque(tensor), i++, &characters, &length), kTfLiteOk);
    text.assign(characters, length);
  }
  return texts;
}

TEST_F(Lite, ListsSignaturesAndTheirPorts) {
  ASSERT_TRUE(Open("calls"));
  ASSERT_EQ(TfLiteInterpreterGetSignatureCount(interpreter_), 4);
  EXPECT_STREQ(TfLiteInterpreterGetSignatureKey(interpreter_, 2), "delay");
  EXPECT_EQ(TfLiteInterpreterGetSignatureKey(interpreter_, 4), nullptr);
  EXPECT_EQ(Signature("other"), nullptr);
  const Runner runner = Signature("arithmetic");
  EXPECT_EQ(TfLiteSignatureRunnerGetInputCount(runner.get()), 2);
  EXPECT_EQ(TfLiteSignatureRunnerGetOutputCount(runner.get()), 2);
  EXPECT_STREQ(TfLiteSignatureRunnerGetInputName(runner.get(), 0), "by");
  EXPECT_STREQ(TfLiteSignatureRunnerGetOutputName(runner.get(), 1), "scaled");
  EXPECT_EQ(TfLiteSignatureRunnerGetInputName(runner.get(), 2), nullptr);
  EXPECT_EQ(In(runner, "other"), nullptr);
  EXPECT_TRUE(In(runner, "by") == Input(0) || In(runner, "by") == Input(1));
}

TEST_F(Lite, ResizesOnlyASignaturesOpenSizes) {
  ASSERT_TRUE(Open("calls"));
  const Runner runner = Signature("arithmetic");
  int32_t rank = 0;
  int32_t size = 0;
  EXPECT_EQ(TfLiteOpaqueTensorGetNumDimsSignature(Opaque(In(runner, "rows")), &rank), kTfLiteOk);
  EXPECT_EQ(TfLiteOpaqueTensorGetDimSignature(Opaque(In(runner, "rows")), 0, &size), kTfLiteOk);
  EXPECT_EQ((Ints{rank, size}), (Ints{2, -1}));
  EXPECT_EQ(ResizeIn(runner, "rows", {2, 4}), kTfLiteError);
  EXPECT_EQ(ResizeIn(runner, "by", {1}), kTfLiteError);
  ASSERT_EQ(ResizeIn(runner, "rows", {2, 3}), kTfLiteOk);
  ASSERT_EQ(TfLiteSignatureRunnerAllocateTensors(runner.get()), kTfLiteOk);
  Write(In(runner, "rows"), {1, 2, 3, 6, 5, 4});
  Write(In(runner, "by"), {1, 10, 100});
  ASSERT_EQ(TfLiteSignatureRunnerInvoke(runner.get()), kTfLiteOk);
  EXPECT_EQ(Read(Out(runner, "scaled")), (Floats{1, 20, 300, 6, 50, 400}));
  EXPECT_EQ(Read(Out(runner, "least")), (Floats{1, 4}));
}

TEST_F(Lite, KeepsAVariablesValueWhenTheInputIsWrittenAgainOrStateIsReset) {
  ASSERT_TRUE(Open("calls"));
  const Runner runner = Signature("delay");
  ASSERT_EQ(TfLiteSignatureRunnerAllocateTensors(runner.get()), kTfLiteOk);
  for (int step = 1; step < 5; ++step) {
    const auto now = static_cast<float>(step);
    Write(In(runner, "now"), {now, -now});
    ASSERT_EQ(TfLiteSignatureRunnerInvoke(runner.get()), kTfLiteOk);
    EXPECT_EQ(Read(Out(runner, "doubled")), (Floats{2 * now - 2, 2 - 2 * now}));
    EXPECT_EQ(TfLiteInterpreterResetVariableTensors(interpreter_), kTfLiteOk);
  }
}

TEST_F(Lite, TakesStringsAndGivesAsManyAsTheDataDecides) {
  ASSERT_TRUE(Open("calls"));
  const Runner runner = Signature("pick");
  ASSERT_EQ(ResizeIn(runner, "words", {3}), kTfLiteOk);
  ASSERT_EQ(TfLiteSignatureRunnerAllocateTensors(runner.get()), kTfLiteOk);
  const char* words[] = {"one", "", "t\0o"};
  const int lengths[] = {3, 0, 3};
  ASSERT_EQ(TfLiteOpaqueTensorWriteStrings(Opaque(In(runner, "words")), words, 3, lengths),
            kTfLiteOk);
  Write<char>(In(runner, "mask"), {0, 1, 1});
  ASSERT_EQ(TfLiteSignatureRunnerInvoke(runner.get()), kTfLiteOk);
  EXPECT_EQ(DimsOf(Out(runner, "kept")), Ints{2});
  EXPECT_EQ(StringsOf(Out(runner, "kept")), (std::vector<std::string>{"", {"t\0o", 3}}));

  ASSERT_EQ(TfLiteOpaqueTensorWriteString(Opaque(In(runner, "words")), "alone", 5), kTfLiteOk);
  Write<char>(In(runner, "mask"), {1, 0, 0});
  ASSERT_EQ(TfLiteSignatureRunnerInvoke(runner.get()), kTfLiteOk);
  EXPECT_EQ(StringsOf(Out(runner, "kept")), std::vector<std::string>{"alone"});
}

TEST_F(OurLite, ChecksStringsThatTheProgramHasPacked) {
  ASSERT_TRUE(Open("calls"));
  const Runner runner = Signature("pick");
  ASSERT_EQ(TfLiteSignatureRunnerAllocateTensors(runner.get()), kTfLiteOk);
  Write<char>(In(runner, "mask"), {1, 0, 0});
  TfLiteTensor* words = In(runner, "words");
  TfLiteIntArrayFree(std::exchange(words->dims, TfLiteIntArrayCreate(1)));
  words->dims->data[0] = 1;
  ASSERT_EQ(TfLiteTensorRealloc(16, words), kTfLiteOk);
  Write<int32_t>(words, {1, 12, 17, 0x61616161});
  EXPECT_EQ(TfLiteSignatureRunnerInvoke(runner.get()), kTfLiteError);
  EXPECT_TRUE(Reported("cut short"));
  Write<int32_t>(words, {1, 12, 16, 0x61616161});
  ASSERT_EQ(TfLiteSignatureRunnerInvoke(runner.get()), kTfLiteOk);
  EXPECT_EQ(StringsOf(Out(runner, "kept")), std::vector<std::string>{"aaaa"});
}

TEST_F(OurLite, NamesThePortsOfAFileWithoutSignaturesAfterItsTensors) {
  ASSERT_TRUE(Open("lstm"));
  EXPECT_EQ(TfLiteInterpreterGetSignatureCount(interpreter_), 0);
  EXPECT_EQ(In(Signature(nullptr), "x"), Input(0));
  EXPECT_EQ(Out(Signature(nullptr), "y"), nullptr);
  EXPECT_TRUE(Reported("has no output 'y'. It has: y0."));
}

TEST_F(Lite, CancelsOnlyTheCallThatIsUnderWay) {
  ASSERT_TRUE(Open("calls"));
  EXPECT_EQ(TfLiteInterpreterCancel(interpreter_), kTfLiteError);
  ASSERT_EQ(TfLiteInterpreterOptionsEnableCancellation(options_, true), kTfLiteOk);
  ASSERT_TRUE(Open("calls"));
  const Runner runner = Signature("count");
  ASSERT_EQ(TfLiteSignatureRunnerAllocateTensors(runner.get()), kTfLiteOk);
  Write<int64_t>(In(runner, "limit"), {int64_t{1} << 60});
  auto endless = std::async(std::launch::async, TfLiteSignatureRunnerInvoke, runner.get());
  while (endless.wait_for(std::chrono::milliseconds(2)) == std::future_status::timeout)
    EXPECT_EQ(TfLiteSignatureRunnerCancel(runner.get()), kTfLiteOk);
  EXPECT_EQ(endless.get(), kTfLiteCancelled);

  EXPECT_EQ(TfLiteInterpreterCancel(interpreter_), kTfLiteOk);
  Write<int64_t>(In(runner, "limit"), {5});
  ASSERT_EQ(TfLiteSignatureRunnerInvoke(runner.get()), kTfLiteOk);
  EXPECT_EQ(Read<int64_t>(Out(runner, "end")), std::vector<int64_t>{5});
}

}  // namespace
