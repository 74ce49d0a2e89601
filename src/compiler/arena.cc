#include "compiler/arena.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/memory.h"

namespace ab {
namespace {

// Best fit among the gaps, which merge when they touch; otherwise at the end.
class Allocator {
 public:
  int64_t Allocate(int64_t size) {
    const auto best = by_size_.lower_bound({size, 0});
    if (best == by_size_.end()) {
      const int64_t offset = std::exchange(top_, CheckedAdd(top_, size));
      peak_ = std::max(peak_, top_);
      return offset;
    }
    const auto [room, offset] = *best;
    TakeGap(offset);
    if (room > size) AddGap(offset + size, room - size);
    return offset;
  }

  void Free(int64_t offset, int64_t size) {
    if (gaps_.contains(offset + size)) size += TakeGap(offset + size);
    if (const auto after = gaps_.lower_bound(offset); after != gaps_.begin()) {
      if (const auto [before, room] = *std::prev(after); before + room == offset) {
        offset = before;
        size += TakeGap(offset);
      }
    }
    if (offset + size == top_) {
      top_ = offset;
    } else {
      AddGap(offset, size);
    }
  }

  int64_t peak() const { return peak_; }

 private:
  void AddGap(int64_t offset, int64_t size) {
    gaps_[offset] = size;
    by_size_.emplace(size, offset);
  }

  // Returns its size.
  int64_t TakeGap(int64_t offset) {
    const int64_t size = gaps_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  std::map<int64_t, int64_t> gaps_;                // Offset to size.
  std::set<std::pair<int64_t, int64_t>> by_size_;  // The same gaps, as size and offset.
  int64_t top_ = 0;
  int64_t peak_ = 0;
};

// Whether the step writes into outputs that it is given, and holds on to no input.
bool WorksInPlace(const Step& step) {
  return step.kind == Step::Kind::kOp && step.is_static && step.views.empty() &&
         !step.instance->op->allocates_outputs;
}

int64_t Footprint(const Fact& fact) {
  const size_t bytes = ByteCount(fact.shape.num_elements(), SizeOf(fact.dtype));
  return static_cast<int64_t>(RoundUp(std::max<size_t>(bytes, 1), kAlignment));
}

// The input whose memory the step's output may take, as far as the step is concerned.
ValueId Overwritable(const Program& program, const Step& step, std::span<const ValueId> owner) {
  if (!WorksInPlace(step) || !step.instance->op->overwrites) return kNoValue;
  const auto facts = program.FactsOf(step.inputs);
  const int input = step.instance->op->overwrites(
      Site(*step.instance, facts, {&program.values[step.outputs[0]], 1}));
  if (input < 0) return kNoValue;
  const ValueId source = owner[step.inputs[input]];
  const bool is_read_once =
      std::ranges::count(step.inputs, source, [&](ValueId id) { return owner[id]; }) == 1;
  const bool is_whole =
      program.values[source].dtype == facts[input]->dtype &&
      program.values[source].shape.num_elements() == facts[input]->shape.num_elements();
  return is_read_once && is_whole ? source : kNoValue;
}

}  // namespace

std::vector<int> LastUses(const Program& program) {
  std::vector<int> last(program.values.size(), -1);
  int index = 0;
  for (const Step& step : program.steps) {
    for (const ValueId id : step.inputs) last[id] = index;
    for (const ValueId id : step.outputs) last[id] = index;
    if (step.guard != kNoValue) last[step.guard] = index;
    ++index;
  }
  for (const ValueId id : program.outputs) last[id] = index;
  return last;
}

ArenaLayout LayOutArena(const Program& program) {
  // Each value's owner: itself, or the value whose memory it views.
  std::vector<ValueId> owner(program.values.size());
  std::iota(owner.begin(), owner.end(), 0);
  std::vector<bool> in_arena(program.values.size());
  for (const Step& step : program.steps) {
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const ValueId id = step.outputs[i];
      if (!step.views.empty()) owner[id] = owner[step.inputs[step.views[i].input]];
      in_arena[id] = WorksInPlace(step) && IsPlain(program.values[id].dtype);
    }
    if (WorksInPlace(step) || !step.views.empty()) continue;
    for (const ValueId id : step.inputs) in_arena[owner[id]] = false;
  }
  for (const ValueId id : program.outputs) in_arena[owner[id]] = false;

  std::vector<int> last = LastUses(program);
  for (size_t id = 0; id < last.size(); ++id) last[owner[id]] = std::max(last[owner[id]], last[id]);
  std::vector<std::vector<ValueId>> dying(program.steps.size());
  for (ValueId id = 0; id < std::ssize(last); ++id) {
    if (in_arena[id]) dying[last[id]].push_back(id);
  }

  ArenaLayout layout{std::vector(program.values.size(), ArenaLayout::kOnHeap)};
  Allocator allocator;
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const Step& step = program.steps[index];
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const ValueId id = step.outputs[i];
      if (in_arena[id]) {
        const ValueId source = i == 0 ? Overwritable(program, step, owner) : kNoValue;
        layout.offsets[id] = std::erase(dying[index], source) > 0
                                 ? layout.offsets[source]
                                 : allocator.Allocate(Footprint(program.values[id]));
      } else if (in_arena[owner[id]]) {
        const ValueId source = step.inputs[step.views[i].input];
        const auto element = static_cast<int64_t>(SizeOf(program.values[source].dtype));
        layout.offsets[id] = layout.offsets[source] + step.views[i].offset * element;
      }
    }
    for (const ValueId id : dying[index]) {
      allocator.Free(layout.offsets[id], Footprint(program.values[id]));
    }
  }
  layout.size = allocator.peak();
  return layout;
}

}  // namespace ab
