#include "dataset/function.h"

#include <map>

#include "compiler/expansion.h"
#include "framework/confinement.h"
#include "runtime/plan/compiled_program.h"

namespace ab::dataset {
namespace {

std::string LoweredAttr(std::string_view attr) { return fmt::format("_lowered_{}", attr); }

}  // namespace

class LoweredFunction final : public Object {
 public:
  static constexpr std::string_view kKind = "function";

  LoweredFunction(const std::string& name, Program program)
      : description_(fmt::format("function '{}'", name)), program_(std::move(program)) {
    for (const ValueId id : program_.inputs) input_types_.push_back(program_.values[id].dtype);
  }

  std::string Describe() const override { return description_; }

  Element Run(const Element& arguments, const Environment& environment) try {
    RequireTypes("its input", arguments, input_types_);
    Element results(program_.outputs.size());
    CompiledFor(*environment.resources)->Run(arguments, results, environment);
    return results;
  } catch (const Error& error) {
    throw error.Within(description_);
  }

 private:
  struct Compiled {
    std::weak_ptr<const Resources> resources;
    std::shared_ptr<CompiledProgram> program;
  };

  // Plans belong to the resources that they run on, and each replica has its own.
  std::shared_ptr<CompiledProgram> CompiledFor(const Resources& resources) {
    std::vector<Compiled> freed_unlocked;
    const std::lock_guard lock(mutex_);
    // A program keeps its cache, so no other can come to have that address.
    const Cache* const key = resources.plans.get();
    if (const auto found = compiled_.find(key); found != compiled_.end())
      return found->second.program;
    for (auto each = compiled_.begin(); each != compiled_.end();) {
      const auto entry = each++;
      if (entry->second.resources.expired())
        freed_unlocked.push_back(std::move(compiled_.extract(entry).mapped()));
    }
    auto program = std::make_shared<CompiledProgram>(program_, CompileOptions(), resources);
    compiled_.emplace(key, Compiled{resources.weak_from_this(), program});
    return program;
  }

  const std::string description_;
  const Program program_;
  std::vector<DType> input_types_;
  Mutex mutex_;
  std::map<const Cache*, Compiled> compiled_;
};

void LowerFunctions(Expansion& expansion) {
  auto lowered = std::make_shared<OpInstance>(*expansion.instance);
  for (const AttrSpec& attr : lowered->op->signature().attrs) {
    if (attr.kind != AttrKind::kFunction) continue;
    const FunctionName& name = expansion.instance->attrs.GetFunction(attr.name);
    const auto function = std::make_shared<LoweredFunction>(name.name, expansion.lower(name));
    lowered->attrs.Set(LoweredAttr(attr.name), Tensor::OfObject(DType::kVariant, function));
  }
  Program& program = expansion.program;
  for (const DType type : lowered->input_types) program.AddInput(type);
  program.outputs = Append(program, lowered, program.inputs);
}

BoundFunction::BoundFunction(const Call& call, std::string_view attr, Element captured)
    : captured_(std::move(captured)),
      files_(WithinConfinement(call.instance(), call.environment().files)) {
  const Tensor& lowered = call.attrs().GetTensor(LoweredAttr(attr));
  function_ = {lowered.scalar<ObjectPtr>(), &lowered.object<LoweredFunction>()};
}

Element BoundFunction::operator()(Element arguments, const Environment& environment) const {
  arguments.insert(arguments.end(), captured_.begin(), captured_.end());
  Environment own = environment;
  own.files = files_;
  return function_->Run(arguments, own);
}

bool BoundFunction::Test(Element arguments, const Environment& environment) const {
  const Element results = (*this)(std::move(arguments), environment);
  if (results.size() != 1 || results[0].dtype() != DType::kBool || results[0].size() != 1)
    throw InvalidArgument("the {} must give one bool", function_->Describe());
  return results[0].scalar<bool>();
}

DatasetPtr BoundFunction::MakeDataset(Element arguments, const Environment& environment) const {
  const Element results = (*this)(std::move(arguments), environment);
  if (results.size() != 1)
    throw InvalidArgument("the {} must give one data set", function_->Describe());
  return DatasetIn(results[0]);
}

}  // namespace ab::dataset
