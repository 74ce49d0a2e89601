// Most of what rounding a filter costs is a shift of each output channel: the weights' errors times
// the means of the input's channels. That is one small product for each image, which makes up for
// it in the bias. It takes two fifths off a ResNet's error, and needs no calibration.
#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/weights.h"

namespace ab::compute {

// Whether the weights have errors, and the images enough pixels to share that product's cost.
bool ResiduesPay(const ConvShape& shape, const NarrowWeights& weights);

// What `weights` lack of the filter, added up over its taps, in four bits each.
PackedBlock PackResidues(const ConvShape& shape, const float* filter, const NarrowWeights& weights);

// ConvolveNarrow, with that correction.
void ConvolveWithResidues(const ConvShape& shape, const float* input, const NarrowWeights& weights,
                          const PackedBlock& residues, const Destination& out);

}  // namespace ab::compute
