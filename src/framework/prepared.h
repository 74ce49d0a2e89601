// Running ops. Eager calls, plans and constant folding all go through PreparedOp.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "framework/call.h"
#include "framework/site.h"

namespace ab {

// An op made ready for one set of input shapes and constants. Many threads may run it at once.
// Errors name the node.
class PreparedOp {
 public:
  // `inputs` must have complete shapes, and values for the `const` inputs.
  PreparedOp(InstancePtr instance, std::span<const Fact* const> inputs);

  // Fills the outputs. Those that are tensors already are written in place, unless the op
  // allocates its own or they are views. See Call for `donated`.
  void Run(std::span<Tensor* const> inputs, std::span<Tensor* const> outputs,
           const Environment& environment, uint64_t donated = 0) const;

  const OpInstance& instance() const { return *instance_; }
  const Inferred& inferred() const { return inferred_; }
  double flops() const { return flops_; }

 private:
  enum class Mode : uint8_t { kCompute, kAllocating, kViews, kConstants };

  Mode ChooseMode() const;
  void CheckOutputs(std::span<Tensor* const> outputs) const;

  InstancePtr instance_;
  Inferred inferred_;
  Mode mode_;
  Kernel kernel_;  // Null if there is nothing to compute.
  double flops_ = 0;
};

// Whether PreparedOp can be built from these facts.
bool CanPrepare(const OpInstance& instance, std::span<const Fact* const> inputs);

// The tensor that `view` describes. `output` gives its dtype and shape.
Tensor MakeView(const Tensor& input, const View& view, const Fact& output);

// An op whose input shapes are known only when it runs. It keeps its last few preparations.
// For one thread at a time.
class DynamicOp {
 public:
  // `constants` is empty, or has for each input its value on every run or no tensor.
  explicit DynamicOp(InstancePtr instance, std::vector<Tensor> constants = {});

  // Valid until the next call.
  const PreparedOp& PrepareFor(std::span<Tensor* const> inputs);

  const InstancePtr& instance() const { return instance_; }

 private:
  struct Entry {
    std::vector<Fact> inputs;
    PreparedOp prepared;
  };

  bool Matches(const Entry& entry, std::span<Tensor* const> inputs) const;
  std::unique_ptr<Entry> MakeEntry(std::span<Tensor* const> inputs) const;

  InstancePtr instance_;
  std::vector<Tensor> constants_;
  std::vector<std::unique_ptr<Entry>> entries_;  // The latest first.
};

// Prepares and runs an op once.
std::vector<Tensor> RunOnce(const InstancePtr& instance, std::vector<Tensor> inputs,
                            const Environment& environment = Environment::Sealed());

// The same by name, with attributes inferred from the inputs. For ops made of other ops, off the
// hot path.
std::vector<Tensor> RunOnce(std::string_view op, std::vector<Tensor> inputs, Attrs attrs = {},
                            const Environment& environment = Environment::Sealed());

}  // namespace ab
