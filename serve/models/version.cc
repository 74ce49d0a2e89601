#include "serve/models/version.h"

#include <algorithm>

#include "data/run/replica_devices.h"
#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

// A model has one interrupt for all its runs, so each thread says here what stops its own.
class ScopedStop {
 public:
  explicit ScopedStop(const ShouldStop& should_stop) { current_ = &should_stop; }
  ScopedStop(const ScopedStop&) = delete;
  ScopedStop& operator=(const ScopedStop&) = delete;
  ~ScopedStop() { current_ = nullptr; }

  static bool IsRequested(void* /*argument*/) { return current_ != nullptr && (*current_)(); }

 private:
  static inline thread_local const ShouldStop* current_ = nullptr;
};

bool HasOpenRows(const TensorSpec& spec) {
  return !spec.shape || (!spec.shape->empty() && spec.shape->front() < 0);
}

bool ChangesState(const Signature& signature) {
  return detail::Call(AB_SignatureChangesState, signature.get());
}

// One on CPUs, as any number of threads can run it. Otherwise one for each device.
std::vector<Model> LoadReplicas(const std::string& path, const VersionOptions& options) {
  ModelOptions each = options.model;
  each.is_interrupted = ScopedStop::IsRequested;
  each.takes_any_shapes = true;
  if (each.threads > 0) each.threads = std::max(1, each.threads / options.replicas);
  std::vector<Model> models = {Model(path, each)};
  if (options.replicas == 1) return models;
  const Context context({.cpus = options.replicas});
  const std::vector<std::string> devices = data::ReplicaDevices(models.front(), context);
  for (size_t i = 1; i < devices.size() && devices != context.devices(); ++i) {
    each.device = devices[i];
    models.emplace_back(path, each);
  }
  return models;
}

}  // namespace

Endpoint::Endpoint(std::vector<Signature> replicas)
    : replicas_(std::move(replicas)), runs_(replicas_.size()) {
  may_batch = !signature().inputs().empty() &&
              std::ranges::all_of(signature().inputs(), HasOpenRows) &&
              std::ranges::all_of(signature().outputs(), HasOpenRows);
}

std::vector<std::string> Endpoint::output_names() const {
  std::vector<std::string> names;
  for (const TensorSpec& output : signature().outputs()) names.push_back(output.name);
  return names;
}

NamedTensors Endpoint::Run(const NamedTensors& inputs, const std::vector<std::string>& outputs,
                           const ShouldStop& should_stop) const {
  const auto count = std::ranges::min_element(runs_, {}, [](auto& runs) { return runs.load(); });
  const auto end_run = [](std::atomic<int>* runs) { --*runs; };
  ++*count;
  const std::unique_ptr<std::atomic<int>, decltype(end_run)> running(&*count);

  const ScopedStop stop(should_stop);
  const detail::Feeds feeds(inputs);
  std::vector<TF_Tensor*> results(outputs.size());
  detail::Call(AB_SignatureRun, replicas_[count - runs_.begin()].get(), feeds.names.data(),
               feeds.tensors.data(), feeds.count, detail::PointersOf(outputs).data(),
               results.data(), static_cast<int>(results.size()), nullptr);
  NamedTensors named;
  for (size_t i = 0; i < results.size(); ++i) named.emplace(outputs[i], Tensor(results[i]));
  return named;
}

void Endpoint::Warm(const NamedTensors& inputs, const ShouldStop& should_stop) const {
  const ScopedStop stop(should_stop);
  const bool may_run = !ChangesState(signature());
  for (const Signature& replica : replicas_) {
    if (may_run) {
      replica.Run(inputs);
      continue;
    }
    const detail::Feeds feeds(inputs);
    const std::vector<std::string> outputs = output_names();
    std::vector<TF_Tensor*> blanks(outputs.size());
    detail::Call(AB_SignaturePrepare, replica.get(), feeds.names.data(), feeds.tensors.data(),
                 feeds.count, detail::PointersOf(outputs).data(), blanks.data(),
                 static_cast<int>(blanks.size()));
    std::ranges::for_each(blanks, TF_DeleteTensor);
  }
}

Version::Version(std::string model_name, int64_t own_number, std::string own_path,
                 const VersionOptions& options, const ShouldStop& should_stop)
    : name(std::move(model_name)),
      number(own_number),
      path(std::move(own_path)),
      checks_method_names(options.checks_method_names) {
  const ScopedStop stop(should_stop);
  const std::vector<Model> models = LoadReplicas(path, options);
  std::map<std::string, std::vector<Signature>> signatures;
  for (const Model& model : models) {
    for (const Signature& each : model.signatures()) signatures[each.name()].push_back(each);
  }
  for (auto& [key, replicas] : signatures) endpoints.try_emplace(key, std::move(replicas));
  if (!options.default_signature.empty() || endpoints.size() == 1 || endpoints.contains("default"))
    default_signature = models.front().signature(options.default_signature).name();
}

const Endpoint& Version::endpoint(const std::string& signature, TF_Code code) const {
  const std::string& key = signature.empty() ? default_signature : signature;
  if (const auto found = endpoints.find(key); found != endpoints.end()) return found->second;
  throw Failure(code, "the model {} has no signature {}. Its signatures are: {}.", Quoted(name),
                Quoted(key), KeysOf(endpoints));
}

api::ModelSpec Version::Spec(const std::string& signature) const {
  api::ModelSpec spec;
  spec.set_name(name);
  spec.mutable_version()->set_value(number);
  spec.set_signature_name(signature);
  return spec;
}

}  // namespace anabranch::serve
