#include "runtime/eager/operation.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "compiler/lower.h"
#include "framework/instance.h"
#include "runtime/eager/context.h"

namespace ab {
namespace {

std::vector<DType> TypesOf(const Handles& handles) {
  std::vector<DType> types(handles.size());
  std::ranges::transform(handles, types.begin(), &Handle::dtype);
  return types;
}

// FindOp, behind a table whose hash is too simple to tell all ops apart but costs next to nothing.
const OpDef* FindRecentOp(std::string_view name) {
  static constinit std::array<std::atomic<const OpDef*>, 256> recent{};
  if (name.empty()) return nullptr;
  const size_t hash =
      (name.size() * 31 + name.front()) * 31 + name[name.size() / 2] * 7 + name.back();
  std::atomic<const OpDef*>& slot = recent[hash % recent.size()];
  const OpDef* op = slot.load(std::memory_order_relaxed);
  if (op != nullptr && op->name() == name) return op;
  op = FindOp(name);
  if (op != nullptr) slot.store(op, std::memory_order_relaxed);
  return op;
}

}  // namespace

Operation::Operation(Context& context, std::string_view name)
    : context_(&context), op_(FindRecentOp(name)) {
  if (op_ != nullptr) return;
  callable_ = context.functions().Find(name);
  if (!callable_) {
    throw NotFound(
        "'{}' is neither an op that Anabranch has (see docs/ops.md) nor a function of this context",
        name);
  }
}

Operation Operation::WithoutInputs() const {
  Operation copy;
  copy.context_ = context_;
  copy.op_ = op_;
  copy.callable_ = callable_;
  copy.cancellation_ = cancellation_;
  copy.step_id_ = step_id_;
  copy.lists_ = lists_;
  if (!attrs_.empty()) copy.attrs_ = attrs_;
  return copy;
}

std::shared_ptr<Callable> Operation::AsFunction() const {
  return op_ != nullptr && CallsFunctions(*op_) ? context_->functions().ForOp(*op_) : callable_;
}

void Operation::AddInputList(const Handles& inputs) {
  lists_.push_back(inputs_.size());
  lists_.push_back(inputs.size());
  for (Handle* input : inputs) AddInput(*input);
}

void Operation::ClearInputs() {
  inputs_.clear();
  lists_.clear();
}

Attrs Operation::InferredAttrs() const {
  Attrs attrs = attrs_;
  const std::vector<DType> types = TypesOf(inputs_);
  const std::vector<Parameter>& parameters = signature().inputs;
  size_t next_list = 0;
  size_t begin = 0;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    size_t count = 1;
    if (parameter.is_list()) {
      if (next_list < lists_.size() && lists_[next_list] == begin) {
        count = lists_[next_list + 1];
        next_list += 2;
      } else if (attrs.Has(parameter.number_attr) || attrs.Has(parameter.type_list_attr)) {
        count = CountOf(parameter, attrs);
      } else {
        // Its tensors were added one by one: it has all but one for each later input.
        count = types.size() - std::min(types.size(), begin + parameters.size() - i - 1);
      }
    }
    if (count > types.size() - begin) break;
    InferAttrs(parameter, std::span(types).subspan(begin, count), attrs);
    begin += count;
  }
  return attrs;
}

Attrs Operation::CompleteAttrs() const {
  try {
    Attrs attrs = InferredAttrs();
    const auto singles = std::ranges::count(signature().inputs, false, &Parameter::is_list);
    Require(inputs_.size() >= singles, "it takes {} inputs, but {} were given", singles,
            inputs_.size());
    ab::CompleteAttrs(signature(), attrs);
    CheckInputTypes(signature(), attrs, ab::TypesOf(signature().inputs, attrs), TypesOf(inputs_));
    return attrs;
  } catch (const Error& error) {
    throw error.Within(name());
  }
}

}  // namespace ab
