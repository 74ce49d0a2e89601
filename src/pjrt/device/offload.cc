#include "pjrt/device/offload.h"

#include <algorithm>
#include <limits>
#include <set>

#include "pjrt/device/device_steps.h"
#include "pjrt/export/export.h"

namespace ab::pjrt {
namespace {

// A program runs in turns. Even ones are the host's, and each odd one is a region.
class Turns {
 public:
  explicit Turns(const Program& program)
      : program_(program),
        of_step_(program.steps.size()),
        of_value_(program.values.size()),
        last_use_(program.values.size()) {
    for (const ValueId id : program.outputs) last_use_[id] = 1;
    for (const Step& step : program.steps) {
      for (const ValueId id : step.inputs) last_use_[id] = 1;
    }
    for (const Step& step : program.steps) may_move_.push_back(CanWrite(step));
    do {
      Schedule();
    } while (KeepCrossingLists());
  }

  int OfStep(size_t index) const { return of_step_[index]; }
  bool OutlivesItsTurn(ValueId id) const { return last_use_[id] > of_value_[id]; }

 private:
  bool CanWrite(const Step& step) const {
    const auto is_empty = [&](ValueId id) {
      return !program_.IsConstant(id) && program_.values[id].shape.num_elements() == 0;
    };
    if (step.outputs.empty() || std::ranges::any_of(step.inputs, is_empty) ||
        std::ranges::any_of(step.outputs, is_empty))
      return false;
    if (step.kind == Step::Kind::kOp && step.views.empty() &&
        RuleKindOf(*step.instance->op) == RuleKind::kNone)
      return false;
    try {
      Writer writer(true);
      ProgramWriter trial(writer, program_);
      for (const ValueId id : step.inputs) {
        if (!program_.IsConstant(id)) trial.Declare(id);
      }
      trial.Write(step);
      return std::ranges::all_of(step.outputs, [&](ValueId id) {
        return trial.Has(id) || program_.IsConstant(id) || last_use_[id] == 0;
      });
    } catch (const Error& error) {
      if (error.code() == Code::kResourceExhausted) throw;
      return false;
    }
  }

  // Counters and sizes stay with the host, which would have to wait for them otherwise.
  bool IsWorthMoving(const Step& step) const {
    constexpr int64_t kMostCounters = 16;
    const auto is_on_device = [&](ValueId id) { return of_value_[id] % 2 == 1; };
    const auto is_counter = [&](ValueId id) {
      const Fact& fact = program_.values[id];
      return (fact.dtype == DType::kBool || kInteger.contains(fact.dtype)) &&
             fact.shape.num_elements() <= kMostCounters;
    };
    if (std::ranges::any_of(step.inputs, is_on_device)) return true;
    if (step.kind == Step::Kind::kOp && RuleKindOf(*step.instance->op) == RuleKind::kProduct)
      return true;
    return step.views.empty() && !(std::ranges::all_of(step.inputs, is_counter) &&
                                   std::ranges::all_of(step.outputs, is_counter));
  }

  // Each step takes the first turn that it can. Those with effects stay in their order.
  void Schedule() {
    int of_last_effect = 0;
    std::ranges::fill(last_use_, 0);
    for (size_t i = 0; const Step& step : program_.steps) {
      const bool moves = may_move_[i] && IsWorthMoving(step);
      const bool has_effect =
          !moves && (step.kind != Step::Kind::kOp || step.instance->op->effect != Effect::kNone);
      Values reads = step.inputs;
      if (step.guard != kNoValue) reads.push_back(step.guard);
      int turn = has_effect ? of_last_effect : 0;
      for (const ValueId id : reads) turn = std::max(turn, of_value_[id]);
      if ((turn % 2 == 1) != moves) ++turn;
      if (has_effect) of_last_effect = turn;
      for (const ValueId id : reads) last_use_[id] = std::max(last_use_[id], turn);
      for (const ValueId id : step.outputs) of_value_[id] = turn;
      of_step_[i++] = turn;
    }
    for (const ValueId id : program_.outputs) last_use_[id] = std::numeric_limits<int>::max();
  }

  // A list is a tensor only within a region. Returns whether some step had to stay for that.
  bool KeepCrossingLists() {
    bool has_kept = false;
    for (size_t i = 0; i < of_step_.size(); ++i) {
      const auto crosses = [&](ValueId id) {
        return program_.values[id].dtype == DType::kVariant && !program_.IsConstant(id) &&
               OutlivesItsTurn(id);
      };
      const Step& step = program_.steps[i];
      if (of_step_[i] % 2 == 1 && (std::ranges::any_of(step.inputs, crosses) ||
                                   std::ranges::any_of(step.outputs, crosses))) {
        may_move_[i] = false;
        has_kept = true;
      }
    }
    return has_kept;
  }

  const Program& program_;
  std::vector<bool> may_move_;
  std::vector<int> of_step_;
  std::vector<int> of_value_;
  std::vector<int> last_use_;  // Until there is a schedule, 1 for whatever is used.
};

bool IsProductOrUpdate(const Step& step) {
  return step.kind == Step::Kind::kOp && !step.will_fail &&
         RuleKindOf(*step.instance->op) >= RuleKind::kProduct;
}

}  // namespace

void Offload(Program& program, const Device& device) {
  SplitResourceGathers(program);
  const Turns turns(program);
  std::map<int, std::vector<Step>> by_turn;
  std::set<ValueId> wanted_there;
  for (size_t i = 0; Step & step : std::exchange(program.steps, {})) {
    const int turn = turns.OfStep(i++);
    if (turn % 2 == 1 || !step.bodies.empty() || IsProductOrUpdate(step))
      wanted_there.insert(step.inputs.begin(), step.inputs.end());
    by_turn[turn].push_back(std::move(step));
  }
  for (auto& [turn, steps] : by_turn) {
    if (turn % 2 == 1) {
      const auto is_needed = [&](ValueId id) {
        return !program.IsConstant(id) && turns.OutlivesItsTurn(id);
      };
      Step region = MakeRegion(program, steps, is_needed, device);
      if (!region.outputs.empty()) program.steps.push_back(std::move(region));
      continue;
    }
    for (Step& step : steps) {
      for (Program& body : step.bodies) Offload(body, device);
      if (IsProductOrUpdate(step) ||
          (step.Is("ReadVariableOp") && wanted_there.contains(step.outputs[0])))
        SendEachCall(program, step, device);
      program.steps.push_back(std::move(step));
    }
  }
}

}  // namespace ab::pjrt
