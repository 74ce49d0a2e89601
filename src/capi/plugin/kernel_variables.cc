// tensorflow/c/kernels_experimental.h
#include <set>

#include "base/fork.h"
#include "capi/plugin/plugin.h"
#include "framework/prepared.h"

using namespace ab;
using namespace ab::capi;

struct TF_VariableInputLockHolder {
  std::vector<Tensor> handles;
  std::vector<std::unique_lock<ab::RecursiveMutex>> locks;
};

namespace {

void AssignInput(TF_OpKernelContext& context, int index, int value_index, bool validate_shape) {
  auto& variable = context.Input(index).object<Variable>();
  const Tensor& value = context.Input(value_index);
  const std::lock_guard lock(variable.mutex());
  const Tensor old = variable.Peek().value;
  Require(!validate_shape || !old || old.shape() == value.shape(),
          "the {} has the shape {}, but the value has {}", variable.Describe(), old.shape(),
          value.shape());
  variable.Assign(value);
  const std::lock_guard own(context.mutex);
  context.borrowed.erase(&variable);
}

void RunOnInputs(TF_OpKernelContext& context, std::string_view op) {
  std::vector<Tensor> inputs;
  for (int i = 0; i < context.call.num_inputs(); ++i) inputs.push_back(context.Input(i));
  context.SetOutput(0, RunOnce(op, std::move(inputs)).front());
}

}  // namespace

bool TF_IsRefInput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return Guard(status, [&] {
    return context->Input(index) && IsRef(context->call.instance().input_types[index]);
  });
}

void TF_GetInputByName(TF_OpKernelContext* context, const char* name, TF_Tensor** tensor,
                       TF_Status* status) {
  Guard(status, [&] {
    const auto [first, end] = context->InputRange(Text(name));
    Require(end == first + 1, "the input '{}' is a list", name);
    *tensor = Wrap(context->ValueOf(first));
  });
}

void TF_GetInputTensorFromVariable(TF_OpKernelContext* context, int index, bool /*lock_held*/,
                                   bool /*is_variant*/, bool /*sparse*/, TF_CopyFunction /*copy*/,
                                   TF_Tensor** tensor, TF_Status* status) {
  Guard(status, [&] { *tensor = Wrap(context->Borrow(index)); });
}

void TF_MaybeLockVariableInputMutexesInOrder(TF_OpKernelContext* context, bool /*do_lock*/,
                                             bool /*sparse*/, const int* inputs, size_t count,
                                             TF_CopyFunction /*copy*/,
                                             TF_VariableInputLockHolder** holder,
                                             TF_Status* status) {
  Guard(status, [&] {
    auto made = std::make_unique<TF_VariableInputLockHolder>();
    std::set<Variable*> in_order;
    for (const int index : Items(inputs, static_cast<int>(count))) {
      in_order.insert(&made->handles.emplace_back(context->Input(index)).object<Variable>());
    }
    for (Variable* variable : in_order) made->locks.emplace_back(variable->mutex());
    *holder = made.release();
  });
}

void TF_ReleaseVariableInputLockHolder(TF_VariableInputLockHolder* holder) { delete holder; }

void TF_AssignVariable(TF_OpKernelContext* context, int index, int value_index, bool validate_shape,
                       TF_CopyFunction /*copy*/, TF_Status* status) {
  Guard(status, [&] { AssignInput(*context, index, value_index, validate_shape); });
}

void TF_AssignRefVariable(TF_OpKernelContext* context, int index, int output_index, int value_index,
                          bool /*use_locking*/, bool validate_shape, TF_CopyFunction /*copy*/,
                          TF_Status* status) {
  Guard(status, [&] {
    AssignInput(*context, index, value_index, validate_shape);
    context->SetOutput(output_index, context->Input(index));
  });
}

void TF_AssignUpdateVariable(TF_OpKernelContext* context, int index, int value_index, int op,
                             int /*is_variant*/, TF_CopyFunction /*copy*/,
                             void (*update)(TF_OpKernelContext* context, TF_Tensor* variable,
                                            TF_Tensor* value, int op),
                             TF_Status* status) {
  Guard(status, [&] {
    const std::lock_guard lock(context->Input(index).object<Variable>().mutex());
    const Tensor elements = context->Borrow(index);
    const Tensor value = context->ValueOf(value_index);
    Require(elements.shape() == value.shape(), "a variable of shape {} cannot be updated with {}",
            elements.shape(), value.shape());
    update(context, Wrap(elements), Wrap(value), op);
  });
}

void TF_OpKernelContext_ForwardRefInputToRefOutput(TF_OpKernelContext* context, int32_t index,
                                                   int32_t output_index) {
  TF_Status status;
  Guard(&status, [&] { context->SetOutput(output_index, context->Input(index)); });
  TF_OpKernelContext_Failure(context, &status);
}

void TF_TemporaryVariable(TF_OpKernelContext* context, TF_DataType type, const int64_t* dims,
                          int num_dims, TF_StringView* name,
                          void (* /*allocate*/)(TF_OpKernelContext*, TF_Tensor*, TF_DataType,
                                                const int64_t*, int, TF_Status*),
                          TF_Status* status) {
  Guard(status, [&] {
    const auto variable =
        std::make_shared<Variable>(std::string(BytesOf(NotNull(name, "the name").data, name->len)));
    variable->Assign(Tensor::Zeros(ToDType(type), ToShape(dims, num_dims)));
    context->SetOutput(0, Tensor::OfObject(DType::kResource, variable));
  });
}

void TF_DestroyTemporaryVariable(TF_OpKernelContext* context, int index, TF_StringView* /*name*/,
                                 TF_Status* status) {
  Guard(status, [&] {
    auto& variable = context->Input(index).object<Variable>();
    context->SetOutput(0, variable.Read(context->OutputType(0)));
    variable.Destroy();
  });
}

void TF_AddNVariant(TF_OpKernelContext* context,
                    void (* /*add*/)(TF_OpKernelContext*, TF_Tensor*, TF_Tensor*, TF_Tensor*),
                    TF_Status* status) {
  Guard(status, [&] { RunOnInputs(*context, "AddN"); });
}

void TF_ZerosLikeVariant(TF_OpKernelContext* context,
                         void (* /*zeros_like*/)(TF_OpKernelContext*, TF_Tensor*, TF_Tensor*),
                         TF_Status* status) {
  Guard(status, [&] { RunOnInputs(*context, "ZerosLike"); });
}
