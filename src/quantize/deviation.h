#pragma once

#include <span>
#include <vector>

#include "tensor/tensor.h"

namespace ab::quantize {

// How far a model's outputs are from those expected, over many batches.
class Deviation {
 public:
  void Add(std::span<const Tensor> expected, std::span<const Tensor> actual);

  // Of all outputs. For floats, it is the difference's norm over that of the expected values. For
  // other types, it is the share of the elements that differ.
  double Worst() const;

 private:
  struct Sums {
    double wrong = 0;
    double all = 0;
    bool are_squares = false;

    void Add(const Tensor& expected, const Tensor& actual);
  };

  std::vector<Sums> outputs_;
};

}  // namespace ab::quantize
