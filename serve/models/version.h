// One version of a model, loaded. A request holds it until it has been answered.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>

#include "data/common/server_module.h"
#include "serve/schema/serving.pb.h"

namespace anabranch::serve {

namespace api = tensorflow::serving;

// Asked after each step of a run or a load, on its own thread.
using ShouldStop = std::function<bool()>;

// A signature, on each of a version's devices.
class Endpoint {
 public:
  explicit Endpoint(std::vector<Signature> replicas);

  const Signature& signature() const { return replicas_.front(); }
  const std::string& name() const { return name_; }
  std::string method_name() const { return AB_SignatureMethodName(signature().get()); }
  std::vector<std::string> output_names() const;

  // On the replica that is least busy.
  NamedTensors Run(const NamedTensors& inputs, const std::vector<std::string>& outputs,
                   const ShouldStop& should_stop) const;
  // Compiles for such inputs, and runs too unless that would change the model.
  void Warm(const NamedTensors& inputs, const ShouldStop& should_stop) const;

  // Whether its outputs have a row for each of its inputs', for all that is known so far.
  mutable std::atomic<bool> may_batch;
  // Shapes for which zeros have been seen to work.
  std::optional<std::map<std::string, Shape>> example;

 private:
  const std::vector<Signature> replicas_;
  const std::string name_ = signature().name();
  mutable std::deque<std::atomic<int>> runs_;
};

struct Version {
  Version(std::string model_name, int64_t own_number, std::string own_path,
          const VersionOptions& options, const ShouldStop& should_stop);

  // An empty name means the default one. Throws `code` if there is no such signature.
  const Endpoint& endpoint(const std::string& signature, TF_Code code) const;
  api::ModelSpec Spec(const std::string& signature = "") const;

  const std::string name;
  const int64_t number;
  const std::string path;
  const bool checks_method_names;
  std::string default_signature = "serving_default";
  std::map<std::string, Endpoint> endpoints;
};

using VersionPtr = std::shared_ptr<const Version>;

}  // namespace anabranch::serve
