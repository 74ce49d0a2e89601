// Kernels that only move elements, described by where they come from and where they go.
#pragma once

#include <string>
#include <vector>

#include "compute/copy/strided_copy.h"
#include "framework/op.h"

namespace ab {

using compute::Layout;

// A kernel made of strided copies, run in order.
class Moves {
 public:
  // Sources besides the inputs.
  static constexpr int kZero = -1;    // A scalar zero.
  static constexpr int kOutput = -2;  // What earlier moves wrote to the same output.

  explicit Moves(const Site& site) : type_(site.output_dtype(0)) {}

  void Copy(int source, const Layout& from, const Layout& to, int output = 0);
  void Fill(int scalar_source, const Layout& to) {
    Copy(scalar_source, Layout::Repeated(to.dims), to);
  }

  void operator()(Call& call) const;

 private:
  struct Move {
    int source;
    int output;
    compute::StridedCopy copy;
  };

  DType type_;
  Tensor zero_;
  std::vector<Move> moves_;
};

// Defines an op whose output is the elements of input 0 that `select` lays out, in row-major order.
// Where those are one run the output is a view. `select` is called only after `rule`, on complete
// shapes, for an output that is not empty.
Op DefineSelection(std::string definition, void (*rule)(Inference&), Layout (*select)(const Site&));

}  // namespace ab
