// The sums of a tile, from the first product to the store. Included once for each instruction set.
// NOLINTNEXTLINE(misc-redundant-expression): Highway's include guard, which opens once a target.
#if defined(AB_COMPUTE_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_TILE_INL_H
#undef AB_COMPUTE_TILE_INL_H
#else
#define AB_COMPUTE_TILE_INL_H
#endif

#include <hwy/highway.h>

#include "compute/gemm/gemm_kernel.h"
#include "compute/gemm/storage-inl.h"
#include "compute/simd/epilogue-inl.h"
#include "compute/simd/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE::gemm {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
inline constexpr D d;
inline constexpr int kLanes = hn::MaxLanes(d);
inline constexpr int kCacheLine = 64;

// Six rows of sums, a row of b and an element of a: 29 of 32 registers, or 15 of 16.
inline constexpr int kTileVectors = kHas32Registers ? 4 : 2;
inline constexpr int kPanelWidth = kTileVectors * kLanes;

// Whether a row's last vector can be loaded and stored in part at no cost.
inline constexpr bool kHasMasks = kLanes == 16 && !HWY_MEM_OPS_MIGHT_FAULT;

// Finishes a tile of any width with any activation. `sums` has rows of `width`, in whole vectors.
HWY_NOINLINE inline void FinishInMemory(const Strip& strip, int64_t row, int rows, float* sums,
                                        int width) {
  const Destination out = strip.out.At(row, 0);
  const Epilogue& epilogue = out.epilogue;
  const Bounds bounds(epilogue.activation);
  const int64_t columns = strip.columns;
  const bool accumulates = strip.accumulate;
  // Ever narrower vectors, as a partial store is slow on some CPUs.
  const auto for_each_vector = [&](const auto& visit) HWY_ATTR {
    int c = 0;
    const auto take = [&](auto tag) HWY_ATTR {
      for (const int lanes = hn::Lanes(tag); c + lanes <= columns; c += lanes) visit(tag, c);
    };
    take(d);
    take(hn::CappedTag<float, 4>());
    take(hn::CappedTag<float, 1>());
  };
  float* const to = bounds.suffice ? out.data : sums;
  const int64_t stride = bounds.suffice ? out.stride : width;
  for_each_vector([&](auto tag, int c) HWY_ATTR {
    for (int r = 0; r < rows; ++r) {
      auto y = hn::LoadU(tag, sums + r * width + c);
      if (accumulates) y = hn::Add(y, hn::LoadU(tag, out.data + r * out.stride + c));
      if (epilogue.scale) y = hn::Mul(y, hn::LoadU(tag, epilogue.scale + c));
      if (epilogue.bias) y = hn::Add(y, hn::LoadU(tag, epilogue.bias + c));
      if (epilogue.residual) y = hn::Add(y, hn::LoadU(tag, epilogue.residual + r * out.stride + c));
      if (epilogue.slopes) y = Sloped(tag, y, epilogue.slopes + c);
      if (bounds.low == 0) y = Clamp(tag, y, 0, bounds.high);
      hn::StoreU(y, tag, to + r * stride + c);
    }
  });
  if (bounds.suffice) return;
  Activate(epilogue.activation, sums, sums, rows * width);
  for_each_vector([&](auto tag, int c) HWY_ATTR {
    for (int r = 0; r < rows; ++r)
      hn::StoreU(hn::LoadU(tag, sums + r * width + c), tag, out.data + r * out.stride + c);
  });
}

template <int kRows, int kVectors>
class Tile {
 public:
  HWY_INLINE Tile() {
    sums_.ForEach([](V& sum, int, int) HWY_ATTR { sum = hn::Zero(d); });
  }

  // Adds the product of column k of a with a row of b.
  template <Storage kStorage = Storage::kFloat>
  HWY_INLINE void Add(const float* const (&a)[kRows], int64_t k, const void* b,
                      uint64_t row_of_b = 0, int64_t panel_stride = 0) {
    V row[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      const void* panel = static_cast<const std::byte*>(b) + v / kTileVectors * panel_stride;
      row[v] = LoadStored<kStorage>(d, panel, row_of_b, kPanelWidth, v % kTileVectors * kLanes);
    }
    sums_.ForEach([&](V& sum, int r, int v)
                      HWY_ATTR { sum = hn::MulAdd(hn::Set(d, a[r][k]), row[v], sum); });
  }

