#include "pjrt/device/device_steps.h"

#include "framework/derived.h"
#include "framework/op.h"
#include "framework/prepared.h"
#include "pjrt/device/client.h"
#include "pjrt/device/single_op.h"
#include "pjrt/export/export.h"

namespace ab::pjrt {
namespace {

// Input 0 of either op.
struct DeviceWork final : Object {
  static constexpr std::string_view kKind = "work for a device";
  std::string Describe() const override {
    return fmt::format("on {}: {}", device->short_name(), summary);
  }

  const Device* device = nullptr;
  std::string summary;
  InstancePtr op;  // Of _OnDevice. The rest is of _Region.
  Writer::Module module;
  std::vector<Fact> results;
};

const DeviceWork& WorkOf(const Site& site) {
  Require(site.constant(0) != nullptr, "only the compiler makes this op");
  return site.constant(0)->object<DeviceWork>();
}

// All plans on a device share one copy of a constant.
std::shared_ptr<const Tensor> Resident(const Device& device, const Tensor& constant) {
  return Derive<Tensor>(constant, device.name(), [&] { return device.Hold(constant); });
}

Kernel PrepareRegion(const Site& site) {
  const DeviceWork& work = WorkOf(site);
  std::vector<std::shared_ptr<const Tensor>> weights;
  weights.reserve(work.module.weights.size());
  for (const Tensor& weight : work.module.weights)
    weights.push_back(Resident(*work.device, weight));
  work.device->Prepare(work.module);
  return [weights](Call& call) {
    const auto& region = call.input(0).object<DeviceWork>();
    std::vector<Tensor> arguments;
    for (int i = 1; i < call.num_inputs(); ++i) arguments.push_back(call.input(i));
    for (const auto& weight : weights) arguments.push_back(*weight);
    int i = 0;
    for (Tensor& result : region.device->Run(region.module, arguments, region.results))
      call.SetOutput(i++, std::move(result));
  };
}

Kernel PrepareEachCall(const Site& site) {
  const DeviceWork& work = WorkOf(site);
  std::vector<std::shared_ptr<const Tensor>> weights(site.num_inputs() - 1);
  for (size_t i = 0; i < weights.size(); ++i) {
    const Tensor* constant = site.constant(static_cast<int>(i) + 1);
    if (constant != nullptr && kFloating.contains(constant->dtype()))
      weights[i] = Resident(*work.device, *constant);
  }
  return [weights](Call& call) {
    const auto& sent = call.input(0).object<DeviceWork>();
    std::vector<Tensor> inputs(weights.size());
    std::vector<Tensor> outputs(call.num_outputs());
    SmallVector<Tensor*, 8> places;
    for (int i = 0; Tensor & input : inputs) {
      input = weights[i] ? *weights[i] : call.input(i + 1);
      places.push_back(&input);
      ++i;
    }
    for (Tensor& output : outputs) places.push_back(&output);
    const std::span<Tensor* const> all(places.begin(), places.end());
    if (!TryRun(*sent.device, *sent.op, all.first(inputs.size()), all.subspan(inputs.size()))) {
      for (int i = 0; Tensor & input : inputs) input = call.input(++i);
      outputs = RunOnce(sent.op, std::move(inputs), call.environment());
    }
    for (int i = 0; Tensor & output : outputs) call.SetOutput(i++, std::move(output));
  };
}

constexpr std::string_view kWorkSignature =
    "(work: variant, inputs: Tin) -> (outputs: Tout) where Tin: list(type) >= 0; Tout: list(type) "
    ">= 0";

const Op kRegion =
    Define(fmt::format("_Region{}", kWorkSignature)).AllocatesOutputs().Prepare(PrepareRegion);
const Op kOnDevice = Define(fmt::format("_OnDevice{}", kWorkSignature))
                         .Stateful()
                         .AllocatesOutputs()
                         .Prepare(PrepareEachCall);

void BecomeWork(Program& program, Step& step, std::string_view op, std::shared_ptr<DeviceWork> work,
                std::string name) {
  const auto types = [&](const Values& ids) {
    std::vector<DType> all;
    for (const ValueId id : ids) all.push_back(program.values[id].dtype);
    return all;
  };
  step.instance = Instantiate(
      GetOp(op), {{"Tin", types(step.inputs)}, {"Tout", types(step.outputs)}}, std::move(name));
  Values inputs = {program.AddConstant(Tensor::OfObject(DType::kVariant, std::move(work)))};
  for (const ValueId id : step.inputs) inputs.push_back(id);
  step.inputs = std::move(inputs);
}

void CountOps(std::span<const Step> steps, std::map<std::string_view, int>& counts) {
  for (const Step& step : steps) {
    ++counts[OpNameOf(step)];
    for (const Program& body : step.bodies) CountOps(body.steps, counts);
  }
}

}  // namespace

Step MakeRegion(Program& program, std::span<const Step> steps, FunctionRef<bool(ValueId)> is_needed,
                const Device& device) {
  const auto work = std::make_shared<DeviceWork>();
  Writer writer(true);
  ProgramWriter written(writer, program);
  Step region{.instance = nullptr, .is_static = true};
  Terms results;
  for (const Step& step : steps) {
    for (const ValueId id : step.inputs) {
      if (written.Has(id) || program.IsConstant(id)) continue;
      written.Declare(id);
      region.inputs.push_back(id);
    }
    written.Write(step);
    for (const ValueId id : step.outputs) {
      if (!is_needed(id)) continue;
      results.push_back(written.Get(id));
      region.outputs.push_back(id);
      work->results.push_back(program.values[id]);
    }
  }
  work->device = &device;
  work->module = writer.Finish(results);
  std::map<std::string_view, int> counts;
  CountOps(steps, counts);
  for (const auto& [op, count] : counts)
    work->summary += fmt::format("{}{} {}", work->summary.empty() ? "" : ", ", count, op);
  BecomeWork(program, region, "_Region", work, steps.back().instance->name);
  return region;
}

void SendEachCall(Program& program, Step& step, const Device& device) {
  const auto work = std::make_shared<DeviceWork>();
  work->device = &device;
  work->op = step.instance;
  work->summary = OpNameOf(step);
  step.is_static = false;
  BecomeWork(program, step, "_OnDevice", work, work->op->name);
}

}  // namespace ab::pjrt
