#pragma once

#include <optional>

#include "cli/cluster.h"

namespace anabranch::cli {

// The signature that the arguments name, on as many replicas as they ask for.
class Runner {
 public:
  explicit Runner(const ModelArguments& arguments)
      : model_(arguments.path, arguments.options),
        signature_(model_.signature(arguments.signature)) {
    signature_.Check();
    if (signature_.outputs().empty())
      throw BadInput("the signature '{}' has no outputs. Choose a tensor with --fetch.",
                     signature_.name());
    if (arguments.replicas > 1 || !arguments.cluster.file.empty())
      device_ = Placement(arguments, model_).device;
  }

  const Model& model() const { return model_; }
  const ParallelDevice* device() const { return device_ ? &*device_ : nullptr; }
  const Signature& signature() const { return signature_; }

  int replicas() const { return device_ ? device_->size() : 1; }

  NamedTensors Run(const NamedTensors& inputs) const {
    return device_ ? device_->Run(signature_, inputs) : signature_.Run(inputs);
  }

 private:
  Model model_;
  Signature signature_;
  std::optional<ParallelDevice> device_;
};

}  // namespace anabranch::cli
