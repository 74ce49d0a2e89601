// Order statistics along the last axis. NaN counts as the greatest, and of equals the first does.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/memory.h"
#include "base/threads.h"
#include "framework/op.h"
#include "ops/array/indices.h"

namespace ab {
namespace {

// Every type is sorted by keys of one type, so that the sorting is compiled once.
struct Entry {
  uint64_t key;
  int64_t index;
};

constexpr auto IsGreater = [](const Entry& a, const Entry& b) {
  return a.key > b.key || (a.key == b.key && a.index < b.index);
};

template <class T>
uint64_t KeyOf(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto magnitude = std::bit_cast<uint64_t>(std::abs(static_cast<double>(x)));
    return std::isnan(x) ? ~uint64_t{0} : x < 0 ? kSign - magnitude : kSign + magnitude;
  } else {
    return static_cast<uint64_t>(x) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

// Calls use(row, entries) for each row of `input`.
void ForEachRow(const Tensor& input, FunctionRef<void(int64_t, std::span<Entry>)> use) {
  const int64_t length = input.shape().back();
  const double cycles = 8 * static_cast<double>(length);
  ParallelFor(input.size() / length, cycles, [&](int64_t begin, int64_t end) {
    const Scratch<Entry> entries(length);
    for (int64_t row = begin; row < end; ++row) {
      Dispatch<Reals>(input.dtype(), [&]<class T> {
        const T* values = input.data<T>() + row * length;
        for (int64_t i = 0; i < length; ++i) entries[i] = {KeyOf(values[i]), i};
      });
      use(row, entries.span());
    }
  });
}

// Brings the greatest `k` to the front, in order.
void SortTop(std::span<Entry> entries, int64_t k) {
  // A small heap turns most entries away with one comparison.
  constexpr int64_t kHeapWinsBelow = 32;
  const auto middle = entries.begin() + k;
  if (k < std::ssize(entries) / kHeapWinsBelow) {
    std::partial_sort(entries.begin(), middle, entries.end(), IsGreater);
  } else {
    std::nth_element(entries.begin(), middle, entries.end(), IsGreater);
    std::sort(entries.begin(), middle, IsGreater);
  }
}

// The results are sorted even if the attribute does not ask for it.
void TopK(Call& call) {
  const Tensor& input = call.input(0);
  const int64_t k = call.output(0).shape().back();
  ForEachRow(input, [&](int64_t row, std::span<Entry> entries) {
    SortTop(entries, k);
    Dispatch<Reals>(input.dtype(), [&]<class T> {
      const T* in = input.data<T>() + row * entries.size();
      T* out = call.output(0).data<T>() + row * k;
      for (int64_t i = 0; i < k; ++i) out[i] = in[entries[i].index];
    });
    Dispatch<Types<int32_t, int64_t, int16_t>>(call.output(1).dtype(), [&]<class T> {
      T* out = call.output(1).data<T>() + row * k;
      for (int64_t i = 0; i < k; ++i) out[i] = static_cast<T>(entries[i].index);
    });
  });
}

void SetLastDimension(Inference& c, int64_t size) {
  Shape shape = c.shape_of_rank_at_least(0, 1);
  shape.back() = size;
  c.SetShape(0, shape);
  c.SetShape(1, shape);
}

void TopKShape(Inference& c, int64_t k) {
  Require(k >= 0, "k is {}, but must not be negative", k);
  SetLastDimension(c, k);
  const int64_t length = c.shape(0).back();
  Require(length == kUnknown || k <= length, "cannot take the top {} from rows of {}", k, length);
  const auto index_bits = 8 * SizeOf(c.output_dtype(1)) - 1;
  Require(length <= 0 || (length - 1) >> index_bits == 0,
          "positions in rows of {} do not fit in {}", length, c.output_dtype(1));
}

Symbols TopKGradient(const Backward& b) {
  const Symbol size = b.x().size();
  const Symbol columns = b.x().dim(-1);
  const Symbol starts =
      Emit("Range", {Symbol::Int(0), size, Emit("Maximum", {columns, Symbol::Int(1)})});
  const Symbol rows = Emit("Pack", {starts.size(), b.y().dim(-1)});
  const Symbol positions =
      b.y(1).As(DType::kInt32).Reshaped(rows) + Emit("ExpandDims", {starts, Symbol::Int(1)});
  return {
      Emit("UnsortedSegmentSum", {b.dy().Reshaped(rows), positions, size}).Reshaped(b.x().shape())};
}

const Op kTopK = Define(
                     "TopK(input: T) -> (values: T, indices: int32) where k: int >= 0; "
                     "sorted: bool = true; T: real")
                     .Shape([](Inference& c) { TopKShape(c, c.attrs().GetInt("k")); })
                     .ComputesInFloat()
                     .Kernel(TopK)
                     .Gradient(TopKGradient);

const Op kTopKV2 = Define(
                       "TopKV2(input: T, const k: Tk) -> (values: T, indices: index_type) where "
                       "sorted: bool = true; T: real; Tk: {int16, index} = int32; "
                       "index_type: {int16, index} = int32")
                       .Shape([](Inference& c) {
                         c.shape(1, 0);
                         SetLastDimension(c, kUnknown);
                         TopKShape(c, c.Int(1));
                       })
                       .ComputesInFloat()
                       .Kernel(TopK)
                       .Gradient(TopKGradient);

const Op kNthElement =
    Define(
        "NthElement(input: T, const n: int32) -> (values: T) where reverse: bool = false; T: real")
        .Shape([](Inference& c) {
          c.shape(1, 0);
          const Shape& shape = c.shape_of_rank_at_least(0, 1);
          c.SetShape(0, shape.Slice(0, shape.rank() - 1));
          const int64_t n = c.Int(1);
          Require(n >= 0 && (shape.back() == kUnknown || n < shape.back()),
                  "the rows of {} have no element {}", shape, n);
        })
        .ComputesInFloat()
        .Kernel([](Call& call) {
          const int64_t length = call.input(0).shape().back();
          const int64_t n = call.input(1).ToInteger();
          const int64_t place = call.attrs().GetBool("reverse") ? n : length - 1 - n;
          ForEachRow(call.input(0), [&](int64_t row, std::span<Entry> entries) {
            std::nth_element(entries.begin(), entries.begin() + place, entries.end(), IsGreater);
            CopyElements(call.input(0), row * length + entries[place].index, call.output(0), row,
                         1);
          });
        });

void InTopKShape(Inference& c) {
  if (c.num_inputs() > 2) c.shape(2, 0);
  const int64_t rows = c.shape(0, 2)[0];
  const int64_t targets = c.shape(1, 1)[0];
  Require(Compatible(rows, targets), "there are {} rows of predictions but {} targets", rows,
          targets);
  c.SetShape(0, {Merge(rows, targets)});
}

// Ties with the target count in its favour. A row that is not all finite never has it at the top.
void InTopK(Call& call) {
  const int64_t k = call.num_inputs() > 2 ? call.input(2).ToInteger() : call.attrs().GetInt("k");
  const int64_t classes = call.input(0).dim(1);
  const IndexList targets(call.input(1));
  const auto is_in_top = [&](int64_t row) {
    if (targets[row] < 0 || targets[row] >= classes) return false;
    const auto scores = call.input(0).values<float>().subspan(row * classes, classes);
    return std::ranges::all_of(scores, [](float x) { return std::isfinite(x); }) &&
           std::ranges::count_if(scores, [&](float x) { return x > scores[targets[row]]; }) < k;
  };
  ParallelFor(targets.size(), 2 * static_cast<double>(classes), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) call.output(0).data<bool>()[row] = is_in_top(row);
  });
}

const Op kInTopK = Define(
                       "InTopK(predictions: float, targets: T) -> (precision: bool) where k: int; "
                       "T: index = int32")
                       .Shape(InTopKShape)
                       .Kernel(InTopK);

const Op kInTopKV2 = Define(
                         "InTopKV2(predictions: float, targets: T, k: T) -> (precision: bool) "
                         "where T: index = int32")
                         .Shape(InTopKShape)
                         .Kernel(InTopK);

}  // namespace
}  // namespace ab
