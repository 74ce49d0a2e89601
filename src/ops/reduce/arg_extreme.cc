// Where along an axis the greatest or least element is. The first of equals wins, and NaN never.
#include <algorithm>

#include "base/memory.h"
#include "base/threads.h"
#include "compute/reduce/reduce.h"
#include "ops/math/formula.h"
#include "ops/math/scalar.h"

namespace ab {
namespace {

constexpr int64_t kColumnsAtOnce = 256;

// For each j < width, at most kColumnsAtOnce, the k < length for which in[k * stride + j] is best.
using Search = void (*)(const void* in, int64_t length, int64_t stride, int64_t width,
                        int64_t* found);

template <class T, bool kIsMax>
void SearchAs(const void* from, int64_t length, int64_t stride, int64_t width, int64_t* found) {
  constexpr T kWorst = kIsMax ? scalar::kLeast<T> : scalar::kGreatest<T>;
  const auto* in = static_cast<const T*>(from);
  // A band of rows stays in cache while each of its columns is searched.
  const int64_t band = width == 1 ? length : 16;
  T bests[kColumnsAtOnce];
  for (int64_t first = 0; first < length; first += band) {
    const int64_t last = std::min(length, first + band);
    for (int64_t j = 0; j < width; ++j) {
      T best = first == 0 ? kWorst : bests[j];
      int64_t where = first == 0 ? 0 : found[j];
      for (int64_t k = first; k < last; ++k) {
        if (const T x = in[k * stride + j]; kIsMax ? x > best : x < best) {
          best = x;
          where = k;
        }
      }
      bests[j] = best;
      found[j] = where;
    }
  }
}

void StoreIndices(std::span<const int64_t> indices, Tensor& output, int64_t offset) {
  Dispatch<Types<int64_t, int32_t, int16_t, uint16_t>>(output.dtype(), [&]<class T> {
    std::ranges::transform(indices, output.data<T>() + offset,
                           [](int64_t index) { return static_cast<T>(index); });
  });
}

template <bool kIsMax>
Search SearchFor(DType type) {
  return Dispatch<Union<Reals, Types<bool>>>(StorageType(type),
                                             []<class T> { return &SearchAs<T, kIsMax>; });
}

Kernel PrepareSearch(const Site& site, Search search) {
  const Shape& shape = site.shape(0);
  return [search, split = compute::AxisSplit::At(shape, CheckedAxis(site.Int(1), shape.rank())),
          size = SizeOf(site.dtype(0))](Call& call) {
    const int64_t blocks = CeilDiv(split.inner, kColumnsAtOnce);
    const auto cycles =
        2 * static_cast<double>(split.length * std::min(split.inner, kColumnsAtOnce)) + 20;
    ParallelFor(split.outer * blocks, cycles, [&](int64_t begin, int64_t end) {
      int64_t found[kColumnsAtOnce];
      for (int64_t task = begin; task < end; ++task) {
        const int64_t column = task % blocks * kColumnsAtOnce;
        const int64_t first = task / blocks * split.inner;
        const int64_t width = std::min(kColumnsAtOnce, split.inner - column);
        search(call.input(0).bytes() + (first * split.length + column) * size, split.length,
               split.inner, width, found);
        StoreIndices(std::span(found).first(width), call.output(0), first + column);
      }
    });
  };
}

void SearchShape(Inference& c) {
  c.shape(1, 0);
  Shape shape = c.shape(0);
  // As in TensorFlow, a graph may hold the search of a scalar. Only running it fails.
  if (shape.empty()) return c.SetShape(0, shape);
  c.SetShape(0, Shape::OfRank(shape.rank() - 1));
  const int axis = CheckedAxis(c.Int(1), shape.rank());
  Require(shape[axis] != 0, "there is nothing to choose from along axis {} of {}", axis, shape);
  shape.erase(axis);
  c.SetShape(0, shape);
}

const Op kArgMax = Define(
                       "ArgMax(input: T, const dimension: Tidx) -> (output: output_type) "
                       "where T: {real, quantized, bool}; Tidx: {int16, index} = int32; "
                       "output_type: {int16, uint16, index} = int64")
                       .Shape(SearchShape)
                       .ComputesInFloat()
                       .Prepare([](const Site& site) {
                         return PrepareSearch(site, SearchFor<true>(site.dtype(0)));
                       });

const Op kArgMin =
    Define(
        "ArgMin(input: T, const dimension: Tidx) -> (output: output_type) "
        "where T: {real, quantized, bool}; Tidx: index = int32; output_type: index = int64")
        .Shape(SearchShape)
        .ComputesInFloat()
        .Prepare(
            [](const Site& site) { return PrepareSearch(site, SearchFor<false>(site.dtype(0))); });

}  // namespace
}  // namespace ab
