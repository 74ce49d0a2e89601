// Turns the ops that a client runs on this thread into a function, instead of running them.
#pragma once

#include <unordered_map>

#include "compiler/program.h"
#include "runtime/eager/recorder.h"

namespace ab {

class Tracer final : public Recorder {
 public:
  struct Traced {
    Program program;
    // Variables and custom devices' tensors from outside. They follow the declared inputs. Other
    // tensors from outside have become constants.
    Handles captures;
  };

  explicit Tracer(Context& context) : context_(context) {}

  // A stand-in for the function's next input. Its shape serves only while tracing.
  HandlePtr AddInput(DType dtype, const Shape& shape);

  // Stops tracing.
  Traced Finish(const Handles& outputs);

 private:
  Handles Record(const Operation& operation, int most_outputs) override;
  HandlePtr StandIn(ValueId value, Fact fact);
  ValueId ValueOf(Handle& tensor);
  std::vector<Fact> InferOutputs(const OpInstance& instance, std::span<const ValueId> inputs) const;

  Context& context_;
  Program program_;
  Handles known_;  // Kept, so that no other handle gets one's address.
  std::unordered_map<const Handle*, ValueId> values_;
  std::unordered_map<ValueId, Fact> facts_;
  Handles captures_;
  std::vector<ValueId> captured_values_;
  bool is_finished_ = false;
};

}  // namespace ab
