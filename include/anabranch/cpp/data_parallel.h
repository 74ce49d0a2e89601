// One step of training, with the batch's rows shared out among the components of a parallel device.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "anabranch/cpp/optimizer.h"
#include "anabranch/cpp/parallel_device.h"
#include "anabranch/cpp/trace.h"

namespace anabranch {

// The replicas that sum their gradients.
struct GroupOptions {
  int key = 0x41420000;           // Groups that work at the same time need different keys.
  float timeout_seconds = 0;      // How long a replica waits for the others. Zero: ten minutes.
  int64_t bucket_size = 1 << 18;  // Smaller gradients are joined up to this many elements.
  // The replicas are the processes of MPI, each with a device of one component. All
  // are given the whole batch.
  bool uses_mpi = false;
};

namespace detail {

inline AB_GroupOptions ToC(const GroupOptions& o) {
  return {sizeof(AB_GroupOptions), o.key, o.timeout_seconds, o.bucket_size, o.uses_mpi};
}

inline std::vector<float> TakeFloats(TF_Tensor* owned) {
  const Tensor tensor(owned);
  const std::span<const float> values = tensor.values<float>();
  return {values.begin(), values.end()};
}

}  // namespace detail

class DataParallelStep {
 public:
  // Given some rows of each input, it returns float vectors with a number for each row: the loss,
  // and then any metrics. It is traced.
  using Measure = std::function<Handles(const Handles&)>;

  // The optimizer's variables must be mirrored on the device.
  DataParallelStep(const ParallelDevice& device, const Optimizer& optimizer,
                   const std::vector<TF_DataType>& input_types, const Measure& measure,
                   const GroupOptions& group = {}) {
    const Context& context = optimizer.variables().front().context();
    Tracing tracing{context, measure};
    const AB_GroupOptions chosen = detail::ToC(group);
    step_.reset(tracing.relay.Call(AB_NewTrainingStep, optimizer.get(), device.name().c_str(),
                                   input_types.data(), static_cast<int>(input_types.size()),
                                   &Tracing::Call, &tracing, &chosen),
                [context](AB_TrainingStep* owned) { AB_DeleteTrainingStep(owned); });
  }

  // Both give the means over the batch of the loss and the metrics. Train then updates the
  // variables.
  std::vector<float> Train(const std::vector<Tensor>& batch) const { return Run(batch, true); }
  std::vector<float> Evaluate(const std::vector<Tensor>& batch) const { return Run(batch, false); }

 private:
  struct Tracing {
    static TFE_TensorHandle* const* Call(void* argument, TFE_TensorHandle* const* lent, int count,
                                         int* num_outputs, TF_Status* status) {
      Tracing& self = *static_cast<Tracing*>(argument);
      return self.relay.Catch(status, [&] {
        Handles inputs;
        for (int i = 0; i < count; ++i)
          inputs.emplace_back(detail::Call(TFE_TensorHandleCopySharingTensor, lent[i]),
                              self.context);
        self.outputs = self.measure(inputs);
        self.pointers = detail::PointersOf(self.outputs);
        *num_outputs = static_cast<int>(self.pointers.size());
        return self.pointers.data();
      });
    }

    const Context& context;
    const Measure& measure;
    detail::Relay relay{};
    Handles outputs{};
    std::vector<TFE_TensorHandle*> pointers{};
  };

  std::vector<float> Run(const std::vector<Tensor>& batch, bool updates) const {
    std::vector<TF_Tensor*> tensors;
    for (const Tensor& input : batch) tensors.push_back(input.get());
    return detail::TakeFloats(detail::Call(AB_TrainingStepRun, step_.get(), tensors.data(),
                                           static_cast<int>(tensors.size()), updates));
  }

  std::shared_ptr<AB_TrainingStep> step_;
};

}  // namespace anabranch
