#include "runtime/plan/compiled_program.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/arena_pool.h"
#include "base/cpu.h"
#include "base/threads.h"
#include "compiler/arena.h"
#include "compiler/share.h"
#include "pjrt/device/offload.h"

namespace ab {
namespace {

// Binding costs about as much as a few runs, mostly for packing weights. A variable that twice
// spoils a binding this young is no longer folded.
constexpr int64_t kRunsThatRepayBinding = 64;
constexpr int kMostStrikes = 2;

// For a run of a microsecond the pool's lock would show, so an arena this small stays with its
// frame.
constexpr size_t kLargestOwnArena = 16 << 10;

// What the heap holds for a step beyond its struct, as measured on the benchmark models and rounded
// up: an instance with its attributes, or a prepared kernel with perhaps a fused instance.
constexpr size_t kBytesOfInstance = 768;
constexpr size_t kBytesOfKernel = 1536;
constexpr size_t kBytesOfEntry = 1024;

size_t FootprintOf(const Program& whole, size_t each_step, size_t each_value) {
  size_t bytes = kBytesOfEntry;
  ForEachProgram(whole, [&](const Program& program) {
    bytes += program.steps.capacity() * each_step + program.values.capacity() * each_value;
  });
  return bytes;
}

std::vector<Shape> ShapesOf(std::span<const Tensor> tensors) {
  std::vector<Shape> shapes(tensors.size());
  std::ranges::transform(tensors, shapes.begin(), &Tensor::shape);
  return shapes;
}

// Of the steps that every run reaches.
std::optional<Error> WrongShapesIn(const Program& program) try {
  for (const Step& step : program.steps) {
    if (step.will_fail && step.guard == kNoValue)
      Infer(*step.instance, program.FactsOf(step.inputs));
  }
  return std::nullopt;
} catch (const Error& error) {
  return error;
}

CompileOptions OptionsOn(const Resources& resources, CompileOptions options) {
  if (const pjrt::Device* device = resources.accelerator)
    options.offload = [device](Program& program) { pjrt::Offload(program, *device); };
  return AsOptimizersAllow(std::move(options));
}

}  // namespace

// What one run of a plan needs to itself.
struct CompiledProgram::Workspace {
  explicit Workspace(const Plan& plan) : frame(plan) {
    if (plan.arena_size() <= kLargestOwnArena)
      own_arena = AlignedArray<std::byte>(plan.arena_size());
  }

  Plan::Frame frame;
  AlignedArray<std::byte> own_arena;
};

struct CompiledProgram::Specialisation : Cache::Item {
  explicit Specialisation(Inputs inputs) : shapes(ShapesOf(inputs)) {}

  bool Matches(Inputs inputs) const {
    return std::ranges::equal(shapes, inputs, {}, {}, &Tensor::shape);
  }
  static size_t Hash(Inputs inputs) {
    size_t hash = 0;
    for (const Tensor& input : inputs) {
      for (const int64_t size : input.shape()) hash = hash * 1'000'003 + size;
    }
    return hash;
  }

  const std::vector<Shape> shapes;
  std::optional<Plan> plan;
  std::vector<Fact> results;
  std::optional<Error> wrong_shapes;
  size_t frame_bytes = 0;
  // The cache's lock guards these.
  std::vector<std::unique_ptr<Workspace>> idle;
  size_t counted_workspaces = 0;
};

// The program with its variables folded in. A CompiledProgram has only one, so any key finds it.
struct CompiledProgram::Binding : Cache::Item {
  using Key = std::shared_ptr<Cache>;
  explicit Binding(const Key& cache) : specialisations(cache) {}
  static bool Matches(const Key& /*key*/) { return true; }
  static size_t Hash(const Key& /*key*/) { return 0; }

  bool IsStale() const override { return !std::ranges::all_of(assumptions, &Assumption::Holds); }
  bool HasHandles(Inputs inputs) const {
    return std::ranges::all_of(handles, [&](const auto& handle) {
      return Identical(handle.second, inputs[handle.first]);
    });
  }
  bool Fits(Inputs inputs) const { return HasHandles(inputs) && !Binding::IsStale(); }

