#include "compute/gemm/storage.h"

#include <algorithm>
#include <array>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/gemm/storage.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/gemm/storage-inl.h"
#include "compute/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr D d;
constexpr hn::RebindToSigned<D> di;
constexpr int64_t kLanes = hn::MaxLanes(d);

HWY_INLINE auto BitsThatDiffer(V a, V b) { return hn::BitCast(di, hn::Xor(a, b)); }

HWY_INLINE V VectorAt(const Matrix<float>& matrix, int64_t row, int64_t column) {
  return LoadFirst(d, &matrix(row, column), std::min(kLanes, matrix.columns - column));
}

// kNibbleRows rows of one vector of columns.
class NibbleBlock {
 public:
  NibbleBlock(const Matrix<float>& matrix, int64_t row, int64_t column) {
    V smallest = hn::Set(d, 0x1p100F);
    for (int64_t i = 0; i < kNibbleRows; ++i) {
      const V size = hn::Abs(values_[i] = VectorAt(matrix, row + i, column));
      smallest = hn::IfThenElse(size > hn::Zero(d), hn::Min(size, smallest), smallest);
    }
    // The smallest is some whole number of steps, and the scale may have either sign.
    auto is_found = hn::FirstN(d, 0);
    for (int attempt = 2; attempt < 18 && !fits_; ++attempt) {
      const int steps = attempt % 2 == 0 ? attempt / 2 : -(attempt / 2);
      scales_ = hn::IfThenElse(is_found, scales_, smallest / hn::Set(d, static_cast<float>(steps)));
      auto lost = hn::Zero(di);
      for (int64_t i = 0; i < kNibbleRows; ++i)
        lost = hn::Or(lost, BitsThatDiffer(hn::ConvertTo(d, Steps(i)) * scales_, values_[i]));
      is_found = hn::RebindMask(d, lost == hn::Zero(di));
      fits_ = hn::AllTrue(d, is_found);
    }
  }

  bool fits() const { return fits_; }

  void Store(int32_t* to, int64_t width) const {
    hn::StoreU(hn::BitCast(di, scales_), di, to);
    for (int64_t first = 0; first < kNibbleRows; first += 8) {
      auto word = hn::Zero(di);
      for (int64_t i = first; i < first + 8; ++i)
        word = hn::Or(hn::ShiftLeft<4>(word), hn::And(Steps(i), hn::Set(di, 15)));
      hn::StoreU(word, di, to += width);
    }
  }

 private:
  HWY_INLINE hn::Vec<decltype(di)> Steps(int64_t row) const {
    const V steps = values_[row] / scales_;
    return hn::NearestInt(
        hn::IfThenElseZero(hn::Abs(steps + hn::Set(d, 0.5F)) < hn::Set(d, 8), steps));
  }

  std::array<V, kNibbleRows> values_{};
  V scales_ = hn::Zero(d);
  bool fits_ = false;
};

template <Storage kStorage>
bool Fits(const Matrix<float>& matrix) {
  constexpr int64_t kRows = kStorage == Storage::kNibbles ? kNibbleRows : 1;
  if (!matrix.has_contiguous_rows() || matrix.rows % kRows != 0) return false;
  for (int64_t row = 0; row < matrix.rows; row += kRows) {
    for (int64_t c = 0; c < matrix.columns; c += kLanes) {
      if constexpr (kStorage == Storage::kNibbles) {
        if (!NibbleBlock(matrix, row, c).fits()) return false;
      } else {
        const V x = VectorAt(matrix, row, c);
        const V back = hn::PromoteTo(d, hn::DemoteTo(hn::Rebind<SixteenBits<kStorage>, D>(), x));
        if (!hn::AllTrue(di, BitsThatDiffer(x, back) == hn::Zero(di))) return false;
      }
    }
  }
  return true;
}

template <Storage kStorage>
void Narrow(const float* floats, Range rows, int64_t width, void* panel) {
  void* to = static_cast<std::byte*>(panel) + BytesIn(kStorage, rows.begin * width);
  if constexpr (kStorage == Storage::kNibbles) {
    for (int64_t c = 0; c < width; c += kLanes)
      NibbleBlock({floats, kNibbleRows, width}, 0, c).Store(static_cast<int32_t*>(to) + c, width);
  } else {
    const hn::Rebind<SixteenBits<kStorage>, D> narrow;
    for (int64_t i = 0; i < rows.size() * width; i += kLanes) {
      hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(d, floats + i)), narrow,
                 static_cast<SixteenBits<kStorage>*>(to) + i);
    }
  }
}

template <Storage kStorage>
void Widen(const void* panel, Range rows, int64_t width, float* floats) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int64_t c = 0; c < width; c += kLanes, floats += kLanes)
      hn::StoreU(LoadStored<kStorage>(d, panel, row, width, c), d, floats);
  }
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {
namespace {

template <class F>
auto ForStorage(Storage storage, const F& choose) {
  using enum Storage;
  return storage == kHalf       ? choose.template operator()<kHalf>()
         : storage == kBFloat16 ? choose.template operator()<kBFloat16>()
                                : choose.template operator()<kNibbles>();
}

}  // namespace

bool FitsStorage(Storage storage, const Matrix<float>& matrix) {
  const bool may_turn = storage != Storage::kNibbles && !matrix.has_contiguous_rows();
  const auto kernel = ForStorage(storage, []<Storage kOne> { return AB_DISPATCH(Fits<kOne>); });
  return kernel(may_turn ? matrix.Transposed() : matrix);
}

void ToStorage(Storage storage, const float* floats, Range rows, int64_t width, void* panel) {
  const auto kernel = ForStorage(storage, []<Storage kOne> { return AB_DISPATCH(Narrow<kOne>); });
  kernel(floats, rows, width, panel);
}

void FromStorage(Storage storage, const void* panel, Range rows, int64_t width, float* floats) {
  const auto kernel = ForStorage(storage, []<Storage kOne> { return AB_DISPATCH(Widen<kOne>); });
  kernel(panel, rows, width, floats);
}

}  // namespace ab::compute
#endif
