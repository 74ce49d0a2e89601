#include "runtime/plan/compiled_program.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/threads.h"
#include "compiler/arena.h"
#include "compiler/share.h"

namespace ab {
namespace {

// Text and audio come in this many lengths or so. A plan without its weights and arena, which are
// shared, takes a few hundred bytes a step.
constexpr size_t kMostSpecialisations = 128;

// Binding costs about as much as a few runs, mostly for packing weights. A variable that twice
// spoils a binding this young is no longer folded.
constexpr int64_t kRunsThatRepayBinding = 64;
constexpr int kMostStrikes = 2;

std::vector<Shape> ShapesOf(std::span<const Tensor> tensors) {
  std::vector<Shape> shapes(tensors.size());
  std::ranges::transform(tensors, shapes.begin(), &Tensor::shape);
  return shapes;
}

template <class T>
T TakeLast(std::vector<T>& items) {
  if (items.empty()) return {};
  T last = std::move(items.back());
  items.pop_back();
  return last;
}

}  // namespace

CompiledProgram::CompiledProgram(Program lowered, CompileOptions options)
    : lowered_(std::move(lowered)), options_(AsOptimizersAllow(std::move(options))) {}

void CompiledProgram::Run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                     const Environment& environment, Profile* profile) {
  const ScopedFloatMode float_mode;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Specialisation> special = SpecialisationFor(inputs, environment);
  std::unique_ptr<Plan::Frame> frame = TakeLast(special->idle_frames);
  AlignedArray<std::byte> arena = TakeLast(idle_arenas_);
  lock.unlock();

  const Plan& plan = special->plan;
  if (!frame) frame = std::make_unique<Plan::Frame>(plan);
  if (arena.size() < plan.arena_size()) {
    arena = {};
    arena = AlignedArray<std::byte>(plan.arena_size());
  }
  frame->Bind(arena.data());
  const ScopedCoreSharing sharing;
  plan.Run(*frame, inputs, outputs, environment, profile);

  lock.lock();
  special->idle_frames.push_back(std::move(frame));
  idle_arenas_.push_back(std::move(arena));
}

std::shared_ptr<CompiledProgram::Specialisation> CompiledProgram::SpecialisationFor(
    std::span<const Tensor> inputs, const Environment& environment) {
  // The old plans live on until the new one is made, which so finds unchanged weights packed.
  std::unique_ptr<Binding> outdated;
  if (binding_ && !StillFits(*binding_, inputs)) outdated = std::move(binding_);
  if (!binding_) binding_ = Bind(inputs, environment, options_);
  ++binding_->runs;

  auto& all = binding_->specialisations;
  auto found = std::ranges::find_if(all, [&](const auto& special) {
    return std::ranges::equal(special->shapes, inputs, {}, {}, &Tensor::shape);
  });
  if (found == all.end()) {
    std::vector<Shape> shapes = ShapesOf(inputs);
    Plan plan(Specialise(binding_->program, shapes, options_), options_.arena);
    if (all.size() == kMostSpecialisations) all.pop_back();
    found = all.insert(all.end(), std::make_shared<Specialisation>(
                                      Specialisation{std::move(shapes), std::move(plan)}));
  }
  if (found != all.begin()) std::rotate(all.begin(), found, found + 1);
  return all.front();
}

bool CompiledProgram::StillFits(const Binding& binding, std::span<const Tensor> inputs) {
  const bool is_young = binding.runs < kRunsThatRepayBinding;
  bool fits = std::ranges::all_of(binding.handles, [&](const auto& handle) {
    return Identical(handle.second, inputs[handle.first]);
  });
  if (!fits && is_young) ++handle_strikes_;
  for (const Assumption& assumption : binding.assumptions) {
    if (assumption.Holds()) continue;
    fits = false;
    const Variable* variable = assumption.variable.get();
    if (is_young && ++strikes_[{variable, assumption.of_value}] >= kMostStrikes) {
      (assumption.of_value ? unsteady_.values : unsteady_.shapes).insert(variable);
    }
  }
  return fits;
}

std::unique_ptr<CompiledProgram::Binding> CompiledProgram::Bind(std::span<const Tensor> inputs,
                                                      const Environment& environment,
                                                      const CompileOptions& options) const {
  auto binding = std::make_unique<Binding>(Binding{lowered_});
  Program& program = binding->program;
  // An eager function gets its variables as arguments, and mostly the same ones each time.
  for (size_t i = 0; i < inputs.size() && handle_strikes_ < kMostStrikes; ++i) {
    if (inputs[i].dtype() != DType::kResource || inputs[i].rank() != 0) continue;
    binding->handles.emplace_back(i, inputs[i]);
    program.values[program.inputs[i]] = Fact::OfConstant(inputs[i]);
  }
  binding->assumptions = BindVariables(program, environment, unsteady_, options.fold);
  if (options.fold) ShareCommonSteps(program);
  options.Show("bind", program);
  return binding;
}

Program CompiledProgram::Specialised(std::span<const Tensor> inputs,
                                const Environment& environment) const {
  const ScopedFloatMode float_mode;
  const std::lock_guard lock(mutex_);
  return Specialise(Bind(inputs, environment, options_)->program, ShapesOf(inputs), options_);
}

std::string CompiledProgram::Explain(std::span<const Tensor> inputs,
                                const Environment& environment) const {
  std::string text;
  CompileOptions options = options_;
  options.observe = [&](std::string_view stage, const Program& program) {
    text += fmt::format("== {}\n{}", stage, ToString(program));
  };
  const ScopedFloatMode float_mode;
  const std::lock_guard lock(mutex_);
  options.Show("lower", lowered_);
  const Program program =
      Specialise(Bind(inputs, environment, options)->program, ShapesOf(inputs), options);
  if (!options.arena) return text;

  const ArenaLayout layout = LayOutArena(program);
  text +=
      fmt::format("== arena\n{} bytes, without the bodies of branches and loops\n", layout.size);
  for (size_t id = 0; id < layout.offsets.size(); ++id) {
    if (layout.offsets[id] == ArenaLayout::kOnHeap) continue;
    text += fmt::format("  %{}: {} at {}\n", id, ToString(program.values[id]), layout.offsets[id]);
  }
  return text;
}

}  // namespace ab
