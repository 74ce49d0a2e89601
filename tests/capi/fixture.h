// A graph and a session over the plain C API.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/c/c_api_experimental.h"

namespace capi_test {

template <class T, void (*kDelete)(T*)>
struct Owned : std::unique_ptr<T, void (*)(T*)> {
  explicit Owned(T* object = nullptr) : std::unique_ptr<T, void (*)(T*)>(object, kDelete) {}
  operator T*() const { return this->get(); }
};

using Buffer = Owned<TF_Buffer, TF_DeleteBuffer>;
using Function = Owned<TF_Function, TF_DeleteFunction>;
using Graph = Owned<TF_Graph, TF_DeleteGraph>;
using SessionOptions = Owned<TF_SessionOptions, TF_DeleteSessionOptions>;
using Tensor = Owned<TF_Tensor, TF_DeleteTensor>;
using Floats = std::vector<float>;
using Shape = std::vector<int64_t>;

inline Tensor MakeTensor(const Shape& shape, const Floats& values) {
  Tensor tensor(TF_AllocateTensor(TF_FLOAT, shape.data(), std::ssize(shape), 4 * values.size()));
  std::ranges::copy(values, static_cast<float*>(TF_TensorData(tensor)));
  return tensor;
}

inline Floats ValuesOf(const TF_Tensor* tensor) {
  if (tensor == nullptr) return {};
  const auto* values = static_cast<const float*>(TF_TensorData(tensor));
  return {values, values + TF_TensorElementCount(tensor)};
}

inline std::string BytesOf(const TF_Buffer* buffer) {
  return {static_cast<const char*>(buffer->data), buffer->length};
}

class Fixture : public testing::Test {
 protected:
  using SetAttrs = std::function<void(TF_OperationDescription*)>;
  using Feeds = std::vector<std::pair<TF_Output, TF_Tensor*>>;

  ~Fixture() override {
    if (session_ != nullptr) TF_DeleteSession(session_, status_);
  }

  testing::AssertionResult Is(TF_Code code, const std::string& text = "") const {
    const std::string message = TF_Message(status_);
    if (TF_GetCode(status_) == code && message.find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "code " << TF_GetCode(status_) << ": " << message;
  }

  // The operation is null if it was refused.
  TF_Output Add(TF_Graph* graph, const char* op, const char* name,
                const std::vector<TF_Output>& inputs = {}, const SetAttrs& set_attrs = {}) {
    TF_OperationDescription* description = TF_NewOperation(graph, op, name);
    for (const TF_Output input : inputs) TF_AddInput(description, input);
    if (set_attrs) set_attrs(description);
    return {TF_FinishOperation(description, status_), 0};
  }

  TF_Output Placeholder(TF_Graph* graph, const char* name, const Shape& shape = {}) {
    return Add(graph, "Placeholder", name, {}, [&](TF_OperationDescription* description) {
      TF_SetAttrType(description, "dtype", TF_FLOAT);
      TF_SetAttrShape(description, "shape", shape.data(), std::ssize(shape));
    });
  }

  TF_Output Constant(TF_Graph* graph, const char* name, float value) {
    return Add(graph, "Const", name, {}, [&](TF_OperationDescription* description) {
      TF_SetAttrType(description, "dtype", TF_FLOAT);
      TF_SetAttrTensor(description, "value", MakeTensor({}, {value}), status_);
    });
  }

  Shape ShapeOf(TF_Output output) {
    Shape shape(std::max(0, TF_GraphGetTensorNumDims(graph_, output, status_)));
    TF_GraphGetTensorShape(graph_, output, shape.data(), std::ssize(shape), status_);
    return shape;
  }

  // What a function whose last parameters are a buffer and a status puts in the buffer.
  template <class F, class... Args>
  std::string Filled(F function, const Args&... args) {
    const Buffer buffer(TF_NewBuffer());
    function(args..., buffer, status_);
    return BytesOf(buffer);
  }

  TF_Session* session() {
    const SessionOptions options(TF_NewSessionOptions());
    if (session_ == nullptr) session_ = TF_NewSession(graph_, options, status_);
    return session_;
  }

  // Empty on an error.
  Floats Fetch(TF_Output output, const Feeds& feeds = {}, const TF_Buffer* options = nullptr,
               TF_Buffer* metadata = nullptr) {
    std::vector<TF_Output> inputs;
    std::vector<TF_Tensor*> values;
    for (const auto& [input, value] : feeds) {
      inputs.push_back(input);
      values.push_back(value);
    }
    TF_Tensor* result = nullptr;
    TF_SessionRun(session(), options, inputs.data(), values.data(), std::ssize(feeds), &output,
                  &result, 1, nullptr, 0, metadata, status_);
    return ValuesOf(Tensor(result));
  }

  Owned<TF_Status, TF_DeleteStatus> status_{TF_NewStatus()};
  Graph graph_{TF_NewGraph()};
  TF_Session* session_ = nullptr;
};

}  // namespace capi_test
