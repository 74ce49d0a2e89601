// The steps of a program whose weights can be bytes.
#pragma once

#include <vector>

#include "compiler/program.h"

namespace ab::quantize {

struct Layer {
  size_t step;
  Tensor weights;  // As a matrix.
  int axis;        // Each of its rows (0) or columns (1) has a scale of its own.

  // A table's rows are looked up, and it has none of the rest. The others multiply their input 0.
  bool is_table = false;
  Shape input_channels{};   // The input's last axes. The weights repeat them for each tap.
  Shape output_channels{};  // The output's.
  int row_axes = 0;         // So many of the input's last axes are rounded to one range.
};

// Calls visit(weight, output, channel) in the weights' order. `output` is the place along the
// layer's axis, and `channel` that of the input.
template <class F>
void ForEachWeight(const Layer& layer, const F& visit) {
  const float* weight = layer.weights.data<float>();
  const int64_t columns = layer.weights.dim(1);
  const int64_t channels = layer.input_channels.num_elements();
  for (int64_t row = 0; row < layer.weights.dim(0); ++row) {
    for (int64_t column = 0, channel = row % channels; column < columns; ++column) {
      if (layer.axis == 0) channel = layer.is_table ? 0 : column;
      visit(*weight++, layer.axis == 0 ? row : column, channel);
    }
  }
}

// The greatest size of each output's weights, over the factors of their channels. None is zero.
std::vector<float> GreatestByOutput(const Layer& layer, std::span<const float> factors);

// Products, convolutions and tables that are wide enough to gain. Loops and branches are left out.
std::vector<Layer> FindLayers(const Program& program);

}  // namespace ab::quantize
