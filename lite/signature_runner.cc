#include <algorithm>

#include "lite/interpreter.h"
#include "tensorflow/lite/c/c_api_experimental.h"

using namespace anabranch::lite;

struct TfLiteSignatureRunner {
  int IndexOf(const NamedIndices& ports, const char* name, const std::string& role) const {
    const std::string wanted = name == nullptr ? "" : name;
    if (const auto found = ports.find(wanted); found != ports.end()) return found->second;
    std::string names;
    for (const auto& port : ports) names += (names.empty() ? "" : ", ") + port.first;
    Refuse("the signature '" + signature.key + "' has no " + role + " '" + wanted +
           "'. It has: " + names + ".");
  }

  const TfLiteInterpreter& interpreter;
  const SignatureLayout& signature;
  Subgraph& subgraph = interpreter.subgraphs.at(signature.subgraph);
};

namespace {

const char* NameAt(const NamedIndices& ports, int32_t index) {
  return index >= 0 && index < std::ssize(ports) ? std::next(ports.begin(), index)->first.c_str()
                                                 : nullptr;
}

void RequireOpenSizes(const Port& input, std::span<const int> dims) {
  const std::span<const int> declared = DeclaredDims(input);
  if (std::ranges::equal(declared, dims, [](int size, int to) { return size < 0 || size == to; }))
    return;
  Refuse(std::string("'") + input.name + "' is " +
         anabranch::ToString(anabranch::Shape(declared.begin(), declared.end())) +
         ", and a signature's runner changes only the sizes that are open. Use "
         "TfLiteInterpreterResizeInputTensor.");
}

}  // namespace

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->layout->signatures.size());
}

const char* TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter* interpreter, int32_t index) {
  const std::vector<SignatureLayout>& all = interpreter->layout->signatures;
  return index >= 0 && index < std::ssize(all) ? all[index].key.c_str() : nullptr;
}

TfLiteSignatureRunner* TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter* interpreter,
                                                           const char* key) {
  return interpreter->reporter.Guard([&] {
    if (key == nullptr) return new TfLiteSignatureRunner{*interpreter, interpreter->layout->main};
    std::string keys;
    for (const SignatureLayout& signature : interpreter->layout->signatures) {
      if (signature.key == key) return new TfLiteSignatureRunner{*interpreter, signature};
      keys += (keys.empty() ? "" : ", ") + signature.key;
    }
    Refuse(std::string("the model has no signature '") + key +
           "'. It has: " + (keys.empty() ? "none" : keys) + ".");
  });
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner* runner) { delete runner; }

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner* runner) {
  return runner->signature.inputs.size();
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner* runner) {
  return runner->signature.outputs.size();
}

const char* TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner* runner, int32_t index) {
  return NameAt(runner->signature.inputs, index);
}

const char* TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner* runner, int32_t index) {
  return NameAt(runner->signature.outputs, index);
}

TfLiteTensor* TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner* runner, const char* name) {
  return runner->interpreter.reporter.Guard([&] {
    return &runner->subgraph.port(runner->IndexOf(runner->signature.inputs, name, "input"));
  });
}

const TfLiteTensor* TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner* runner,
                                                         const char* name) {
  return runner->interpreter.reporter.Guard([&] {
    return &runner->subgraph.port(runner->IndexOf(runner->signature.outputs, name, "output"));
  });
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner* runner, const char* name,
                                                    const int* dims, int32_t num_dims) {
  return runner->interpreter.reporter.Guard([&] {
    const int index = runner->IndexOf(runner->signature.inputs, name, "input");
    const std::span<const int> sizes = DimsArgument(dims, num_dims);
    RequireOpenSizes(runner->subgraph.port(index), sizes);
    runner->subgraph.Resize(index, sizes);
  });
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner* runner) {
  return runner->interpreter.Allocate(runner->subgraph);
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner* runner) {
  return runner->interpreter.Invoke(runner->subgraph);
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner) {
  return runner->interpreter.Cancel();
}
