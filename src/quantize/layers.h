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
};

// Products, convolutions and tables that are wide enough to gain. Loops and branches are left out.
std::vector<Layer> FindLayers(const Program& program);

}  // namespace ab::quantize
