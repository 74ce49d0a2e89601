#include "runtime/model/function.h"

#include "base/page_release.h"
#include "base/threads.h"

namespace ab {
namespace {

class ModelFunction final : public Callable {
 public:
  ModelFunction(std::string name, std::shared_ptr<Session> session,
                std::shared_ptr<Mirrors> mirrors, const ModelSignature& ports)
      : session_(std::move(session)),
        mirrors_(std::move(mirrors)),
        inputs_(ports.inputs),
        lowered_(session_->Export({TensorsOf(ports.inputs), TensorsOf(ports.outputs)})),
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
    const std::shared_ptr<ModelMirror> mirror = mirrors_->On(*on_device.resources);
    Environment environment = on_device;
    environment.resources = &mirror->resources();
    environment.deadline = std::min(on_device.deadline, session_->Deadline());
    const std::function<bool()>& is_interrupted = session_->config().is_interrupted;
    Cancellation either([&] {
      return is_interrupted() ||
             (on_device.cancellation != nullptr && on_device.cancellation->requested());
    });
    if (is_interrupted) environment.cancellation = &either;
    const ScopedThreadLimit limit(session_->thread_limit());
    std::vector<Tensor> outputs(signature_.outputs.size());
    mirror->Compiled(signature_.name, lowered_, session_->compile_options())
        ->Run(inputs, outputs, environment);
    return outputs;
  }

  // Inlined, it reads the model's own variables and not a mirror.
  Program Lower(const Attrs& /*attrs*/) override {
    Program program = lowered_;
    BindHandles(program, Environment::Sealed(session_->resources().get()), true);
    return program;
  }

  uint64_t Version() override { return session_->resources()->Changes(); }

 private:
  const std::shared_ptr<Session> session_;
  const std::shared_ptr<Mirrors> mirrors_;
  const std::vector<Port> inputs_;
  const Program lowered_;
  Signature signature_;
};

}  // namespace

std::shared_ptr<Callable> MakeModelFunction(std::string name, std::shared_ptr<Session> session,
                                            std::shared_ptr<Mirrors> mirrors,
                                            const ModelSignature& signature) {
  return MakeSharedThatReleasesPages<ModelFunction>(std::move(name), std::move(session),
                                                    std::move(mirrors), signature);
}

}  // namespace ab
