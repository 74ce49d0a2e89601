// Moving elements between the lists of tensors that XLA's ops work on.
#pragma once

#include "compute/copy/strided_copy.h"
#include "framework/op.h"
#include "ops/xla/body.h"

namespace ab::xla {

using compute::Layout;

Tensors InputsOf(const Call& call, int first, int count);
void WriteOutputs(const Call& call, const Tensors& results);
// Throws INVALID_ARGUMENT unless these inputs have one.
Shape CommonShapeOf(const Site& site, int first, int count);
// Throws INVALID_ARGUMENT unless it is a vector of this length.
Dims VectorOf(const Site& site, int input, int64_t length);

// The input itself if nothing else needs it, and otherwise a copy.
Tensor TakeToChange(Call& call, int input);

Tensor Copied(const Tensor& from, const Layout& layout);
Tensors Copied(const Tensors& from, const Layout& layout);
Tensor Filled(const Tensor& scalar, const Shape& shape);

// By places in row-major order. What is taken is a vector.
Tensor Taken(const Tensor& from, std::span<const int64_t> places);
Tensors Taken(const Tensors& from, std::span<const int64_t> places);
void Put(const Tensor& values, std::span<const int64_t> places, Tensor& to);

// Of all the layout's elements.
std::vector<int64_t> PlacesOf(const Layout& layout);

// Amounts before, after and between an axis's elements. The first two may be negative.
struct Padding {
  Shape ShapeOf(const Shape& input) const;
  void Apply(const Tensor& input, const Tensor& value, Tensor& output) const;

  Dims low;
  Dims high;
  Dims interior;
};

}  // namespace ab::xla
