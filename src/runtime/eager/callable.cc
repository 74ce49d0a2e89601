#include "runtime/eager/callable.h"

#include <algorithm>

#include "runtime/plan/compiled_program.h"

namespace ab {
namespace {

class Compiled final : public Callable {
 public:
  using Lowering = std::function<Program(const Attrs&)>;

  Compiled(const Signature& signature, Lowering lower)
      : signature_(signature), lower_(std::move(lower)) {}

  const Signature& signature() const override { return signature_; }

  std::vector<Tensor> Run(const Attrs& attrs, std::span<const Tensor> inputs,
                          const Environment& environment) override {
    CompiledProgram& compiled = CompiledFor(attrs, environment.resources);
    std::vector<Tensor> outputs(compiled.lowered().outputs.size());
    compiled.Run(inputs, outputs, environment);
    return outputs;
  }

  Program Lower(const Attrs& attrs) override { return lower_(attrs); }

 private:
  struct Variant {
    Attrs attrs;
    const Resources* resources;
    std::unique_ptr<CompiledProgram> compiled;
  };

  CompiledProgram& CompiledFor(const Attrs& attrs, const Resources* resources) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(variants_, [&](const Variant& variant) {
      return variant.resources == resources && Identical(variant.attrs, attrs);
    });
    if (found != variants_.end()) return *found->compiled;
    variants_.push_back(
        {attrs, resources, std::make_unique<CompiledProgram>(lower_(attrs), CompileOptions())});
    return *variants_.back().compiled;
  }

  const Signature& signature_;
  const Lowering lower_;
  std::mutex mutex_;
  std::vector<Variant> variants_;
};

}  // namespace

std::shared_ptr<Callable> MakeCallable(const Signature& signature,
                                       std::function<Program(const Attrs&)> lower) {
  return std::make_shared<Compiled>(signature, std::move(lower));
}

std::shared_ptr<Callable> MakeCallable(std::string name, Program program) {
  const auto signature = std::make_shared<Signature>(Signature{std::move(name)});
  for (const ValueId id : program.inputs) {
    signature->inputs.push_back(
        {fmt::format("input_{}", signature->inputs.size()), program.values[id].dtype});
  }
  for (const ValueId id : program.outputs) {
    signature->outputs.push_back(
        {fmt::format("output_{}", signature->outputs.size()), program.values[id].dtype});
  }
  return MakeCallable(*signature,
                      [signature, program = std::move(program)](const Attrs&) { return program; });
}

std::shared_ptr<const Callable::Halves> Callable::Differentiate(const Attrs& attrs,
                                                                const std::vector<bool>& wanted) {
  const std::lock_guard lock(halves_mutex_);
  for (const auto& halves : halves_) {
    if (halves->wanted == wanted && Identical(halves->attrs, attrs)) return halves;
  }
  Program program = Lower(attrs);
  const std::vector<bool> seeded(program.outputs.size(), true);
  Differentiated parts = ab::Differentiate(std::move(program), wanted, seeded, true);
  const std::string& name = signature().name;
  auto forward = MakeCallable(name, std::exchange(parts.forward, {}));
  auto backward = MakeCallable("the gradient of " + name, std::exchange(parts.backward, {}));
  return halves_.emplace_back(std::make_shared<const Halves>(
      Halves{attrs, wanted, std::move(forward), std::move(backward), std::move(parts)}));
}

}  // namespace ab
