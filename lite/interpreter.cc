#include "lite/interpreter.h"

#include "tensorflow/lite/c/c_api_experimental.h"

using namespace anabranch;
using namespace anabranch::lite;

namespace {

Model Load(std::string_view bytes, const TfLiteInterpreterOptions& options,
           std::atomic<bool>& is_cancelled) {
  options.Check();
  const detail::Owned<AB_ModelOptions, AB_DeleteModelOptions> chosen(
      detail::Allocated(AB_NewModelOptions()));
  AB_ModelOptionsSetThreads(chosen.get(), options.Threads());
  AB_ModelOptionsSetKeepState(chosen.get(), true);
  AB_ModelOptionsSetNumberedNames(chosen.get(), true);
  if (options.may_cancel) {
    const auto read = [](void* flag) { return static_cast<std::atomic<bool>*>(flag)->load(); };
    AB_ModelOptionsSetInterrupt(chosen.get(), read, &is_cancelled);
  }
  return Model::Adopt(detail::Call(AB_LoadTfliteBytes, bytes.data(), bytes.size(), chosen.get()));
}

int IndexAt(const std::vector<int>& indices, int32_t place, const std::string& role) {
  if (place >= 0 && place < std::ssize(indices)) return indices[place];
  Refuse("there is no " + role + " " + std::to_string(place) + ": the model has " +
         std::to_string(indices.size()));
}

int InputIndex(const TfLiteInterpreter* interpreter, int32_t input) {
  return IndexAt(interpreter->main().layout().inputs, input, "input");
}

int OutputIndex(const TfLiteInterpreter* interpreter, int32_t output) {
  return IndexAt(interpreter->main().layout().outputs, output, "output");
}

}  // namespace

std::span<const int> anabranch::lite::DimsArgument(const int* dims, int32_t count) {
  if (count < 0 || (dims == nullptr && count > 0)) Refuse("the dims are null, or fewer than none");
  return {dims, static_cast<size_t>(count)};
}

TfLiteInterpreter::TfLiteInterpreter(const TfLiteModel& file,
                                     const TfLiteInterpreterOptions& options)
    : reporter(options.reporter),
      may_cancel(options.may_cancel),
      layout(file.layout),
      model(Load(file.bytes, options, is_cancelled)) {
  for (const auto& [index, subgraph] : layout->subgraphs)
    subgraphs.try_emplace(index, subgraph, model.signature(std::to_string(index)));
}

TfLiteStatus TfLiteInterpreter::Allocate(Subgraph& subgraph) const {
  is_cancelled = false;
  return reporter.Guard([&] {
    if (subgraph.Allocate()) ResetState();
  });
}

TfLiteStatus TfLiteInterpreter::Invoke(Subgraph& subgraph) const {
  is_cancelled = false;
  return reporter.Guard([&] { subgraph.Run(); });
}

TfLiteStatus TfLiteInterpreter::Cancel() const {
  is_cancelled = true;
  return may_cancel ? kTfLiteOk : kTfLiteError;
}

// TFLite resets no resource variable.
void TfLiteInterpreter::ResetState() const {
  is_cancelled = false;
  if (model.has_recurrent_state()) model.ResetState();
}

TfLiteInterpreter* TfLiteInterpreterCreate(const TfLiteModel* model,
                                           const TfLiteInterpreterOptions* options) {
  const TfLiteInterpreterOptions defaults;
  const TfLiteInterpreterOptions& chosen = options == nullptr ? defaults : *options;
  return chosen.reporter.Guard([&] {
    if (model == nullptr) Refuse("the model is null");
    return new TfLiteInterpreter(*model, chosen);
  });
}

void TfLiteInterpreterDelete(TfLiteInterpreter* interpreter) { delete interpreter; }

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->main().layout().inputs.size());
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter* interpreter) {
  return static_cast<int32_t>(interpreter->main().layout().outputs.size());
}

const int* TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter->main().layout().inputs.data();
}

const int* TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter* interpreter) {
  return interpreter->main().layout().outputs.data();
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter, int32_t input) {
  int index = -1;
  interpreter->reporter.Guard([&] { index = InputIndex(interpreter, input); });
  return index;
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter,
                                              int32_t output) {
  int index = -1;
  interpreter->reporter.Guard([&] { index = OutputIndex(interpreter, output); });
  return index;
}

TfLiteTensor* TfLiteInterpreterGetTensor(const TfLiteInterpreter* interpreter, int index) {
  return interpreter->reporter.Guard([&] { return &interpreter->main().port(index); });
}

TfLiteTensor* TfLiteInterpreterGetInputTensor(const TfLiteInterpreter* interpreter, int32_t input) {
  return interpreter->reporter.Guard(
      [&] { return &interpreter->main().port(InputIndex(interpreter, input)); });
}

const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter* interpreter,
                                                     int32_t output) {
  return interpreter->reporter.Guard(
      [&] { return &interpreter->main().port(OutputIndex(interpreter, output)); });
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter* interpreter, int32_t input,
                                                const int* dims, int32_t num_dims) {
  return interpreter->reporter.Guard([&] {
    interpreter->main().Resize(InputIndex(interpreter, input), DimsArgument(dims, num_dims));
  });
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                           int index,
                                                           const TfLiteCustomAllocation* memory,
                                                           int64_t flags) {
  return interpreter->reporter.Guard([&] {
    constexpr int kAlignment = 64;
    if (memory == nullptr) Refuse("the custom allocation is null");
    if ((flags & kTfLiteCustomAllocationFlagsSkipAlignCheck) == 0 &&
        reinterpret_cast<uintptr_t>(memory->data) % kAlignment != 0)
      Refuse("a custom allocation must be aligned to 64 bytes");
    interpreter->main().UseMemory(index, *memory);
  });
}

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter* interpreter) {
  return interpreter->Allocate(interpreter->main());
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter* interpreter) {
  return interpreter->Invoke(interpreter->main());
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter* interpreter) {
  return interpreter->Cancel();
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter) {
  return interpreter->reporter.Guard([&] { interpreter->ResetState(); });
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                      TfLiteDelegate* delegate) {
  const TfLiteStatus status = interpreter->reporter.Guard([&] { CheckDelegate(delegate); });
  return status == kTfLiteOk ? kTfLiteOk : kTfLiteDelegateError;
}
