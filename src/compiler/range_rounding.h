// The arithmetic that rounds each row of a tensor to 256 steps over its own range, with the same
// bits as compute::GridFor and ToBytes. `quantize` writes it, and a fusion knows it again.
#pragma once

#include <array>
#include <string_view>

namespace ab {

// Value 0 is the tensor, and value i + 1 is that of line i.
struct RoundingLine {
  static constexpr int kNothing = -1;
  static constexpr int kConstant = -2;
  static constexpr int kRowAxes = -3;  // The last few, counted from the end. They are kept.

  std::string_view op;
  int first;
  int second = kNothing;
  float constant = 0;
};

inline constexpr auto kRangeRounding = [] {
  using Line = RoundingLine;
  return std::to_array<Line>({
      {"Min", 0, Line::kRowAxes},
      {"Max", 0, Line::kRowAxes},
      {"Minimum", 1, Line::kConstant, 0},  // 3: the range's low end
      {"Maximum", 2, Line::kConstant, 0},
      {"Sub", 4, 3},
      {"Mul", 5, Line::kConstant, 1.F / 255},
      {"Maximum", 6, Line::kConstant, 0x1p-100F},  // 7: a step
      {"RealDiv", 3, 7},
      {"Sub", 8, Line::kConstant, 0.5F},
      {"Ceil", 9},                          // 10: the least step
      {"AddV2", 10, Line::kConstant, 255},  // 11: the greatest
      {"DivNoNan", Line::kConstant, 7, 1},  // TensorFlow's Reciprocal is not exact.
      {"Mul", 0, 12},
      {"Rint", 13},
      {"Minimum", 14, 11},
      {"Maximum", 15, 10},
      {"Mul", 16, 7},
  });
}();

}  // namespace ab
