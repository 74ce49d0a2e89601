#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/cancellation.h"
#include "framework/op_def.h"
#include "runtime/eager/callable.h"
#include "runtime/eager/handle.h"

namespace ab {

// An eager call of an op or a function, being put together. Context::Execute runs it.
class Operation final : public Recycled<Operation> {
 public:
  // Throws NOT_FOUND.
  Operation(Context& context, std::string_view name);
  // A call of a function that need not be in the context's table.
  Operation(Context& context, std::shared_ptr<Callable> callable)
      : context_(&context), callable_(std::move(callable)) {}

  // The same call with no inputs and no device yet, which then gets as many inputs as this one.
  Operation WithoutInputs() const;

  Context& context() const { return *context_; }
  const Signature& signature() const { return op_ ? op_->signature() : callable_->signature(); }
  const std::string& name() const { return signature().name; }
  // Exactly one of these is set.
  const OpDef* op() const { return op_; }
  Callable* callable() const { return callable_.get(); }
  // What runs it, if it is a function or an op that calls functions. Otherwise null.
  std::shared_ptr<Callable> AsFunction() const;

  // Null if none was asked for.
  const DeviceName* device() const { return device_; }
  void set_device(const DeviceName* device) { device_ = device; }

  const std::shared_ptr<Cancellation>& cancellation() const { return cancellation_; }
  void set_cancellation(std::shared_ptr<Cancellation> value) { cancellation_ = std::move(value); }

  int64_t step_id() const { return step_id_; }
  void set_step_id(int64_t id) { step_id_ = id; }

  const Handles& inputs() const { return inputs_; }
  void AddInput(Handle& input) { inputs_.push_back(HandlePtr(input)); }
  // Adds the tensors of the signature's next input, which must be a list.
  void AddInputList(const Handles& inputs);
  // Forgets the inputs, and what was inferred from them.
  void ClearInputs();

  // The attributes that were set. Those that follow from the inputs are worked out only on demand,
  // which keeps a call of a cached op free of strings.
  Attrs& attrs() { return attrs_; }
  const Attrs& attrs() const { return attrs_; }
  // With the attributes that follow from the inputs given so far.
  Attrs InferredAttrs() const;
  // The same, checked and with defaults, once all inputs are there. Throws INVALID_ARGUMENT.
  Attrs CompleteAttrs() const;

  // Where each AddInputList began, and how long its list was.
  using Lists = SmallVector<int, 4>;
  const Lists& lists() const { return lists_; }

 private:
  Operation() = default;

  Context* context_ = nullptr;
  const OpDef* op_ = nullptr;
  std::shared_ptr<Callable> callable_;
  const DeviceName* device_ = nullptr;
  std::shared_ptr<Cancellation> cancellation_;
  int64_t step_id_ = Environment::kNoStep;
  Handles inputs_;
  Lists lists_;
  Attrs attrs_;
};

}  // namespace ab
