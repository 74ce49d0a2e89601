#include "framework/widen.h"

#include <algorithm>

#include "framework/derived.h"

namespace ab {
namespace {

using Narrow = Types<Half, BFloat16>;

DType Widened(DType type) { return kSixteenBitFloats.contains(type) ? DType::kFloat : type; }

Tensor Widened(const Tensor& tensor) {
  if (!kSixteenBitFloats.contains(tensor.dtype())) return tensor;
  Tensor wide(DType::kFloat, tensor.shape());
  Dispatch<Narrow>(tensor.dtype(), [&]<class T> {
    std::ranges::transform(tensor.values<T>(), wide.data<float>(),
                           [](T value) { return static_cast<float>(value); });
  });
  return wide;
}

void RoundInto(const Tensor& wide, Tensor& narrow) {
  Dispatch<Narrow>(narrow.dtype(), [&]<class T> {
    std::ranges::transform(wide.values<float>(), narrow.data<T>(), [](float x) { return T(x); });
  });
}

// One copy serves every shape, and gives way in turn to its packed form.
std::shared_ptr<const Tensor> WidenedConstant(const Tensor& constant) {
  return Derive<Tensor>(constant, "widened", [&] {
    Tensor wide = Widened(constant);
    wide.AllowShelving();
    return wide;
  });
}

InstancePtr Widened(const OpInstance& narrow) {
  auto wide = std::make_shared<OpInstance>(narrow);
  for (DType& type : wide->input_types) type = Widened(type);
  for (DType& type : wide->output_types) type = Widened(type);
  wide->main_type = Widened(wide->main_type);
  return wide;
}

void RunWidened(const OpInstance& wide, const Kernel& kernel, const std::vector<Fact>& facts,
                Call& call) {
  const bool allocates = wide.op->allocates_outputs;
  std::vector<Tensor> tensors(call.num_inputs() + call.num_outputs());
  std::vector<Tensor*> operands(tensors.size());
  std::ranges::transform(tensors, operands.begin(), [](Tensor& tensor) { return &tensor; });
  const auto inputs = std::span(operands).first(call.num_inputs());
  const auto outputs = std::span(operands).last(call.num_outputs());
  const auto is_narrow = [&](int i) {
    return call.instance().output_types[i] != wide.output_types[i];
  };

  for (int i = 0; i < call.num_inputs(); ++i) {
    *inputs[i] = facts[i].value ? facts[i].value : Widened(call.input(i));
  }
  for (int i = 0; i < call.num_outputs() && !allocates; ++i) {
    *outputs[i] = is_narrow(i) ? Tensor(DType::kFloat, call.output(i).shape()) : call.output(i);
  }
  Call wide_call(wide, inputs, outputs, call.environment());
  kernel(wide_call);
  for (int i = 0; i < call.num_outputs(); ++i) {
    if (is_narrow(i)) {
      RoundInto(*outputs[i], allocates ? call.Allocate(i, outputs[i]->shape()) : call.output(i));
    } else if (allocates) {
      call.SetOutput(i, std::move(*outputs[i]));
    }
  }
}

}  // namespace

bool NeedsWidening(const Site& site) {
  const auto is_narrow = [](DType type) { return kSixteenBitFloats.contains(type); };
  return std::ranges::any_of(site.instance().input_types, is_narrow) ||
         std::ranges::any_of(site.instance().output_types, is_narrow);
}

Kernel PrepareWidened(const Site& site) {
  std::vector<Fact> inputs(site.num_inputs());
  std::vector<const Fact*> addresses(site.num_inputs());
  std::vector<std::shared_ptr<const Tensor>> constants;
  for (int i = 0; i < site.num_inputs(); ++i) {
    Tensor value = site.fact(i).value;
    if (kSixteenBitFloats.contains(value.dtype()))
      value = *constants.emplace_back(WidenedConstant(value));
    inputs[i] = {Widened(site.dtype(i)), site.shape(i), std::move(value)};
    addresses[i] = &inputs[i];
  }
  std::vector<Fact> outputs(site.num_outputs());
  for (int i = 0; i < site.num_outputs(); ++i) {
    outputs[i] = {Widened(site.output_dtype(i)), site.output_shape(i)};
  }
  InstancePtr wide = Widened(site.instance());
  Kernel kernel = wide->op->prepare(Site(*wide, addresses, outputs));
  return [wide = std::move(wide), kernel = std::move(kernel), constants = std::move(constants),
          inputs = std::move(inputs)](Call& call) { RunWidened(*wide, kernel, inputs, call); };
}

}  // namespace ab