  // Only with kHasMasks may the strip end within a vector.
  HWY_INLINE void Finish(const Strip& strip, const Bounds& bounds, int64_t row) {
    const auto last = hn::FirstN(d, strip.columns - (kVectors - 1) * kLanes);
    const auto load = [&](const float* from, int v) HWY_ATTR {
      return kHasMasks && v == kVectors - 1 ? hn::MaskedLoad(last, d, from) : hn::LoadU(d, from);
    };
    const auto add = [&](V& sum, const float* from, int v) HWY_ATTR { sum += load(from, v); };
    const Epilogue& epilogue = strip.out.epilogue;
    const int64_t stride = strip.out.stride;
    float* out = strip.out.data + row * stride;
    if (strip.accumulate) sums_.ForEachAt(out, stride, add);
    if (const float* scale = epilogue.scale) {
      sums_.ForEach([&](V& sum, int, int v) HWY_ATTR { sum *= load(scale + v * kLanes, v); });
    }
    if (const float* bias = epilogue.bias) {
      sums_.ForEach([&](V& sum, int, int v) HWY_ATTR { sum += load(bias + v * kLanes, v); });
    }
    if (epilogue.residual != nullptr)
      sums_.ForEachAt(epilogue.residual + row * stride, stride, add);
    if (bounds.low == 0) {
      sums_.ForEach([&](V& sum, int, int) HWY_ATTR { sum = Clamp(d, sum, 0, bounds.high); });
    } else if (const float* slopes = epilogue.slopes) {
      sums_.ForEach([&](V& sum, int, int v) HWY_ATTR {
        sum = ActivateAs<Activation::Kind::kLeakyRelu>(d, sum, load(slopes + v * kLanes, v));
      });
    }
    sums_.ForEachAt(out, stride, [&](V& sum, float* to, int v) HWY_ATTR {
      if (kHasMasks && v == kVectors - 1) return hn::BlendedStore(sum, last, d, to);
      hn::StoreU(sum, d, to);
    });
  }

  // The lines that a tile will write or add can arrive while it is summed.
  HWY_INLINE void Prefetch(const float* first, int64_t stride) {
    sums_.ForEachAt(first, stride, [](V&, const float* place, int v) HWY_ATTR {
      if (v * sizeof(V) % kCacheLine == 0) __builtin_prefetch(place);
    });
  }

  // For any width and activation.
  HWY_INLINE void FinishSlowly(const Strip& strip, int64_t row) {
    HWY_ALIGN float sums[kRows * kVectors * kLanes];
    Spill(sums);
    FinishInMemory(strip, row, kRows, sums, kVectors * kLanes);
  }

  HWY_INLINE void Reload(const float* from) {
    sums_.ForEach([&](V& sum, int r, int v)
                      HWY_ATTR { sum = hn::Load(d, from + (r * kVectors + v) * kLanes); });
  }

  HWY_INLINE void Spill(float* to) {
    sums_.ForEach([&](V& sum, int r, int v)
                      HWY_ATTR { hn::Store(sum, d, to + (r * kVectors + v) * kLanes); });
  }

 private:
  TileSums<V, kRows, kVectors> sums_;
};

template <int kRows>
HWY_INLINE void FindSegment(const LeftRows& left, int64_t row, int64_t segment,
                            const float* (&a)[kRows]) {
  if (left.table != nullptr) {
    const float* const* entries = Opaque(left.table + segment * left.stride + row);
    HWY_UNROLL(6)
    for (int r = 0; r < kRows; ++r) a[r] = entries[r] + left.offset;
  } else {
    a[0] = left.data + Opaque(row) * left.stride + left.offset;
    HWY_UNROLL(6)
    for (int r = 1; r < kRows; ++r) a[r] = Opaque(a[r - 1] + left.stride);
  }
}

}  // namespace ab::compute::HWY_NAMESPACE::gemm
HWY_AFTER_NAMESPACE();

#endif
