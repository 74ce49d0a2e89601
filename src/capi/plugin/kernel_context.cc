// tensorflow/c/kernels.h: what a kernel sees while it runs.
#include <algorithm>

#include "base/memory.h"
#include "capi/plugin/plugin.h"
#include "format/bytes/wire.h"
#include "graph/graph.h"
#include "runtime/session/device_name.h"

using namespace ab;
using namespace ab::capi;

namespace {

// Kernels that were written for TensorFlow use aligned loads.
Tensor Aligned(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.bytes()) % kAlignment == 0 ? tensor : tensor.Clone();
}

Tensor NewTensor(DType type, const int64_t* dims, int num_dims) {
  const Shape shape = ToShape(dims, num_dims);
  Require(shape.is_complete(), "a tensor cannot have the shape {}", shape);
  return {type, shape};
}

const Origin& OriginOf(const TF_OpKernelContext* context) {
  return NotNull(context->call.environment().shared_resources, "the session").origin;
}

}  // namespace

const Tensor& TF_OpKernelContext::Input(int index) const {
  if (index < 0 || index >= call.num_inputs()) throw OutOfRange("the op has no input {}", index);
  return call.input(index);
}

DType TF_OpKernelContext::OutputType(int index) const {
  if (index < 0 || index >= call.num_outputs()) throw OutOfRange("the op has no output {}", index);
  return call.instance().output_types[index];
}

std::pair<int, int> TF_OpKernelContext::InputRange(std::string_view name) const {
  int first = 0;
  for (const Parameter& input : call.instance().op->signature().inputs) {
    const int count = CountOf(input, call.attrs());
    if (input.name == name) return {first, first + count};
    first += count;
  }
  throw InvalidArgument("the op has no input '{}'", name);
}

Tensor TF_OpKernelContext::ValueOf(int index) {
  const Tensor& input = Input(index);
  return IsRef(call.instance().input_types[index]) ? Borrow(index) : Aligned(input);
}

Tensor TF_OpKernelContext::Borrow(int index) {
  auto& variable = Input(index).object<Variable>();
  const std::lock_guard lock(mutex);
  Tensor& own = borrowed[&variable];
  if (!own) {
    const DType type = variable.Peek().value.dtype();
    variable.Update(type, [&](Tensor& value) { own = value = Aligned(value); });
  }
  // Under a buffer of its own, so that the variable's does not count as exposed ever after.
  return Tensor::Adopt(own.dtype(), own.shape(), own.bytes(), [keep = own] {});
}

void TF_OpKernelContext::SetOutput(int index, Tensor value) {
  const DType wanted = RuntimeType(OutputType(index));
  Require(value.dtype() == wanted, "output {} must be {}, not {}", index, wanted, value.dtype());
  call.SetOutput(index, std::move(value));
}

void TF_OpKernelContext::Defer(int change) {
  const std::lock_guard lock(mutex);
  deferred += change;
  finished.notify_all();
}

void TF_OpKernelContext::Finish() {
  std::unique_lock lock(mutex);
  finished.wait(lock, [&] { return deferred <= 0; });
  for (const auto& [variable, value] : borrowed) variable->NoteWrite();
  ThrowIfFailed(failure);
  for (int i = 0; i < call.num_outputs(); ++i) {
    if (!call.output(i)) throw Internal("the plugin's kernel did not set output {}", i);
  }
}

void TF_OpKernelContext_Failure(TF_OpKernelContext* context, TF_Status* status) {
  const std::lock_guard lock(context->mutex);
  if (context->failure.code == Code::kOk) Guard(nullptr, [&] { context->failure = *status; });
}

int TF_NumInputs(TF_OpKernelContext* context) { return context->call.num_inputs(); }

int TF_NumOutputs(TF_OpKernelContext* context) { return context->call.num_outputs(); }

TF_DataType TF_InputDatatype(TF_OpKernelContext* context, int index) {
  return Guard(nullptr,
               [&] { return ToC(WithoutRef(context->call.instance().input_types.at(index))); });
}

TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext* context, int index) {
  return Guard(nullptr, [&] { return ToC(WithoutRef(context->OutputType(index))); });
}

void TF_GetInput(TF_OpKernelContext* context, int index, TF_Tensor** tensor, TF_Status* status) {
  Guard(status, [&] { *tensor = Wrap(context->ValueOf(index)); });
}

void TF_InputRange(TF_OpKernelContext* context, const char* name, TF_InputRange_Args* range) {
  range->start = range->stop = -1;
  Guard(range->status,
        [&] { std::tie(range->start, range->stop) = context->InputRange(Text(name)); });
}

