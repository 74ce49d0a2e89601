// Products with only a few rows or columns, in which both operands run along the depth. Register
// tiles would spend most of their time on transposing b, or on lanes that hold nothing.
#pragma once

#include "compute/simd/epilogue.h"
#include "compute/simd/matrix.h"

namespace ab::compute {

bool SuitsDotProducts(const Matrix<float>& a, const Matrix<float>& b);

// Gemm, for operands that suit.
void MultiplyByDotProducts(const Matrix<float>& a, const Matrix<float>& b, const Destination& out);

}  // namespace ab::compute
