// The vector form of compute/simd/epilogue.h. Included once for each instruction set.
#if defined(AB_COMPUTE_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AB_COMPUTE_EPILOGUE_INL_H
#undef AB_COMPUTE_EPILOGUE_INL_H
#else
#define AB_COMPUTE_EPILOGUE_INL_H
#endif

#include <hwy/highway.h>

#include <limits>

#include "compute/simd/barriers-inl.h"
#include "compute/simd/epilogue.h"
#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {

// The activations that are only a lower and an upper bound, and so cost nothing in registers.
struct Bounds {
  explicit Bounds(Activation activation) {
    using enum Activation::Kind;
    if (activation.kind == kRelu || activation.kind == kRelu6) low = 0;
    if (activation.kind == kRelu6) high = 6;
    suffice = activation.kind == kNone || low == 0;
  }

  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  bool suffice;  // If not, Activate must follow.
};

template <class D>
HWY_INLINE hn::Vec<D> Sloped(D d, hn::Vec<D> y, const float* slopes) {
  return ActivateAs<Activation::Kind::kLeakyRelu>(d, y, hn::LoadU(d, slopes));
}

// The epilogue of one vector of columns, as far as it can be done in registers.
template <class D>
class ColumnEpilogue {
 public:
  HWY_INLINE ColumnEpilogue(const Destination& out, const Bounds& bounds, int64_t column)
      : scale_(LoadOr(out.epilogue.scale, column, 1)),
        bias_(LoadOr(out.epilogue.bias, column, 0)),
        low_(hn::Set(D(), bounds.low)),
        high_(hn::Set(D(), bounds.high)),
        out_(out.data + column),
        residual_(out.epilogue.residual == nullptr ? nullptr : out.epilogue.residual + column),
        slopes_(out.epilogue.slopes == nullptr ? nullptr : out.epilogue.slopes + column),
        stride_(out.stride) {}

  // Stores the first `count` of kRows consecutive rows.
  template <int kRows>
  HWY_INLINE void Store(const hn::Vec<D>* sums, int64_t first_row, int64_t count) const {
    int64_t offset = first_row * stride_;
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i, offset = Opaque(offset + stride_)) {
      if (i == count) [[unlikely]]
        return;
      hn::Vec<D> y = hn::MulAdd(sums[i], scale_, bias_);
      if (residual_ != nullptr) [[unlikely]]
        y = hn::Add(y, hn::LoadU(D(), residual_ + offset));
      if (slopes_ != nullptr) [[unlikely]]
        y = Sloped(D(), y, slopes_);
      hn::StoreU(AtMost(AtLeast(y, low_), high_), D(), out_ + offset);
    }
  }

 private:
  static HWY_INLINE hn::Vec<D> LoadOr(const float* values, int64_t index, float otherwise) {
    return values == nullptr ? hn::Set(D(), otherwise) : hn::LoadU(D(), values + index);
  }

  hn::Vec<D> scale_;
  hn::Vec<D> bias_;
  hn::Vec<D> low_;
  hn::Vec<D> high_;
  float* out_;
  const float* residual_;
  const float* slopes_;
  int64_t stride_;
};

}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
