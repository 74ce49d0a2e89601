#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/memory.h"
#include "compiler/compile.h"
#include "compiler/variables.h"
#include "runtime/plan/plan.h"

namespace ab {

// A lowered program with the plans made from it: one for each set of input shapes seen lately, all
// for the variables as they are now. It must always be run with the same Resources.
// Many threads may run it at once.
class CompiledProgram {
 public:
  CompiledProgram(Program lowered, CompileOptions options);

  // `inputs` must have the program's types. `profile` may be null.
  void Run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
           const Environment& environment, Profile* profile = nullptr);

  // The program after each stage of compiling it for these inputs, as text.
  std::string Explain(std::span<const Tensor> inputs, const Environment& environment) const;

  // The program that would run for these inputs.
  Program Specialised(std::span<const Tensor> inputs, const Environment& environment) const;

  const Program& lowered() const { return lowered_; }

 private:
  struct Specialisation {
    std::vector<Shape> shapes;
    Plan plan;
    std::vector<std::unique_ptr<Plan::Frame>> idle_frames{};
  };

  struct Binding {
    Program program;
    std::vector<Assumption> assumptions{};
    std::vector<std::pair<size_t, Tensor>> handles{};  // Inputs that were taken to be constant.
    std::vector<std::shared_ptr<Specialisation>> specialisations{};  // The latest first.
    int64_t runs = 0;
  };

  std::unique_ptr<Binding> Bind(std::span<const Tensor> inputs, const Environment& environment,
                                const CompileOptions& options) const;
  bool StillFits(const Binding& binding, std::span<const Tensor> inputs);
  std::shared_ptr<Specialisation> SpecialisationFor(std::span<const Tensor> inputs,
                                                    const Environment& environment);

  const Program lowered_;
  const CompileOptions options_;

  mutable std::mutex mutex_;
  std::unique_ptr<Binding> binding_;
  std::vector<AlignedArray<std::byte>> idle_arenas_;
  // How often each assumption, or the input handles, spoiled a binding before it had paid off.
  std::map<std::pair<const Variable*, bool>, int> strikes_;
  int handle_strikes_ = 0;
  Unsteady unsteady_;
};

}  // namespace ab
