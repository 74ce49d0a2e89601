// The tests whose suite is `Lite` pass on TensorFlow's own library too. Those of `OurLite` are
// about where ours differs or says more.
#pragma once

#include <gtest/gtest.h>
#include <tensorflow/lite/c/c_api_experimental.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

using Floats = std::vector<float>;
using Ints = std::vector<int>;
using Runner = std::unique_ptr<TfLiteSignatureRunner, decltype(&TfLiteSignatureRunnerDelete)>;

inline std::string PathOf(const std::string& name) {
  return "tests/data/tflite/" + name + ".tflite";
}

inline void Append(void* messages, const char* format, va_list arguments) {
  char line[1024];
  std::vsnprintf(line, sizeof line, format, arguments);
  *static_cast<std::string*>(messages) += line;
}

inline Ints DimsOf(const TfLiteTensor* tensor) {
  Ints dims(TfLiteTensorNumDims(tensor));
  for (int axis = 0; int& size : dims) size = TfLiteTensorDim(tensor, axis++);
  return dims;
}

template <class T = float>
std::vector<T> Read(const TfLiteTensor* tensor) {
  std::vector<T> values(TfLiteTensorByteSize(tensor) / sizeof(T));
  EXPECT_EQ(TfLiteTensorCopyToBuffer(tensor, values.data(), values.size() * sizeof(T)), kTfLiteOk);
  return values;
}

template <class T = float>
void Write(TfLiteTensor* tensor, const std::vector<T>& values) {
  EXPECT_EQ(TfLiteTensorCopyFromBuffer(tensor, values.data(), values.size() * sizeof(T)),
            kTfLiteOk);
}

class Lite : public testing::Test {
 protected:
  Lite() { TfLiteInterpreterOptionsSetErrorReporter(options_, Append, &messages_); }
  ~Lite() override {
    TfLiteInterpreterDelete(interpreter_);
    TfLiteInterpreterOptionsDelete(options_);
  }

  bool Open(const std::string& name) {
    TfLiteModel* model = TfLiteModelCreateFromFile(PathOf(name).c_str());
    TfLiteInterpreterDelete(interpreter_);
    interpreter_ = TfLiteInterpreterCreate(model, options_);
    TfLiteModelDelete(model);
    return interpreter_ != nullptr;
  }

  Runner Signature(const char* key) {
    return {TfLiteInterpreterGetSignatureRunner(interpreter_, key), TfLiteSignatureRunnerDelete};
  }

  TfLiteTensor* Input(int index) { return TfLiteInterpreterGetInputTensor(interpreter_, index); }
  const TfLiteTensor* Output(int index) {
    return TfLiteInterpreterGetOutputTensor(interpreter_, index);
  }
  TfLiteStatus Allocate() { return TfLiteInterpreterAllocateTensors(interpreter_); }
  TfLiteStatus Invoke() { return TfLiteInterpreterInvoke(interpreter_); }
  TfLiteStatus Resize(int input, const Ints& dims) {
    return TfLiteInterpreterResizeInputTensor(interpreter_, input, dims.data(), dims.size());
  }

  testing::AssertionResult Reported(const std::string& text) {
    const std::string heard = std::exchange(messages_, "");
    if (heard.find(text) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the reporter heard: " << heard;
  }

  std::string messages_;
  TfLiteInterpreterOptions* options_ = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreter* interpreter_ = nullptr;
};

class OurLite : public Lite {};
