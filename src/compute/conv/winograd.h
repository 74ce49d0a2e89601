// Winograd's convolution for 3x3 filters with unit strides (Lavin and Gray, 2016).
//
// The output is cut into square tiles. Transformed, the patch of input under a tile and the filter
// have (tile + 2)^2 points each, and convolving them takes one product of channels for each point:
// 36 for a tile of 4, where a direct convolution takes 144, and 16 instead of 36 for a tile of 2.
// The price is a larger filter, a few more roundings, and that an infinity in the input turns the
// tiles around it into NaN.
#pragma once

#include "compute/conv/convolution.h"

namespace ab::compute {

bool CanUseWinograd(const ConvShape& shape);

// The fastest size of tile, 2 or 4, or 0 if a direct convolution is as good or the only choice.
// `filter_cycles` is what one vector of a prepared filter costs in each run before it is in cache.
int ChooseWinogradTile(const ConvShape& shape, double filter_cycles);

PackedMatrices TransformFilter(const ConvShape& shape, int tile, const float* filter,
                               Lifetime lifetime);

void ConvolveWinograd(const ConvShape& shape, int tile, const float* input,
                      const PackedMatrices& filter, const Destination& out);

// LinesAtOnce and ConvolveLines.
int64_t WinogradLinesAtOnce(const ConvShape& shape, int tile);
void ConvolveWinogradLines(const ConvShape& shape, int tile, const LineRing& input,
                           const PackedMatrices& filter, Range lines, const Destination& out);

}  // namespace ab::compute
