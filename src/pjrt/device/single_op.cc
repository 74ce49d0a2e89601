#include "pjrt/device/single_op.h"

#include <algorithm>
#include <optional>
#include <set>

#include "framework/variable.h"
#include "pjrt/device/client.h"
#include "pjrt/export/export.h"

namespace ab::pjrt {
namespace {

bool FitsDevice(const Fact& fact) {
  return IsExportable(fact.dtype) && fact.shape.num_elements() > 0;
}

std::vector<const Fact*> PointersTo(std::span<const Fact> facts) {
  std::vector<const Fact*> pointers;
  for (const Fact& fact : facts) pointers.push_back(&fact);
  return pointers;
}

// `results` are the op's outputs, or the variables of one that updates them.
std::optional<std::vector<Tensor>> Compute(const Device& device, const Site& site,
                                           std::span<const Tensor> inputs,
                                           std::span<const Fact> results) {
  Writer writer(true);
  std::vector<Tensor> arguments;
  std::map<int, Term> terms;
  Writer::Module module;
  try {
    const Terms outputs = WriteOp(writer, site, [&](int i) {
      if (terms.contains(i)) return terms[i];
      return terms[i] =
                 writer.Parameter(arguments.emplace_back(inputs[i]).dtype(), inputs[i].shape());
    });
    if (outputs.size() != results.size()) return std::nullopt;
    module = writer.Finish(outputs);
  } catch (const Error& error) {
    if (error.code() == Code::kUnimplemented) return std::nullopt;
    throw;
  }
  arguments.insert(arguments.end(), module.weights.begin(), module.weights.end());
  return device.Run(module, arguments, results);
}

bool TryUpdate(const Device& device, const OpInstance& instance, std::vector<Tensor> inputs) {
  std::vector<Variable*> variables;
  for (const Tensor& input : inputs) {
    if (input.dtype() == DType::kResource) variables.push_back(&input.object<Variable>());
  }
  const std::vector<Tensor> handles = inputs;
  const std::set<Variable*> in_order(variables.begin(), variables.end());
  const DType dtype = inputs.back().dtype();
  if (in_order.size() != variables.size() || (dtype != DType::kFloat && dtype != DType::kDouble))
    return false;
  std::vector<std::unique_lock<RecursiveMutex>> locks;
  locks.reserve(in_order.size());
  for (const Variable* variable : in_order) locks.emplace_back(variable->mutex());
  for (size_t i = 0; i < variables.size(); ++i) inputs[i] = variables[i]->Read(dtype);

  // Besides the variables, one input has their shape, and the others are scalars.
  std::vector<Fact> facts(inputs.size());
  std::ranges::transform(inputs, facts.begin(), Fact::OfShape);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = instance.op->signature().inputs[i].name;
    const bool is_full =
        i < variables.size() || name == "grad" || name == "delta" || name == "value";
    if (!FitsDevice(facts[i]) || facts[i].shape != (is_full ? facts[0].shape : Shape()))
      return false;
  }
  const auto values = Compute(device, Site(instance, PointersTo(facts), {}), inputs,
                              std::span(facts).first(variables.size()));
  for (size_t i = 0; values && i < variables.size(); ++i) variables[i]->Assign((*values)[i]);
  return values.has_value();
}

}  // namespace

bool TryRun(const Device& device, const OpInstance& instance, std::span<Tensor* const> inputs,
            std::span<Tensor* const> outputs) try {
  if (instance.op->name() == "ReadVariableOp" && kFloating.contains(instance.output_types[0])) {
    auto& variable = inputs[0]->object<Variable>();
    const std::lock_guard lock(variable.mutex());
    *outputs[0] = device.Hold(variable.Read(instance.output_types[0]));
    variable.Relocate(*outputs[0]);
    return true;
  }
  const RuleKind kind = RuleKindOf(*instance.op);
  if (kind == RuleKind::kNone) return false;
  std::vector<Tensor> tensors;
  std::vector<Fact> facts;
  for (size_t i = 0; const Tensor* input : inputs) {
    tensors.push_back(*input);
    const bool is_index =
        kInteger.contains(input->dtype()) && instance.op->name() == "StridedSlice" && i > 0;
    facts.push_back(instance.const_inputs[i++] || is_index ? Fact::OfConstant(*input)
                                                           : Fact::OfShape(*input));
  }
  if (kind == RuleKind::kUpdate) return TryUpdate(device, instance, std::move(tensors));
  if (!std::ranges::all_of(facts, FitsDevice)) return false;
  const std::vector<const Fact*> pointers = PointersTo(facts);
  Inferred inferred;
  try {
    inferred = Infer(instance, pointers);
  } catch (const Error&) {
    return false;
  }
  if (!std::ranges::all_of(inferred.outputs, FitsDevice)) return false;
  const auto values =
      Compute(device, Site(instance, pointers, inferred.outputs), tensors, inferred.outputs);
  for (size_t i = 0; values && i < outputs.size(); ++i) *outputs[i] = (*values)[i];
  return values.has_value();
} catch (const Error& error) {
  throw error.Within(instance.Describe());
}

}  // namespace ab::pjrt
