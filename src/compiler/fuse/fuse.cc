#include "compiler/fuse/fuse.h"

#include <algorithm>
#include <array>

#include "compiler/fuse/fusions.h"

namespace ab {
namespace {

// Each may build on those before it.
constexpr std::array kFusions = {
    fuse::FuseRangeRoundings, fuse::FuseIdioms,
    fuse::KeepReducedAxes,    fuse::FuseStatistics,
    fuse::SliceEarly,         fuse::CancelTransposes,
    fuse::FuseDilations,      fuse::FuseTiledTransposedConvolutions,
    fuse::FuseRoundings,      fuse::FuseRectifiers,
    fuse::FuseActivations,    fuse::FuseLayerNorms,
    fuse::FuseAttention,      fuse::FuseTransposedFactors,
    fuse::FusePoolPadding,    fuse::MoveTrainedScales,
    fuse::FuseEpilogues,      fuse::PickTokensEarly,
    fuse::RaiseStrides,       fuse::FuseBytes,
    fuse::AverageEarly,       fuse::FuseJoins,
    fuse::FuseChains,         fuse::WidenThinConvolutions,
    fuse::FuseElementwise,
};

// Fusions take for granted that the shapes are right, and an error should name the model's own op.
bool HasFailingStep(const Program& program) {
  return std::ranges::any_of(program.steps, [](const Step& step) { return step.will_fail; });
}

}  // namespace

void Fuse(Program& program, Precision precision) {
  ForEachProgram(program, [&](Program& each) {
    if (HasFailingStep(each)) return;
    fuse::HoistInputProjections(each);
    std::optional<fuse::Rewriter> rewriter;
    for (const auto fusion : kFusions) {
      if (!rewriter) rewriter.emplace(each, precision);
      fusion(*rewriter);
      if (rewriter->Commit()) rewriter.reset();
    }
  });
  ForEachProgram(program, [](Program& each) {
    if (!HasFailingStep(each)) fuse::PackInvariantWeights(each);
  });
}

}  // namespace ab
