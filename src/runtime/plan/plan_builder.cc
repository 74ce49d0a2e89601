// Making plans and their frames. Running them is in plan.cc.
#include <algorithm>

#include "compiler/arena.h"
#include "runtime/plan/plan.h"

namespace ab {

class Plan::Builder {
 public:
  Builder(Plan& plan, const Program& program, bool use_arena)
      : plan_(plan),
        program_(program),
        use_arena_(use_arena),
        last_uses_(LastUses(program)),
        layout_(use_arena ? LayOutArena(program)
                          : ArenaLayout{std::vector(program.values.size(), ArenaLayout::kOnHeap)}) {
  }

  void Build() {
    plan_.own_arena_size_ = layout_.size;
    plan_.constants_.reserve(program_.values.size());
    std::vector<Values> releases(program_.steps.size() + 1);
    for (ValueId id = 0; id < std::ssize(program_.values); ++id) {
      const Fact& fact = program_.values[id];
      plan_.constants_.push_back(fact.value);
      if (IsInArena(id)) {
        plan_.arena_values_.push_back({id, layout_.offsets[id], fact.dtype, fact.shape});
      } else if (IsOnHeap(id) && last_uses_[id] >= 0) {
        releases[last_uses_[id]].push_back(id);
      }
    }
    for (const ValueId id : program_.inputs) {
      plan_.inputs_.push_back(IsOnHeap(id) && last_uses_[id] >= 0 ? id : kNoValue);
    }
    for (int index = 0; index < std::ssize(program_.steps); ++index) {
      AddInstruction(program_.steps[index], index, releases[index]);
    }
    AddResults();
  }

 private:
  bool IsInArena(ValueId id) const { return layout_.offsets[id] != ArenaLayout::kOnHeap; }
  bool IsOnHeap(ValueId id) const { return !IsInArena(id) && !program_.IsConstant(id); }

  Range AddOperands(std::span<const ValueId> ids) {
    const Range range{static_cast<uint32_t>(plan_.operands_.size()),
                      static_cast<uint32_t>(ids.size())};
    plan_.operands_.insert(plan_.operands_.end(), ids.begin(), ids.end());
    return range;
  }

  void AddInstruction(const Step& step, int index, const Values& releases) {
    // Views of the arena are set up once, when a frame is bound.
    if (!step.views.empty() && releases.empty() &&
        std::ranges::all_of(step.outputs, [&](ValueId id) { return IsInArena(id); })) {
      return;
    }
    Instruction instruction{step.kind, step.instance, step.guard};
    instruction.inputs = AddOperands(step.inputs);
    instruction.outputs = AddOperands(step.outputs);
    instruction.releases = AddOperands(releases);
    for (size_t i = 0; i < std::min<size_t>(step.inputs.size(), 64); ++i) {
      const ValueId id = step.inputs[i];
      if (IsOnHeap(id) && last_uses_[id] == index && std::ranges::count(step.inputs, id) == 1) {
        instruction.donated |= uint64_t{1} << i;
      }
    }
    if (step.kind == Step::Kind::kOp) Prepare(step, instruction);
    instruction.bodies = {static_cast<uint32_t>(plan_.bodies_.size()),
                          static_cast<uint32_t>(step.bodies.size())};
    for (const Program& body : step.bodies) {
      const size_t size = plan_.bodies_.emplace_back(body, use_arena_).arena_size();
      plan_.bodies_arena_size_ = std::max(plan_.bodies_arena_size_, size);
    }
    plan_.instructions_.push_back(std::move(instruction));
  }

  void Prepare(const Step& step, Instruction& instruction) {
    if (step.is_static) {
      try {
        instruction.prepared =
            std::make_unique<const PreparedOp>(step.instance, program_.FactsOf(step.inputs));
        return;
      } catch (const Error& error) {
        // Any other error comes again if the step ever runs.
        if (error.code() == Code::kResourceExhausted) throw;
      }
    }
    instruction.dynamic_op = static_cast<uint32_t>(plan_.dynamic_steps_.size());
    DynamicStep& dynamic = plan_.dynamic_steps_.emplace_back(DynamicStep{step.instance, {}});
    for (const ValueId id : step.inputs) dynamic.constants.push_back(program_.values[id].value);
  }

  // A value that is returned twice is moved the second time.
  void AddResults() {
    std::vector<bool> comes_later(program_.values.size());
    plan_.results_.resize(program_.outputs.size());
    for (size_t i = program_.outputs.size(); i-- > 0;) {
      const ValueId id = program_.outputs[i];
      plan_.results_[i] = {id, IsOnHeap(id) && !comes_later[id]};
      comes_later[id] = true;
    }
  }

  Plan& plan_;
  const Program& program_;
  const bool use_arena_;
  const std::vector<int> last_uses_;
  const ArenaLayout layout_;
};

Plan::Plan(const Program& program, bool use_arena) { Builder(*this, program, use_arena).Build(); }

Plan::Frame::Frame(const Plan& plan) : plan_(&plan), slots_(plan.constants_.size()) {
  locations_.reserve(slots_.size());
  for (size_t id = 0; id < slots_.size(); ++id) {
    locations_.push_back(plan.constants_[id] ? &plan.constants_[id] : &slots_[id]);
  }
  operands_.reserve(plan.operands_.size());
  for (const ValueId id : plan.operands_) operands_.push_back(locations_[id]);
  dynamic_ops_.reserve(plan.dynamic_steps_.size());
  for (const DynamicStep& step : plan.dynamic_steps_) {
    dynamic_ops_.emplace_back(step.instance, step.constants);
  }
  bodies_.reserve(plan.bodies_.size());
  for (const Plan& body : plan.bodies_) {
    bodies_.emplace_back(body);
    arguments_.resize(std::max({arguments_.size(), body.inputs_.size(), body.results_.size()}));
  }
}

// Only one body runs at a time, so they share what follows the plan's own part.
void Plan::Frame::Bind(std::byte* arena) {
  if (arena == arena_) return;
  for (const ArenaValue& value : plan_->arena_values_) {
    slots_[value.id] = Tensor::Borrow(value.dtype, value.shape, arena + value.offset);
  }
  for (Frame& body : bodies_) body.Bind(arena + plan_->own_arena_size_);
  arena_ = arena;
}

}  // namespace ab
