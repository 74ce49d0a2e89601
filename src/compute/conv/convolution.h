// Convolution in float32, channels last. compute/conv/plain_loops.h serves the other types.
#pragma once

#include <cstdint>
#include <optional>

#include "compute/conv/line_ring.h"
#include "compute/conv/window.h"
#include "compute/gemm/gemm.h"
#include "compute/simd/epilogue.h"

namespace ab::compute {

// The filter is [taps, input_channels / groups, output_channels]. A depthwise convolution has as
// many groups as input channels.
struct ConvShape {
  Window window;
  int64_t input_channels = 1;
  int64_t output_channels = 1;
  int64_t groups = 1;

  int64_t group_inputs() const { return input_channels / groups; }
  int64_t group_outputs() const { return output_channels / groups; }
};

enum class ConvAlgorithm : uint8_t {
  kDepthwise,  // Reads the filter as it is.
  kGemm,       // The left operand's rows are pointers into the image.
  kWinograd2,  // With tiles of this size: see compute/conv/winograd.h.
  kWinograd4,
};

// A filter that PackFilter has prepared for an algorithm.
struct PackedFilter {
  ConvAlgorithm algorithm;
  std::optional<PackedMatrices> matrices;
};

// The fastest for a filter that is packed once and used often.
ConvAlgorithm ChooseAlgorithm(const ConvShape& shape);

// The result serves any batch, image size and padding for which the algorithm is chosen.
PackedFilter PackFilter(const ConvShape& shape, ConvAlgorithm algorithm, const float* filter);

// The way back, for kGemm.
void UnpackFilter(const ConvShape& shape, const PackedFilter& packed, const float* filter);

struct Filter {
  const float* values = nullptr;         // Not needed if `packed` has matrices.
  const PackedFilter* packed = nullptr;  // Of the same values. May be null.
};

void Convolve(const ConvShape& shape, const float* input, const Filter& filter, float* output,
              const Epilogue& epilogue = {});

// ConvolveLines takes whole runs of so many lines, counted from an image's top. 0 if it takes none.
int64_t LinesAtOnce(const ConvShape& shape, const Filter& filter);
// Some lines of one image of Convolve's output, on this thread. `out` is at the first of them.
void ConvolveLines(const ConvShape& shape, const LineRing& input, const Filter& filter, Range lines,
                   const Destination& out);

}  // namespace ab::compute
