// Ops that do one thing to each matrix of a batch. The matrices are the last two axes.
#pragma once

#include <string>

#include "base/function_ref.h"
#include "framework/op.h"
#include "ops/linalg/matrix.h"

namespace ab::linalg {

// The shape of an input, taken apart.
struct BatchShape {
  BatchShape(const Site& site, int input);
  // Throws INVALID_ARGUMENT unless the matrices are square.
  static BatchShape OfSquares(const Site& site, int input);

  Shape With(const Shape& item) const { return Concat(batch, item); }
  // The lesser of the rows and the columns.
  int64_t diagonal() const;

  Shape batch;
  int64_t rows;
  int64_t columns;
};

// One place in the batch. Inputs are broadcast to it.
template <class S>
class Item {
 public:
  Item(const Call& call, const Shape& batch, int64_t index)
      : call_(call), batch_(batch), index_(index) {}

  const Call& call() const { return call_; }
  const Attrs& attrs() const { return call_.attrs(); }
  int64_t index() const { return index_; }
  // Of the type that the op was given: the spacing of its numbers at 1, and its least normal one.
  double epsilon() const;
  double tiniest() const;

  Matrix<S> Read(int input) const;
  // A vector is written from a column, and a scalar from a matrix of one element.
  void Write(int output, const Matrix<S>& matrix) const;
  void WriteNans(int output) const;

 private:
  const Call& call_;
  const Shape& batch_;
  int64_t index_;
};

// Calls `work` for each place in the batch, on many threads. For real tensors S must be double, and
// for complex ones complex128.
template <class S>
void ForEachItem(const Call& call, FunctionRef<void(const Item<S>&)> work);

// The kernel that calls `work`, a lambda `[]<class S>(const Item<S>&)`, for each place.
template <class Work>
Kernel EachItem(Work work) {
  return [work](Call& call) {
    if (kComplex.contains(call.input(0).dtype())) {
      ForEachItem<Complex128>(call, work);
    } else {
      ForEachItem<double>(call, work);
    }
  };
}

// The types of most of these ops, for their definitions.
inline constexpr char kMatrixTypes[] = "T: {half, float, double, complex}";

}  // namespace ab::linalg
