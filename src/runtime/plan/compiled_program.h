#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/cache.h"
#include "compiler/compile.h"
#include "compiler/variables.h"
#include "runtime/plan/plan.h"

namespace ab {

// A lowered program with the plans made from it: one for each set of input shapes, all for the
// variables as they are now. It must always be run with the Resources that it was made for, whose
// cache keeps the plans. Many threads may run it at once, and only those that need a new plan wait
// for it.
class CompiledProgram {
 public:
  CompiledProgram(Program lowered, CompileOptions options, const Resources& resources);
  ~CompiledProgram();

  // `inputs` must have the program's types. `profile` may be null.
  void Run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
           const Environment& environment, Profile* profile = nullptr);

  // Makes the plan for that run, and gives its outputs' types and shapes. Throws if they show that
  // it must fail.
  std::vector<Fact> Prepare(std::span<const Tensor> inputs, const Environment& environment);

  // The program after each stage of compiling it for these inputs, as text.
  std::string Explain(std::span<const Tensor> inputs, const Environment& environment) const;

  // The program that would run for these inputs.
  Program Specialised(std::span<const Tensor> inputs, const Environment& environment) const;
  // The same in the model's own ops, for no device in particular.
  Program Unfused(std::span<const Tensor> inputs, const Environment& environment) const;

  const Program& lowered() const { return lowered_; }

 private:
  struct Binding;
  struct Specialisation;
  struct Workspace;
  using Inputs = std::span<const Tensor>;

  std::shared_ptr<Specialisation> Compile(Inputs inputs, const Environment& environment);
  void Bind(Binding& binding, Inputs inputs, const Environment& environment,
            const CompileOptions& options) const;
  Program Specialised(Inputs inputs, const Environment& environment,
                      const CompileOptions& options) const;
  void CountStrikes(const Cache::Lock& lock, Binding& spoiled, Inputs inputs);

  const Program lowered_;
  const CompileOptions options_;
  const std::shared_ptr<Cache> cache_;

  // The cache's lock guards the rest.
  Cache::Table<Binding> binding_{cache_};  // One at most.
  // How often each assumption, or the input handles, spoiled a binding before it had paid off.
  std::map<std::pair<const Variable*, bool>, int> strikes_;
  int handle_strikes_ = 0;
  Unsteady unsteady_;
};

// About the bytes that a lowered program takes, without its tensors.
size_t FootprintOf(const Program& program);

}  // namespace ab
