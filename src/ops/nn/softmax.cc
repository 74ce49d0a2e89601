// Softmax over the last axis, and the cross entropies that are built on it.
#include "compute/reduce/softmax.h"

#include <algorithm>
#include <cmath>

#include "base/threads.h"
#include "compute/map/map.h"
#include "framework/op.h"
#include "ops/array/indices.h"

namespace ab {
namespace {

// Overloads for float and double, on this thread. `out` may be `in`.
using compute::LogSoftmax;
using compute::Softmax;

void LogSoftmax(const double* in, double* out, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row, in += columns, out += columns) {
    const double peak = *std::max_element(in, in + columns);
    double sum = 0;
    for (int64_t i = 0; i < columns; ++i) sum += std::exp(in[i] - peak);
    const double log = std::log(sum);
    for (int64_t i = 0; i < columns; ++i) out[i] = in[i] - peak - log;
  }
}

void Exponentiate(float* values, int64_t count) {
  compute::LoopOf(compute::Map::kExp).run({{values}, values, count});
}

void Exponentiate(double* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) values[i] = std::exp(values[i]);
}

void Softmax(const double* in, double* out, int64_t rows, int64_t columns) {
  LogSoftmax(in, out, rows, columns);
  Exponentiate(out, rows * columns);
}

template <class T>
double CyclesForRow(int64_t columns) {
  return (std::is_same_v<T, float> ? 1.5 : 60) * static_cast<double>(columns) + 30;
}

template <class T>
void ForRows(Call& call, void (*function)(const T*, T*, int64_t, int64_t)) {
  const Tensor& logits = call.input(0);
  const int64_t columns = logits.shape().back();
  ParallelFor(logits.size() / columns, CyclesForRow<T>(columns), [&](int64_t begin, int64_t end) {
    function(logits.data<T>() + begin * columns, call.output(0).data<T>() + begin * columns,
             end - begin, columns);
  });
}

void LogitsShape(Inference& c) { c.SetShape(0, c.shape_of_rank_at_least(0, 1)); }

Symbol SumOfRows(const Symbol& x) {
  return Emit("Sum", {x, Symbol::Int(-1)}, {{"keep_dims", true}});
}

const Op kSoftmax = Define("Softmax(logits: T) -> (softmax: T) where T: floating")
                        .Shape(LogitsShape)
                        .Kernel<Floats>([]<class T>(Call& call) { ForRows<T>(call, Softmax); })
                        .Gradient([](const Backward& b) -> Symbols {
                          return {(b.dy() - SumOfRows(b.dy() * b.y())) * b.y()};
                        });

const Op kLogSoftmax =
    Define("LogSoftmax(logits: T) -> (logsoftmax: T) where T: floating")
        .Shape(LogitsShape)
        .Kernel<Floats>([]<class T>(Call& call) { ForRows<T>(call, LogSoftmax); })
        .Gradient([](const Backward& b) -> Symbols {
          return {b.dy() - SumOfRows(b.dy()) * Emit("Exp", {b.y()})};
        });

// Row `row` of a matrix that `tensor` broadcasts to. `spare` has room for it.
template <class T>
const T* BroadcastRow(const Tensor& tensor, int64_t row, std::span<T> spare) {
  const int64_t width = tensor.rank() > 0 ? tensor.shape().back() : 1;
  const T* start = tensor.data<T>() + (tensor.size() > width ? row * width : 0);
  if (width == std::ssize(spare)) return start;
  std::ranges::fill(spare, *start);
  return spare.data();
}

template <class T>
void CrossEntropy(Call& call) {
  const int64_t classes = call.output(1).dim(1);
  if (classes == 0) return FillWithZeros(call.output(0));
  ParallelFor(call.output(0).size(), 2 * CyclesForRow<T>(classes), [&](int64_t begin, int64_t end) {
    const Scratch<T> spare(classes);
    for (int64_t row = begin; row < end; ++row) {
      T* gradient = call.output(1).data<T>() + row * classes;
      LogSoftmax(BroadcastRow(call.input(0), row, spare.span()), gradient, 1, classes);
      const T* labels = BroadcastRow(call.input(1), row, spare.span());
      double loss = 0;
      for (int64_t i = 0; i < classes; ++i) loss -= labels[i] * gradient[i];
      call.output(0).data<T>()[row] = static_cast<T>(loss);
      Exponentiate(gradient, classes);
      for (int64_t i = 0; i < classes; ++i) gradient[i] -= labels[i];
    }
  });
}

// Output 1, the gradient of the loss, has one itself only in a second derivative.
Symbols CrossEntropyGradient(const Backward& b) {
  const Symbol weights = Emit("ExpandDims", {b.dy(), Symbol::Int(-1)});
  Symbol logits = weights * b.y(1);
  if (b.has_dy(1)) {
    const Symbol softmax = Emit("Softmax", {b.x()});
    logits = logits + (b.dy(1) - SumOfRows(b.dy(1) * softmax)) * softmax;
  }
  if (kInteger.contains(b.x(1).dtype())) return {logits};
  const Symbol labels = -weights * Emit("LogSoftmax", {b.x()});
  return b.Unbroadcast({logits, b.has_dy(1) ? labels - b.dy(1) : labels});
}

const Op kSoftmaxCrossEntropyWithLogits =
    Define(
        "SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T) "
        "where T: floating")
        .Shape([](Inference& c) {
          Shape shape = Broadcast(c.partial_shape(0), c.partial_shape(1));
          if (!shape.has_rank()) shape = Shape::OfRank(2);
          Require(shape.rank() == 2, "the features and labels must broadcast to a matrix, not {}",
                  shape);
          c.SetShape(0, {shape[0]});
          c.SetShape(1, shape);
        })
        .Kernel<Floats>([]<class T>(Call& call) { CrossEntropy<T>(call); })
        .Gradient(CrossEntropyGradient);

template <class T>
void SparseCrossEntropy(Call& call) {
  const int64_t classes = call.input(0).dim(1);
  const IndexList labels(call.input(1));
  for (const int64_t label : labels.span()) {
    Require(label >= 0 && label < classes, "the label {} is not in [0, {})", label, classes);
  }
  ParallelFor(labels.size(), 2 * CyclesForRow<T>(classes), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      T* gradient = call.output(1).data<T>() + row * classes;
      LogSoftmax(call.input(0).data<T>() + row * classes, gradient, 1, classes);
      call.output(0).data<T>()[row] = 0 - gradient[labels[row]];
      Exponentiate(gradient, classes);
      gradient[labels[row]] -= 1;
    }
  });
}

const Op kSparseSoftmaxCrossEntropyWithLogits =
    Define(
        "SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> "
        "(loss: T, backprop: T) where T: floating; Tlabels: index = int64")
        .Shape([](Inference& c) {
          const Shape features = c.shape(0, 2);
          const int64_t labels = c.shape(1, 1)[0];
          Require(Compatible(features[0], labels), "there are {} labels for the features {}",
                  labels, features);
          Require(features[1] != 0, "the features {} have no classes", features);
          const int64_t rows = Merge(features[0], labels);
          c.SetShape(0, {rows});
          c.SetShape(1, {rows, features[1]});
        })
        .Kernel<Floats>([]<class T>(Call& call) { SparseCrossEntropy<T>(call); })
        .Gradient(CrossEntropyGradient);

}  // namespace
}  // namespace ab
