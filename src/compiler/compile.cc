#include "compiler/compile.h"

#include <cstdlib>

#include "base/os/process.h"
#include "compiler/fold.h"
#include "compiler/fuse/fuse.h"
#include "compiler/prune.h"
#include "compiler/variables.h"
#include "graph/optimizers.h"

namespace ab {

void CompileOptions::Disable(std::string_view pass) {
  if (pass == "fold") {
    fold = false;
  } else if (pass == "fuse") {
    fuse = false;
  } else if (pass == "arena") {
    arena = false;
  } else {
    throw InvalidArgument("there is no pass '{}'. The passes are 'fold', 'fuse' and 'arena'.",
                          pass);
  }
}

std::optional<Precision> PrecisionOfEnvironment() try {
  const std::string name = os::Variable("ANABRANCH_PRECISION").value_or("");
  return name.empty() ? std::nullopt : std::optional(ParsePrecision(name));
} catch (const Error& error) {
  throw error.Within("ANABRANCH_PRECISION");
}

CompileOptions AsOptimizersAllow(CompileOptions options) {
  for (const auto& optimizer : Optimizers()) {
    options.fold &= optimizer->allows_folding;
    options.fuse &= optimizer->allows_fusion;
  }
  return options;
}

Program Specialise(const Program& bound, std::span<const Shape> shapes,
                   const CompileOptions& options) {
  Program program;
  std::set<const Variable*> reshaped;
  do {
    program = bound;
    ForgetShapes(program, reshaped);
    for (size_t i = 0; i < shapes.size(); ++i) program.values[program.inputs[i]].shape = shapes[i];
    Fold(program, {.infer_shapes = true, .evaluate = options.fold});
  } while (FindReshapedVariables(program, reshaped));
  Prune(program);
  options.Show("specialise", program);
  if (options.offload) {
    options.offload(program);
    Prune(program);
    options.Show("offload", program);
  }
  if (options.fuse) {
    Fuse(program, options.precision.value_or(Precision::kExactInt8));
    options.Show("fuse", program);
  }
  return program;
}

}  // namespace ab
