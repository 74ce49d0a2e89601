#include "runtime/eager/op_cache.h"

#include <algorithm>
#include <unordered_map>

namespace ab {
namespace {

constexpr size_t kMostEntriesPerOp = 32;

struct Entry {
  SmallVector<DType, 4> types;
  Operation::Lists lists;
  Attrs attrs;
  DynamicOp op;

  bool Matches(const Operation& operation) const {
    return std::ranges::equal(types, operation.inputs(), {}, {}, &Handle::dtype) &&
           lists == operation.lists() &&
           ((attrs.empty() && operation.attrs().empty()) || Identical(attrs, operation.attrs()));
  }
};

// An op's, the latest first.
using Entries = std::vector<std::unique_ptr<Entry>>;

// Spares the hashing when an op is repeated, as it is on each component of a parallel device.
// Having no constructor, it is also quicker to reach than the table.
struct LatestOp {
  const OpDef* op;
  Entries* entries;
};
constinit thread_local LatestOp latest_op{};

struct ThreadsOps {
  ~ThreadsOps() { latest_op = {}; }

  std::unordered_map<const OpDef*, Entries> by_op;
};
thread_local ThreadsOps cache;

bool HoldsTensors(const Attrs& attrs) {
  return std::ranges::any_of(
      attrs, [](const Attrs::Entry& entry) { return KindOf(entry.second) == AttrKind::kTensor; });
}

std::unique_ptr<Entry> MakeEntry(const Operation& operation) {
  const auto has_ref = [](const std::vector<Parameter>& parameters) {
    return std::ranges::any_of(parameters, &Parameter::is_ref);
  };
  if (has_ref(operation.signature().inputs) || has_ref(operation.signature().outputs)) {
    throw Unimplemented(
        "{} works on TF1 reference variables, which exist only in graphs. Use VarHandleOp and "
        "the ops on resource variables.",
        operation.name());
  }
  SmallVector<DType, 4> types;
  for (const Handle* input : operation.inputs()) types.push_back(input->dtype());
  DynamicOp op(Instantiate(*operation.op(), operation.CompleteAttrs()));
  return std::make_unique<Entry>(Entry{types, operation.lists(), operation.attrs(), std::move(op)});
}

[[gnu::noinline]] DynamicOp& MoveToFront(const Operation& operation, Entries& entries) {
  auto found = std::ranges::find_if(entries, [&](const auto& e) { return e->Matches(operation); });
  if (found == entries.end()) {
    std::unique_ptr<Entry> entry = MakeEntry(operation);
    // Tensors in attributes may be large, so only the latest such entry stays.
    if (HoldsTensors(operation.attrs())) entries.clear();
    if (entries.size() == kMostEntriesPerOp) entries.pop_back();
    found = entries.insert(entries.end(), std::move(entry));
  }
  std::rotate(entries.begin(), found, found + 1);
  return entries.front()->op;
}

}  // namespace

DynamicOp& CachedOp(const Operation& operation) {
  LatestOp& latest = latest_op;
  if (latest.op != operation.op()) latest = {operation.op(), &cache.by_op[operation.op()]};
  Entries& entries = *latest.entries;
  if (!entries.empty() && entries.front()->Matches(operation)) return entries.front()->op;
  return MoveToFront(operation, entries);
}

void ClearThisThreadsOpCache() {
  latest_op = {};
  cache.by_op.clear();
}

}  // namespace ab