  Program program;
  std::vector<Assumption> assumptions;
  std::vector<std::pair<size_t, Tensor>> handles;  // Inputs that were taken to be constant.
  Cache::Table<Specialisation> specialisations;
  int64_t runs = 0;
};

CompiledProgram::CompiledProgram(Program lowered, CompileOptions options,
                                 const Resources& resources)
    : lowered_(std::move(lowered)),
      options_(OptionsOn(resources, std::move(options))),
      cache_(resources.plans) {}

CompiledProgram::~CompiledProgram() = default;

size_t FootprintOf(const Program& program) {
  return FootprintOf(program, sizeof(Step) + kBytesOfInstance, sizeof(Fact));
}

void CompiledProgram::Run(Inputs inputs, std::span<Tensor> outputs, const Environment& environment,
                          Profile* profile) {
  const ScopedFloatMode float_mode;
  std::shared_ptr<Specialisation> special;
  std::unique_ptr<Workspace> workspace;
  Cache::Lock lock = cache_->Locked();
  if (Binding* binding = binding_.Find(lock, cache_); binding != nullptr && binding->Fits(inputs)) {
    ++binding->runs;
    special = binding->specialisations.Share(lock, inputs);
  }
  if (!special) [[unlikely]] {
    lock.unlock();
    special = Compile(inputs, environment);
    lock.lock();
  }
  if (!special->idle.empty()) {
    workspace = std::move(special->idle.back());
    special->idle.pop_back();
  }
  lock.unlock();

  const Plan& plan = *special->plan;
  if (!workspace) workspace = std::make_unique<Workspace>(plan);
  {
    const bool is_pooled = plan.arena_size() > kLargestOwnArena;
    ScopedArena pooled(is_pooled ? plan.arena_size() : 0);
    workspace->frame.Bind(is_pooled ? pooled.data() : workspace->own_arena.data());
    const ScopedCoreSharing sharing;
    plan.Run(workspace->frame, inputs, outputs, environment, profile);
  }

  lock.lock();
  if (special->idle.size() == special->counted_workspaces) {
    cache_->Grow(lock, *special, special->frame_bytes + workspace->own_arena.size());
    ++special->counted_workspaces;
  }
  special->idle.push_back(std::move(workspace));
}

std::vector<Fact> CompiledProgram::Prepare(Inputs inputs, const Environment& environment) {
  const ScopedFloatMode float_mode;
  const std::shared_ptr<Specialisation> special = Compile(inputs, environment);
  if (special->wrong_shapes) throw Error(*special->wrong_shapes);
  return special->results;
}

std::shared_ptr<CompiledProgram::Specialisation> CompiledProgram::Compile(
    Inputs inputs, const Environment& environment) {
  // The old plans live on until the new one is made, which so finds unchanged weights packed.
  std::shared_ptr<Binding> outdated;
  std::shared_ptr<Binding> binding;
  bool is_own = false;
  while (true) {
    binding = binding_.FindOrMake(cache_, [&](Binding& made) {
      Bind(made, inputs, environment, options_);
      is_own = true;
      return FootprintOf(made.program, sizeof(Step), sizeof(Fact));
    });
    // Another caller's may be older than a write that this one has seen.
    if (is_own || binding->Fits(inputs)) break;
    CountStrikes(cache_->Locked(), *binding, inputs);
    cache_->Drop(binding);
    outdated = std::move(binding);
  }
  auto special = binding->specialisations.FindOrMake(inputs, [&](Specialisation& made) {
    const Program program = Specialise(binding->program, made.shapes, options_);
    made.plan.emplace(program, options_.arena);
    made.wrong_shapes = WrongShapesIn(program);
    for (const ValueId id : program.outputs)
      made.results.push_back({program.values[id].dtype, program.values[id].shape});
    made.frame_bytes = FootprintOf(program, 4 * sizeof(Tensor*), sizeof(Tensor) + sizeof(Tensor*));
    return FootprintOf(program, kBytesOfKernel, 2 * sizeof(Tensor));
  });
  // Other programs' bindings would keep a changed variable's old value until they ran again.
  if (is_own) cache_->DropStaleItems();
  return special;
}

void CompiledProgram::CountStrikes(const Cache::Lock& /*lock*/, Binding& spoiled, Inputs inputs) {
  // Of the callers that find it spoiled, only the first counts.
  if (std::exchange(spoiled.runs, kRunsThatRepayBinding) >= kRunsThatRepayBinding) return;
  if (!spoiled.HasHandles(inputs)) ++handle_strikes_;
  for (const Assumption& assumption : spoiled.assumptions) {
    const Variable* variable = assumption.variable.get();
    if (!assumption.Holds() && ++strikes_[{variable, assumption.of_value}] >= kMostStrikes)
      (assumption.of_value ? unsteady_.values : unsteady_.shapes).insert(variable);
  }
}

void CompiledProgram::Bind(Binding& binding, Inputs inputs, const Environment& environment,
                           const CompileOptions& options) const {
  Cache::Lock lock = cache_->Locked();
  const bool folds_handles = handle_strikes_ < kMostStrikes;
  const Unsteady unsteady = unsteady_;
  lock.unlock();

  Program& program = binding.program = lowered_;
  binding.handles.clear();
  // An eager function gets its variables as arguments, and mostly the same ones each time.
  for (size_t i = 0; i < inputs.size() && folds_handles; ++i) {
    if (inputs[i].dtype() != DType::kResource || inputs[i].rank() != 0) continue;
    binding.handles.emplace_back(i, inputs[i]);
    program.values[program.inputs[i]] = Fact::OfConstant(inputs[i]);
  }
  binding.assumptions = BindVariables(program, environment, unsteady, options.fold);
  if (options.fold) ShareCommonSteps(program);
  options.Show("bind", program);
}

Program CompiledProgram::Specialised(Inputs inputs, const Environment& environment) const {
  return Specialised(inputs, environment, options_);
}

Program CompiledProgram::Unfused(Inputs inputs, const Environment& environment) const {
  return Specialised(inputs, environment, {.fuse = false});
}

Program CompiledProgram::Specialised(Inputs inputs, const Environment& environment,
                                     const CompileOptions& options) const {
  const ScopedFloatMode float_mode;
  const ScopedForkDelay delay;
  Binding binding(cache_);
  Bind(binding, inputs, environment, options);
  return Specialise(binding.program, ShapesOf(inputs), options);
}

std::string CompiledProgram::Explain(std::span<const Tensor> inputs,
                                     const Environment& environment) const {
  std::string text;
  CompileOptions options = options_;
  options.observe = [&](std::string_view stage, const Program& program) {
    text += fmt::format("== {}\n{}", stage, ToString(program));
  };
  options.Show("lower", lowered_);
  const Program program = Specialised(inputs, environment, options);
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
