// anabranch/gradients.h
#include "anabranch/gradients.h"

#include <algorithm>
#include <atomic>

#include "capi/eager/types.h"
#include "runtime/eager/tape.h"
#include "runtime/eager/tracer.h"

using namespace ab;
using namespace ab::capi;

struct AB_Tape {
  Context& context;
  Tape tape{};
};

struct AB_Trace {
  Context& context;
  Tracer tracer{context};
  std::string name{};
  Handles captures{};
};

AB_Tape* AB_NewTape(TFE_Context* context, TF_Status* status) {
  return Guard(status, [&] { return new AB_Tape{Unwrap(context)}; });
}

void AB_DeleteTape(AB_Tape* tape) { delete tape; }

void AB_TapeWatch(AB_Tape* tape, TFE_TensorHandle* tensor, TF_Status* status) {
  Guard(status, [&] { NotNull(tape, "the tape").tape.Watch(Unwrap(tensor)); });
}

void AB_TapeStop(AB_Tape* tape) { tape->tape.Stop(); }

void AB_TapeGradient(AB_Tape* tape, TFE_TensorHandle* const* targets,
                     TFE_TensorHandle* const* seeds, int num_targets,
                     TFE_TensorHandle* const* sources, int num_sources, TFE_TensorHandle** values,
                     TFE_TensorHandle** indices, TF_Status* status) {
  Guard(status, [&] {
    std::ranges::fill(Items(values, num_sources), nullptr);
    if (indices != nullptr) std::fill_n(indices, num_sources, nullptr);
    AB_Tape& self = NotNull(tape, "the tape");
    std::vector<Tape::Gradient> gradients =
        self.tape.Differentiate(self.context, UnwrapAll(targets, num_targets),
                                UnwrapAll(seeds, seeds == nullptr ? 0 : num_targets),
                                UnwrapAll(sources, num_sources), indices != nullptr);
    for (int i = 0; i < num_sources; ++i) {
      if (gradients[i].values) values[i] = Wrap(std::move(gradients[i].values));
      if (gradients[i].indices) indices[i] = Wrap(std::move(gradients[i].indices));
    }
  });
}

AB_Trace* AB_NewTrace(TFE_Context* context, TF_Status* status) {
  return Guard(status, [&] { return new AB_Trace{Unwrap(context)}; });
}

void AB_DeleteTrace(AB_Trace* trace) {
  if (trace != nullptr && !trace->name.empty()) {
    Guard(nullptr, [&] { trace->context.functions().Remove(trace->name); });
  }
  delete trace;
}

TFE_TensorHandle* AB_TraceAddInput(AB_Trace* trace, TF_DataType dtype, const int64_t* dims,
                                   int num_dims, TF_Status* status) {
  return Guard(status, [&] {
    return Wrap(
        NotNull(trace, "the trace").tracer.AddInput(ToDType(dtype), ToShape(dims, num_dims)));
  });
}

const char* AB_TraceFinish(AB_Trace* trace, TFE_TensorHandle* const* outputs, int num_outputs,
                           TF_Status* status) {
  return Guard(status, [&] {
    static std::atomic<int64_t> count{0};
    Tracer::Traced traced =
        NotNull(trace, "the trace").tracer.Finish(UnwrapAll(outputs, num_outputs));
    trace->name = fmt::format("__traced_{}", count++);
    trace->captures = std::move(traced.captures);
    trace->context.functions().AddOnce(
        trace->name, [&] { return MakeCallable(trace->name, std::move(traced.program)); });
    return trace->name.c_str();
  });
}

TFE_TensorHandle* AB_TraceCapture(const AB_Trace* trace, int index) {
  return index >= 0 && index < trace->captures.size() ? Lend(trace->captures[index]) : nullptr;
}