void TF_SetOutput(TF_OpKernelContext* context, int index, const TF_Tensor* tensor,
                  TF_Status* status) {
  Guard(status, [&] { context->SetOutput(index, Unwrap(tensor)); });
}

TF_Tensor* TF_AllocateOutput(TF_OpKernelContext* context, int index, TF_DataType /*type*/,
                             const int64_t* dims, int num_dims, size_t /*length*/,
                             TF_Status* status) {
  return Guard(status, [&] {
    context->SetOutput(index, NewTensor(context->OutputType(index), dims, num_dims));
    return Wrap(context->call.output(index));
  });
}

TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext* context, const int* /*candidates*/,
                                           int /*num_candidates*/, int index, const int64_t* dims,
                                           int num_dims, int* forwarded, TF_Status* status) {
  if (forwarded != nullptr) *forwarded = -1;
  return TF_AllocateOutput(context, index, TF_FLOAT, dims, num_dims, 0, status);
}

TF_Tensor* TF_GetMutableOutput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return Guard(status, [&] {
    context->OutputType(index);
    if (!context->call.output(index)) throw FailedPrecondition("output {} has not been set", index);
    return Wrap(context->call.output(index));
  });
}

TF_Tensor* TF_AllocateTemp(TF_OpKernelContext* /*context*/, TF_DataType type, const int64_t* dims,
                           int num_dims, TF_AllocatorAttributes* attributes, TF_Status* status) {
  return Guard(status, [&] {
    Require(attributes == nullptr || attributes->struct_size != 0,
            "set struct_size to TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE");
    return Wrap(NewTensor(ToDType(type), dims, num_dims));
  });
}

void TF_IncNumDeferredOps(TF_OpKernelContext* context) { context->Defer(1); }

void TF_DecNumDeferredOps(TF_OpKernelContext* context) { context->Defer(-1); }

uint64_t TF_GetFrameId(TF_OpKernelContext* /*context*/) { return 0; }

int64_t TF_GetIterId(TF_OpKernelContext* /*context*/) { return 0; }

int64_t TF_StepId(TF_OpKernelContext* context) { return context->call.environment().step_id; }

int64_t TF_GetStepId(TF_OpKernelContext* context) { return TF_StepId(context); }

int TF_GetGraphDefVersion(TF_OpKernelContext* /*context*/) { return kGraphDefVersion; }

TF_StringView TF_GetDeviceName(TF_OpKernelContext* context) {
  return ViewOf(context->call.environment().device);
}

int TF_GetDeviceId(TF_OpKernelContext* context) {
  return Guard(nullptr, [&] {
    return DeviceName::Of(context->call.environment().device).index().value_or(0);
  });
}

bool TF_IsHostMemoryInput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return Guard(status, [&] { return static_cast<bool>(context->Input(index)); });
}

bool TF_IsHostMemoryOutput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return Guard(status, [&] { return context->OutputType(index) != DType::kInvalid; });
}

TF_StringView TF_GetOpKernelName(TF_OpKernelContext* context) {
  TF_OpKernelConstruction node{context->call.instance()};
  return TF_OpKernelConstruction_GetName(&node);
}

TF_StringView TF_GetResourceMgrDefaultContainerName(TF_OpKernelContext* /*context*/) {
  return ViewOf("localhost");
}

TF_StringView TF_GetOpKernelRequestedInput(TF_OpKernelContext* context, size_t index) {
  for (const Parameter& input : context->call.instance().op->signature().inputs) {
    if (std::cmp_less(index, context->InputRange(input.name).second)) return ViewOf(input.name);
  }
  return ViewOf("");
}

void TF_GetSerializedFunctionDefLibrary(TF_OpKernelContext* context, TF_Buffer* library,
                                        TF_Status* status) {
  Guard(status, [&] { Fill(library, OriginOf(context).functions()); });
}

void TF_GetSerializedConfigProto(TF_OpKernelContext* context, TF_Buffer* config,
                                 TF_Status* status) {
  Guard(status, [&] { Fill(config, OriginOf(context).config); });
}

void TF_GetSerializedResourceHandleProto(TF_OpKernelContext* context, int index, TF_Buffer* handle,
                                         TF_Status* status) {
  Guard(status, [&] {
    constexpr int kDevice = 1, kContainer = 2, kName = 3;
    std::string bytes;
    AppendField(bytes, kDevice, context->call.environment().device);
    AppendField(bytes, kContainer, "localhost");
    AppendField(bytes, kName, context->Input(index).object<Variable>().name());
    Fill(handle, bytes);
  });
}
