#include "runtime/model/function.h"

#include <map>
#include <mutex>

#include "base/threads.h"

namespace ab {
namespace {

// One device's copy of a model's resources. The device owns it.
struct MirroredModel final : Resource {
  static constexpr std::string_view kKind = "model";

  explicit MirroredModel(std::shared_ptr<Resources> mirrored) : resources(std::move(mirrored)) {}
  std::string Describe() const override { return std::string(kKind); }

  const std::shared_ptr<Resources> resources;
};

class ModelFunction final : public Callable {
 public:
  ModelFunction(std::string name, std::shared_ptr<Session> session, int64_t model_id,
                const ModelSignature& ports)
      : session_(std::move(session)),
        model_id_(model_id),
        inputs_(ports.inputs),
        lowered_(session_->Lower({TensorsOf(ports.inputs), TensorsOf(ports.outputs)})),
        signature_{std::move(name)} {
    for (size_t i = 0; i < ports.inputs.size(); ++i) {
      signature_.inputs.push_back(
          {ports.inputs[i].name, lowered_.values[lowered_.inputs[i]].dtype});
    }
    for (size_t i = 0; i < ports.outputs.size(); ++i) {
      signature_.outputs.push_back(
          {ports.outputs[i].name, lowered_.values[lowered_.outputs[i]].dtype});
    }
  }

  const Signature& signature() const override { return signature_; }

  std::vector<Tensor> Run(const Attrs& /*attrs*/, std::span<const Tensor> inputs,
                          const Environment& on_device) override {
    for (size_t i = 0; i < inputs.size(); ++i) CheckInput(inputs_[i], inputs[i]);
    Replica& replica = ReplicaOn(*on_device.resources);
    Environment environment = on_device;
    environment.resources = replica.resources.get();
    environment.deadline = std::min(on_device.deadline, session_->Deadline());
    const std::function<bool()>& is_interrupted = session_->config().is_interrupted;
    Cancellation either([&] {
      return is_interrupted() ||
             (on_device.cancellation != nullptr && on_device.cancellation->requested());
    });
    if (is_interrupted) environment.cancellation = &either;
    const ScopedThreadLimit limit(session_->thread_limit());
    std::vector<Tensor> outputs(signature_.outputs.size());
    replica.compiled.Run(inputs, outputs, environment);
    return outputs;
  }

  // Inlined, it reads the model's own variables and not a mirror.
  Program Lower(const Attrs& /*attrs*/) override {
    Program program = lowered_;
    BindHandles(program, {session_->resources().get()}, true);
    return program;
  }

 private:
  struct Replica {
    Replica(std::shared_ptr<Resources> mirror, const Program& program,
            const CompileOptions& options)
        : resources(std::move(mirror)), compiled(program, options) {}

    std::shared_ptr<Resources> resources;
    CompiledProgram compiled;
  };

  Replica& ReplicaOn(Resources& device) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Replica>& replica = replicas_[&device];
    if (!replica) {
      const auto mirror = device.FindOrCreate<MirroredModel>(
          "anabranch", fmt::format("model {}", model_id_),
          [&] { return std::make_shared<MirroredModel>(session_->resources()->Mirror()); });
      replica = std::make_unique<Replica>(mirror->resources, lowered_, session_->compile_options());
    }
    return *replica;
  }

  const std::shared_ptr<Session> session_;
  const int64_t model_id_;
  const std::vector<Port> inputs_;
  const Program lowered_;
  Signature signature_;
  std::mutex mutex_;
  std::map<const Resources*, std::unique_ptr<Replica>> replicas_;
};

}  // namespace

std::shared_ptr<Callable> MakeModelFunction(std::string name, std::shared_ptr<Session> session,
                                            int64_t model_id, const ModelSignature& signature) {
  return std::make_shared<ModelFunction>(std::move(name), std::move(session), model_id, signature);
}

}  // namespace ab
