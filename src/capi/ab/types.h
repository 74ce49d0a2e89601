// What the opaque types of anabranch/model.h are.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "anabranch/model.h"
#include "capi/eager/types.h"
#include "runtime/model/shared_model.h"

namespace ab::capi {

// Ports as C sees them. The ports must outlive it.
class Specs {
 public:
  explicit Specs(const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      specs_.push_back({port.name.c_str(), tensor_names_.emplace_back(port.tensor.name()).c_str(),
                        ToC(port.dtype), port.shape.rank(), port.shape.data()});
    }
  }
  Specs(const Specs&) = delete;
  Specs& operator=(const Specs&) = delete;

  int size() const { return static_cast<int>(specs_.size()); }
  const AB_TensorSpec* at(int index) const {
    return index >= 0 && index < size() ? &specs_[index] : nullptr;
  }

 private:
  std::deque<std::string> tensor_names_;
  std::vector<AB_TensorSpec> specs_;
};

// They refer to the client's names.
std::vector<NamedInput> NamedInputs(const char* const* names, TF_Tensor* const* tensors, int count);

}  // namespace ab::capi

struct AB_Signature {
  AB_Signature(ab::SharedModel& owner, const ab::ModelSignature& own)
      : shared(owner),
        model(*owner.Get()),
        signature(own),
        function_name(model.FunctionName(own)),
        trainable_name("__trainable" + function_name),
        inputs(own.inputs),
        outputs(own.outputs) {}

  ab::SharedModel& shared;
  const ab::Model& model;
  const ab::ModelSignature& signature;
  const std::string function_name;
  const std::string trainable_name;
  const ab::capi::Specs inputs;
  const ab::capi::Specs outputs;
};

struct AB_Model {
  explicit AB_Model(std::shared_ptr<ab::SharedModel> own) : shared(std::move(own)) {
    for (const ab::ModelSignature& each : model.signatures())
      signatures.emplace_back(*shared, each);
  }

  const std::shared_ptr<ab::SharedModel> shared;
  const ab::Model& model = *shared->Get();  // It stays loaded until it is abandoned.
  const ab::capi::Specs variables{model.variables()};
  std::deque<AB_Signature> signatures;
};
