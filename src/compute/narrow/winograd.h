// Winograd's method in integers, for CPUs that multiply 16 bits nearly as fast as 8. Its sums are
// exactly those of the plain convolution.
#pragma once

#include "compute/conv/convolution.h"
#include "compute/narrow/finish.h"

namespace ab::compute {

// The side of its tiles, 2 or 4. It is 0 if the method does not serve or does not pay.
int ChooseByteWinogradTile(const ConvShape& shape, const NarrowWeights& weights);

PackedBlock TransformSteps(const ConvShape& shape, const NarrowWeights& weights, int tile);

void ConvolveBytesByWinograd(const ConvShape& shape, Bytes input, const NarrowWeights& weights,
                             const PackedBlock& transformed, const NarrowOutput& out);

}  // namespace ab::compute
