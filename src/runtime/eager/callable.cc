#include "runtime/eager/callable.h"

#include <map>
#include <optional>

#include "runtime/plan/compiled_program.h"

namespace ab {
namespace {

// Of one function. Few have more than one gradient.
constexpr size_t kGradientBytes = size_t{4} << 20;

size_t HashOf(const Attrs& attrs) { return std::hash<std::string>()(ToString(attrs)); }

class Compiled final : public Callable {
 public:
  using Lowering = std::function<Program(const Attrs&)>;

  Compiled(const Signature& signature, Lowering lower)
      : signature_(signature), lower_(std::move(lower)) {}

  const Signature& signature() const override { return signature_; }

  std::vector<Tensor> Run(const Attrs& attrs, std::span<const Tensor> inputs,
                          const Environment& environment) override {
    const Resources& device = *environment.resources;
    const auto variant = VariantsOn(device).FindOrMake(attrs, [&](Variant& made) {
      return FootprintOf(made.compiled.emplace(lower_(attrs), CompileOptions(), device).lowered());
    });
    std::vector<Tensor> outputs(variant->compiled->lowered().outputs.size());
    variant->compiled->Run(inputs, outputs, environment);
    return outputs;
  }

  Program Lower(const Attrs& attrs) override { return lower_(attrs); }

 private:
  struct Variant : Cache::Item {
    explicit Variant(Attrs key) : attrs(std::move(key)) {}
    bool Matches(const Attrs& key) const { return Identical(attrs, key); }
    static size_t Hash(const Attrs& key) { return HashOf(key); }

    const Attrs attrs;
    std::optional<CompiledProgram> compiled;
  };

  // The table keeps the cache, so no other device's can come to have its address.
  Cache::Table<Variant>& VariantsOn(const Resources& device) {
    const std::lock_guard lock(mutex_);
    return variants_.try_emplace(device.plans.get(), device.plans).first->second;
  }

  const Signature& signature_;
  const Lowering lower_;
  Mutex mutex_;
  std::map<const Cache*, Cache::Table<Variant>> variants_;
};

}  // namespace

struct Callable::Gradient : Cache::Item, Halves {
  using Key = std::pair<const Attrs&, const std::vector<bool>&>;

  explicit Gradient(const Key& key) : attrs(key.first), wanted(key.second) {}
  bool Matches(const Key& key) const { return wanted == key.second && Identical(attrs, key.first); }
  static size_t Hash(const Key& key) { return HashOf(key.first); }

  const Attrs attrs;
  const std::vector<bool> wanted;
};

Callable::Callable() : gradients_(std::make_shared<Cache>(kGradientBytes)) {}

Callable::~Callable() = default;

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
  return gradients_.FindOrMake(Gradient::Key(attrs, wanted), [&](Gradient& made) {
    Program program = Lower(attrs);
    const std::vector<bool> seeded(program.outputs.size(), true);
    made.layout = ab::Differentiate(std::move(program), wanted, seeded, true);
    const size_t bytes = FootprintOf(made.layout.forward) + FootprintOf(made.layout.backward);
    const std::string& name = signature().name;
    made.forward = MakeCallable(name, std::exchange(made.layout.forward, {}));
    made.backward =
        MakeCallable("the gradient of " + name, std::exchange(made.layout.backward, {}));
    return bytes;
  });
}

}  // namespace ab
