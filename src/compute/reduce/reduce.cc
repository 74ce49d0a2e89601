#include "compute/reduce/reduce.h"

#include <algorithm>

#include "base/memory.h"
#include "base/threads.h"
#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/reduce/reduce.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

template <class Fold>
void FoldRows(const void* from, void* to, int64_t count, int64_t length) {
  const auto* in = static_cast<const float*>(from);
  auto* out = static_cast<float*>(to);
  // Combining a vector's lanes costs about as much as this many scalar steps.
  constexpr int64_t kShort = 6;
  if (length > kShort) {
    for (int64_t i = 0; i < count; ++i) out[i] = FoldRun<Fold>(D(), in + i * length, length);
    return;
  }
  const hn::CappedTag<float, 1> d;
  for (int64_t i = 0; i < count; ++i) {
    auto total = hn::Set(d, Fold::kIdentity);
    for (int64_t k = 0; k < length; ++k) total = Fold::Combine(total, hn::LoadU(d, in++));
    out[i] = hn::GetLane(total);
  }
}

// The fold of load(in + k * stride) over k < length.
template <class Fold, class Load>
HWY_INLINE V FoldDown(const float* in, int64_t length, int64_t stride, const Load& load) {
  V even = hn::Set(D(), Fold::kIdentity);
  V odd = length % 2 == 1 ? load(in + (length - 1) * stride) : even;
  for (int64_t k = 0; k + 1 < length; k += 2) {
    even = Fold::Combine(even, load(in + k * stride));
    odd = Fold::Combine(odd, load(in + (k + 1) * stride));
  }
  return Fold::Combine(even, odd);
}

template <class Fold>
void FoldColumns(const void* from, void* to, int64_t length, int64_t stride, int64_t width) {
  const auto* in = static_cast<const float*>(from);
  auto* out = static_cast<float*>(to);
  // Few enough rows at a time for the prefetcher to follow each.
  constexpr int64_t kBand = 16;
  const int64_t whole = width / kLanes * kLanes;
  for (int64_t k = 0; k < length && whole > 0; k += kBand) {
    for (int64_t j = 0; j < whole; j += kLanes) {
      const V band = FoldDown<Fold>(in + k * stride + j, std::min(kBand, length - k), stride,
                                    [](const float* p) HWY_ATTR { return hn::LoadU(D(), p); });
      hn::StoreU(k == 0 ? band : Fold::Combine(hn::LoadU(D(), out + j), band), D(), out + j);
    }
  }
  if (const int64_t rest = width - whole; rest > 0) {
    const auto load = [rest](const float* p) HWY_ATTR { return LoadFirst(D(), p, rest); };
    StoreFirst(FoldDown<Fold>(in + whole, length, stride, load), D(), out + whole, rest);
  }
}

template <class Fold>
Reducer ReducerOf() {
  return {&FoldRows<Fold>, &FoldColumns<Fold>, sizeof(float), 0.25F};
}

Reducer SumReducer() { return ReducerOf<SumFold>(); }
Reducer MaxReducer() { return ReducerOf<ExtremeFold<true>>(); }
Reducer MinReducer() { return ReducerOf<ExtremeFold<false>>(); }

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {
namespace {

// The most that one call folds: elements of a row, or rows of a block of columns.
constexpr int64_t kRowChunk = 4096;
constexpr int64_t kColumnChunk = 256;
constexpr int64_t kColumnBlock = 512;
constexpr double kCyclesPerCall = 10;

// Folds each `chunk` steps of the middle axis into one.
void FoldChunks(const Reducer& reducer, const AxisSplit& split, int64_t chunk, const void* in,
                void* out) {
  const int64_t inner = split.inner;
  const int64_t chunks = CeilDiv(split.length, chunk);
  const int64_t blocks = CeilDiv(inner, kColumnBlock);
  const auto elements = static_cast<double>(chunk * std::min(inner, kColumnBlock));
  const double cycles = elements * reducer.cycles + kCyclesPerCall;
  ParallelFor(split.outer * chunks * blocks, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % blocks * kColumnBlock;
      const int64_t out_row = task / blocks;
      const int64_t step = out_row % chunks * chunk;
      const int64_t in_row = out_row / chunks * split.length + step;
      const auto* from =
          static_cast<const std::byte*>(in) + (in_row * inner + column) * reducer.element_size;
      auto* to = static_cast<std::byte*>(out) + (out_row * inner + column) * reducer.element_size;
      const int64_t length = std::min(chunk, split.length - step);
      if (inner == 1) {
        reducer.rows(from, to, 1, length);
      } else {
        reducer.columns(from, to, length, inner, std::min(kColumnBlock, inner - column));
      }
    }
  });
}

void FoldAxis(const Reducer& reducer, const AxisSplit& split, const void* in, void* out) {
  const int64_t chunk = split.inner == 1 ? kRowChunk : kColumnChunk;
  if (split.length > chunk) {
    const AxisSplit rest{split.outer, CeilDiv(split.length, chunk), split.inner};
    const Scratch<std::byte> partial(rest.outer * rest.length * rest.inner * reducer.element_size);
    FoldChunks(reducer, split, chunk, in, partial.data());
    FoldAxis(reducer, rest, partial.data(), out);
  } else if (split.inner > 1) {
    FoldChunks(reducer, split, split.length, in, out);
  } else {
    const double cycles = static_cast<double>(split.length) * reducer.cycles + kCyclesPerCall;
    ParallelFor(split.outer, cycles, [&](int64_t begin, int64_t end) {
      const int64_t offset = begin * reducer.element_size;
      reducer.rows(static_cast<const std::byte*>(in) + offset * split.length,
                   static_cast<std::byte*>(out) + offset, end - begin, split.length);
    });
  }
}

}  // namespace

Reducer SumOfFloats() { return AB_DISPATCH(SumReducer)(); }
Reducer MaxOfFloats() { return AB_DISPATCH(MaxReducer)(); }
Reducer MinOfFloats() { return AB_DISPATCH(MinReducer)(); }

Reduction::Reduction(const Reducer& reducer, const Shape& shape, std::span<const int64_t> axes)
    : reducer_(reducer) {
  Shape kept = shape;
  for (const int64_t axis : axes) kept[axis] = 1;
  const int64_t size = shape.num_elements();
  if (size == 0 || size == kept.num_elements()) {
    passes_.push_back({kept.num_elements(), size == 0 ? 0 : 1, 1});
    return;
  }
  AxisSplit pass{size, 1, 1};
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (kept[axis] > 1 && pass.length > 1) {
      passes_.push_back(pass);
      pass.length = 1;
    }
    pass.outer /= shape[axis];
    pass.length *= shape[axis] / kept[axis];
    pass.inner *= kept[axis];
  }
  if (pass.length > 1) passes_.push_back(pass);
}

void Reduction::RunPasses(size_t first, const void* in, void* out) const {
  const AxisSplit& pass = passes_[first];
  if (first + 1 == passes_.size()) return FoldAxis(reducer_, pass, in, out);
  const Scratch<std::byte> partial(pass.outer * pass.inner * reducer_.element_size);
  FoldAxis(reducer_, pass, in, partial.data());
  RunPasses(first + 1, partial.data(), out);
}

}  // namespace ab::compute
#endif
