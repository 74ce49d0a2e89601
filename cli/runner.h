#pragma once

#include <optional>

#include "cli/cluster.h"

namespace anabranch::cli {

// The signature that the arguments name, on as many replicas as they ask for.
class Runner {
 public:
  explicit Runner(const ModelArguments& arguments)
      : signature_(Model(arguments.path, arguments.options).signature(arguments.signature)) {
    if (arguments.replicas > 1 || !arguments.cluster.file.empty())
      device_ = Placement(arguments).device;
  }

  const Signature& signature() const { return signature_; }

  int replicas() const { return device_ ? device_->size() : 1; }

  NamedTensors Run(const NamedTensors& inputs) const {
    return device_ ? device_->Run(signature_, inputs) : signature_.Run(inputs);
  }

 private:
  Signature signature_;
  std::optional<ParallelDevice> device_;
};

}  // namespace anabranch::cli
