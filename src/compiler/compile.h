// The stages between a lowered program and one that is ready to be planned.
//
//   lower       once for each set of feeds and fetches     lower.h
//   bind        again when a folded variable changes       variables.h, share.h
//   specialise  for each set of input shapes               fold.h
//   offload     if it is for an accelerator                pjrt/device/offload.h
//   fuse                                                   fuse/
//   arena                                                  arena.h, when the plan is made
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/program.h"
#include "framework/precision.h"

namespace ab {

struct CompileOptions {
  bool fold = true;
  bool fuse = true;
  bool arena = true;
  std::optional<Precision> precision{};  // Unless set, kExactInt8.
  // If set, it is shown the program after each stage.
  std::function<void(std::string_view stage, const Program&)> observe{};
  // If set, it gives steps to another device, before those that are left are fused.
  std::function<void(Program&)> offload{};

  // By the name of its flag above. Throws INVALID_ARGUMENT.
  void Disable(std::string_view pass);
  void Show(std::string_view stage, const Program& program) const {
    if (observe) observe(stage, program);
  }
};

// What ANABRANCH_PRECISION asks for. Throws INVALID_ARGUMENT.
std::optional<Precision> PrecisionOfEnvironment();

// Without the passes that a plugin has turned off.
CompileOptions AsOptimizersAllow(CompileOptions options);

// `bound` for inputs of these shapes, fused.
Program Specialise(const Program& bound, std::span<const Shape> shapes,
                   const CompileOptions& options);

}  // namespace ab
