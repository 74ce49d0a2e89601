#include "runtime/eager/partition.h"

#include <algorithm>
#include <map>

#include "compiler/arena.h"
#include "runtime/eager/context.h"
#include "runtime/eager/packed.h"

namespace ab {
namespace {

std::vector<const DeviceName*> PlaceSteps(const Context& context, const Program& program,
                                          std::span<const DeviceName* const> places) {
  std::vector<const DeviceName*> homes(program.values.size());
  for (size_t i = 0; i < program.inputs.size(); ++i) homes[program.inputs[i]] = places[i + 1];
  std::vector<const DeviceName*> devices;
  for (const Step& step : program.steps) {
    const DeviceName* device = nullptr;
    for (const ValueId input : step.inputs) device = device != nullptr ? device : homes[input];
    if (device == nullptr && step.device && !DeviceName::Of(*step.device).Matches(*places[0])) {
      device = context.GetDevice(DeviceName::Of(*step.device)).name;
    }
    devices.push_back(device != nullptr ? device : places[0]);
    for (const ValueId output : step.outputs) {
      if (program.values[output].dtype == DType::kResource) homes[output] = devices.back();
    }
  }
  return devices;
}

std::shared_ptr<const Partition> MakePartition(const Operation& call, const Attrs& attrs,
                                               std::span<const DeviceName* const> places) {
  Program program;
  try {
    program = call.AsFunction()->Lower(attrs);
  } catch (const Error& error) {
    if (error.code() != Code::kUnimplemented) throw;
    return nullptr;  // TensorFlow, on the other side, may have the ops.
  }
  const std::vector<const DeviceName*> devices = PlaceSteps(call.context(), program, places);
  if (std::ranges::count(devices, places[0]) == std::ssize(devices)) return nullptr;
  return std::make_shared<const Partition>(std::move(program), devices, call.name());
}

}  // namespace

Partition::Partition(Program program, const std::vector<const DeviceName*>& devices,
                     const std::string& name)
    : whole_(std::move(program)) {
  const std::vector<int> last_uses = LastUses(whole_);
  for (size_t begin = 0, end = 0; begin < devices.size(); begin = end) {
    while (end < devices.size() && devices[end] == devices[begin]) ++end;
    Part& part = parts_.emplace_back(Part{devices[begin]});
    Program piece;
    std::map<ValueId, ValueId> ids;
    for (Step& step : std::span(whole_.steps).subspan(begin, end - begin)) {
      if (step.guard != kNoValue)
        throw Unimplemented("'{}' has TF1's Switch, and so cannot span devices", name);
      for (ValueId& input : step.inputs) {
        if (!ids.contains(input)) {
          ids[input] = piece.Add(whole_.values[input]);
          if (!whole_.IsConstant(input)) {
            part.inputs.push_back(input);
            piece.inputs.push_back(ids[input]);
          }
        }
        input = ids[input];
      }
      for (ValueId& output : step.outputs) {
        ids[output] = piece.Add(whole_.values[output]);
        if (std::cmp_greater_equal(last_uses[output], end)) {
          part.outputs.push_back(output);
          piece.outputs.push_back(ids[output]);
        }
        output = ids[output];
      }
      step.device = nullptr;
      piece.steps.push_back(std::move(step));
    }
    part.function = MakeCallable(name, std::move(piece));
  }
  whole_.steps.clear();
}

Handles Partition::Run(const Operation& call,
                       FunctionRef<Handles(const Operation&, int)> start) const {
  std::vector<HandlePtr> values(whole_.values.size());
  for (int i = 0; i < call.inputs().size(); ++i)
    values[whole_.inputs[i]] = HandlePtr(call.inputs()[i]);
  for (const Part& part : parts_) {
    Operation operation(call.context(), part.function);
    operation.set_device(part.device);
    operation.set_cancellation(call.cancellation());
    for (const ValueId id : part.inputs) operation.AddInput(ComponentOn(*values[id], *part.device));
    const Handles outputs = start(operation, static_cast<int>(part.outputs.size()));
    for (int i = 0; i < outputs.size(); ++i) values[part.outputs[i]] = HandlePtr(outputs[i]);
  }
  Handles outputs;
  for (const ValueId id : whole_.outputs)
    outputs.push_back(values[id] ? values[id] : Handle::Of(whole_.values[id].value));
  return outputs;
}

void Partition::Wait(Context& context) const {
  for (const Part& part : parts_) {
    if (RemoteDevice* remote = context.GetDevice(*part.device).remote) remote->Wait();
  }
}

std::shared_ptr<const Partition> Partitions::Find(const Operation& call, const DeviceName& device) {
  constexpr size_t kMostEntries = 256;
  const std::shared_ptr<Callable> function = call.AsFunction();
  if (!function) return nullptr;
  Entry wanted{function, call.CompleteAttrs(), {&device}, nullptr};
  for (const Handle* input : call.inputs()) {
    wanted.places.push_back(
        input->dtype() == DType::kResource && !IsPacked(*input) ? &input->device() : nullptr);
  }
  std::list<Entry> freed_unlocked;
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return !entry.function.owner_before(function) && !function.owner_before(entry.function) &&
           entry.places == wanted.places && Identical(entry.attrs, wanted.attrs);
  });
  if (found == entries_.end()) {
    lock.unlock();
    wanted.partition = MakePartition(call, wanted.attrs, wanted.places);
    lock.lock();
    for (auto at = entries_.begin(); at != entries_.end();) {
      const auto entry = at++;
      if (entry->function.expired() || (at == entries_.end() && entries_.size() >= kMostEntries))
        freed_unlocked.splice(freed_unlocked.end(), entries_, entry);
    }
    entries_.push_front(std::move(wanted));
  } else {
    entries_.splice(entries_.begin(), entries_, found);
  }
  return entries_.front().partition;
}

}  // namespace ab
