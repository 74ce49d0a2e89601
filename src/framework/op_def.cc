#include "framework/op_def.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <unordered_map>

#include "base/fork.h"
#include "framework/definition.h"

namespace ab {
namespace {

// Filled while the library loads and only read after that, so it needs no lock. Never destroyed,
// because a host's threads may run ops while it exits.
auto& Registry() {
  static auto& ops = *new std::unordered_map<std::string_view, std::unique_ptr<OpDef>>(1024);
  return ops;
}

// Plugins' ops are few, and are kept in a list that readers walk without a lock.
struct LateOp {
  std::unique_ptr<OpDef> op;
  const LateOp* next;
};
std::atomic<const LateOp*> late_ops{nullptr};

}  // namespace

OpDef::OpDef(std::string definition)
    : definition_(std::move(definition)), name_(definition_.substr(0, definition_.find('('))) {}

OpDef::OpDef(Signature signature) : stateful(signature.is_stateful), name_(signature.name) {
  std::call_once(parsed_, [&] { signature_ = std::move(signature); });
}

const Signature& OpDef::signature() const {
  std::call_once(parsed_, [&] {
    signature_ = ParseDefinition(definition_);
    signature_.is_stateful = stateful;
  });
  return signature_;
}

OpDef& RegisterOp(std::string definition) {
  auto op = std::make_unique<OpDef>(std::move(definition));
  const std::string_view name = op->name();
  const auto [entry, added] = Registry().try_emplace(name, std::move(op));
  if (!added) throw AlreadyExists("the op {} is defined twice", name);
  return *entry->second;
}

void RegisterLateOp(std::unique_ptr<OpDef> op) {
  static Mutex& mutex = *new Mutex;
  const std::lock_guard lock(mutex);
  if (FindOp(op->name()) != nullptr) throw AlreadyExists("there is an op {} already", op->name());
  late_ops = new LateOp{std::move(op), late_ops};
}

const OpDef* FindOp(std::string_view name) {
  if (const auto found = Registry().find(name); found != Registry().end())
    return found->second.get();
  for (const LateOp* late = late_ops; late != nullptr; late = late->next) {
    if (late->op->name() == name) return late->op.get();
  }
  return nullptr;
}

const OpDef& GetOp(std::string_view name) {
  const OpDef* op = FindOp(name);
  if (op == nullptr) {
    throw NotFound("there is no op '{}'. docs/ops.md lists the ops that Anabranch has.", name);
  }
  return *op;
}

std::vector<const OpDef*> AllOps() {
  std::vector<const OpDef*> ops;
  ops.reserve(Registry().size());
  for (const auto& [name, op] : Registry()) ops.push_back(op.get());
  for (const LateOp* late = late_ops; late != nullptr; late = late->next)
    ops.push_back(late->op.get());
  std::ranges::sort(ops, {}, &OpDef::name);
  return ops;
}

}  // namespace ab
