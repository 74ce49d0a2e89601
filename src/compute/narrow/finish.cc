#include "compute/narrow/finish.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compute/simd/dispatch.h"
#include "compute/simd/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/narrow/finish.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/narrow/words-inl.h"
#include "compute/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

constexpr int kMostVectors = kLanes == 16 ? 4 : 2;

// One vector of ColumnFactors.
struct Factors {
  Floats scale;
  Floats bias;
  Words offset;
};

HWY_INLINE Factors FactorsForFloats(int64_t column, int64_t count, const NarrowWeights& weights,
                                    const Epilogue& epilogue) {
  const auto load = [&](const float* from) HWY_ATTR {
    return count >= kLanes ? hn::LoadU(df, from + column) : LoadFirst(df, from + column, count);
  };
  const Floats scale = hn::LoadU(df, weights.scales(column));
  return {epilogue.scale == nullptr ? scale : scale * load(epilogue.scale),
          epilogue.bias == nullptr ? hn::Zero(df) : load(epilogue.bias),
          hn::Neg(hn::LoadU(di, weights.sums(column)))};
}

// A bias that is a whole number of the sum's units, as a file's is, goes into the offset. The steps
// are then XNNPACK's to the last bit. One that differs in a million would otherwise grow, layer by
// layer, to one in five.
HWY_INLINE Factors FactorsForBytes(const Factors& floats, ByteGrid grid, const Rounding& rounding) {
  const Floats inverse = hn::Set(df, rounding.inverse);
  const bool has_step = rounding.inverse == 1 / rounding.scale;
  const Floats unit = floats.scale * hn::Set(df, grid.scale);
  const Floats units = floats.bias / unit;
  const Floats size = hn::Abs(units);
  const auto fits = size < hn::Set(df, 0x1p22F);
  const Words whole = hn::NearestInt(hn::IfThenElseZero(fits, units));
  const auto is_whole =
      hn::And(fits, hn::Abs(units - hn::ConvertTo(df, whole)) <= size * hn::Set(df, 0x1p-21F));
  return {has_step ? unit / hn::Set(df, rounding.scale) : unit * inverse,
          hn::IfThenZeroElse(is_whole, floats.bias * inverse),
          hn::IfThenElseZero(hn::RebindMask(di, is_whole), whole) +
              floats.offset * hn::Set(di, grid.zero)};
}

void StoreFactors(Range columns, ByteGrid grid, const NarrowWeights& weights,
                  const NarrowOutput& out, ColumnFactors& all) {
  const Epilogue& epilogue = out.floats.epilogue;
  for (int64_t c = 0; c < columns.size(); c += kLanes) {
    // The next panel's, which the weights have long since driven out of the cache.
    for (const void* first :
         std::array<const void*, 5>{weights.scales(0), weights.sums(0), weights.middles(0),
                                    epilogue.scale, epilogue.bias}) {
      const uintptr_t next = reinterpret_cast<uintptr_t>(first) + (columns.end + c) * sizeof(float);
      if (first != nullptr) PrefetchAt(next);
    }
    Factors factors = FactorsForFloats(columns.begin + c, columns.size() - c, weights, epilogue);
    if (out.bytes != nullptr)
      factors = FactorsForBytes(factors, grid, epilogue.activation.rounding);
    hn::Store(factors.scale, df, &all.scales[c]);
    hn::Store(factors.bias, df, &all.biases[c]);
    hn::Store(factors.offset, di, &all.offsets[c]);
    hn::Store(hn::LoadU(di, weights.middles(columns.begin + c)), di, &all.middles[c]);
  }
}

// Some vectors of columns. It copies what it needs, as a store could change the arguments.
template <int kVectors>
class Finisher {
 public:
  HWY_INLINE Finisher(const StripSums& sums, const NarrowWeights& weights, const NarrowOutput& out)
      : sums_(sums),
        last_(sums.columns.size() - (kVectors - 1) * kLanes),
        stride_(out.floats.stride),
        residual_(out.floats.epilogue.residual),
        middles_(weights.middles(sums.columns.begin)) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      factors_[v] = FactorsForFloats(sums.columns.begin + v * kLanes, IsWhole(v) ? kLanes : last_,
                                     weights, out.floats.epilogue);
    }
  }

  // Bytes are made only from bytes, which have one grid.
  HWY_INLINE void ToBytes(ByteGrid grid, const Rounding& rounding, uint8_t* out) {
    const Floats inverse = hn::Set(df, rounding.inverse);
    const StepsToBytes to_bytes(rounding);
    HWY_UNROLL(8)
    for (Factors& factors : factors_)
      factors = FactorsForBytes(factors, {grid.scale, sums_.ZeroLeft(grid)}, rounding);
    if constexpr (kVectors != 3) {
      if (last_ == kLanes && residual_ == nullptr) ToBytesByEights(to_bytes, out);
    }
    const int32_t* from = sums_.data;
    for (int64_t row = sums_.rows.begin; row < sums_.rows.end; ++row, from += sums_.stride) {
      const int64_t at = row * stride_ + sums_.columns.begin;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        const Floats sum = hn::ConvertTo(df, hn::LoadU(di, from + v * kLanes) + factors_[v].offset);
        Floats steps = FusedMulAdd(sum, factors_[v].scale, factors_[v].bias);
        if (residual_ != nullptr) steps = FusedMulAdd(Load(residual_ + at, v), inverse, steps);
        to_bytes.Store(steps, out + at + v * kLanes, IsWhole(v) ? kLanes : last_);
      }
    }
  }

  template <bool kAreIntegers, class F>
  HWY_INLINE void ToFloats(RowGrids grids, float* out, const F& activate) const {
    ForEachRow<kAreIntegers>(grids, [&](const Row& sums, const Row& scales, int64_t at) HWY_ATTR {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        Floats y = hn::MulAdd(sums[v], scales[v], factors_[v].bias);
        if (residual_ != nullptr) y = hn::Add(y, Load(residual_ + at, v));
        float* to = out + at + v * kLanes;
        IsWhole(v) ? hn::StoreU(activate(y), df, to) : StoreFirst(activate(y), df, to, last_);
      }
    });
  }

 private:
  using Row = std::array<Floats, kVectors>;

  // Eight vectors at a time. It takes all but the last few rows.
  HWY_INLINE void ToBytesByEights(const StepsToBytes& to_bytes, uint8_t* out) {
    constexpr int kRows = 8 / kVectors;
    for (; sums_.rows.size() >= kRows;
         sums_.rows.begin += kRows, sums_.data += kRows * sums_.stride) {
      std::array<Floats, 8> steps{};
      InStep(steps, [&](Floats, int i) HWY_ATTR {
        const int32_t* from = sums_.data + i / kVectors * sums_.stride + i % kVectors * kLanes;
        return hn::ConvertTo(df, hn::LoadU(di, from) + factors_[i % kVectors].offset);
      });
      InStep(steps, [&](Floats x, int i) HWY_ATTR {
        return FusedMulAdd(x, factors_[i % kVectors].scale, factors_[i % kVectors].bias);
      });
      to_bytes.StoreRows<kVectors>(steps, out + sums_.rows.begin * stride_ + sums_.columns.begin,
                                   stride_);
    }
  }

  // Calls visit(sums, their scales, the output's offset).
  template <bool kAreIntegers, class F>
  HWY_INLINE void ForEachRow(RowGrids grids, const F& visit) const {
    const int32_t* from = sums_.data;
    int64_t row = sums_.rows.begin;
    int64_t at = row * stride_ + sums_.columns.begin;
    for (int64_t i = row < grids.rows_each ? 0 : row / grids.rows_each; row < sums_.rows.end; ++i) {
      Row scales;
      Words offsets[kVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        scales[v] = hn::Mul(factors_[v].scale, hn::Set(df, grids.grids[i].scale));
        offsets[v] = hn::Mul(factors_[v].offset, hn::Set(di, sums_.ZeroLeft(grids.grids[i])));
      }
      const int64_t end = std::min(sums_.rows.end, (i + 1) * grids.rows_each);
      for (; row < end; ++row, from += sums_.stride, at += stride_) {
        Row sums;
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) {
          Words sum = hn::LoadU(di, from + v * kLanes);
          if (kAreIntegers && sums_.totals != nullptr)
            sum += hn::LoadU(di, middles_ + v * kLanes) *
                   hn::Set(di, sums_.totals[row - sums_.rows.begin]);
          sums[v] = kAreIntegers ? hn::ConvertTo(df, sum + offsets[v]) : hn::BitCast(df, sum);
        }
        visit(sums, scales, at);
      }
    }
  }

  HWY_INLINE bool IsWhole(int v) const { return v < kVectors - 1 || last_ == kLanes; }
  HWY_INLINE Floats Load(const float* from, int v) const {
    return IsWhole(v) ? hn::LoadU(df, from + v * kLanes) : LoadFirst(df, from + v * kLanes, last_);
  }

  StripSums sums_;
  int64_t last_;  // The columns in the last vector.
  int64_t stride_;
  const float* residual_;
  const int32_t* middles_;
  Factors factors_[kVectors];
};

template <int kVectors>
HWY_FLATTEN void FinishVectors(const StripSums& sums, RowGrids grids, const NarrowWeights& weights,
                               const NarrowOutput& out) {
  Finisher<kVectors> finisher(sums, weights, out);
  const Activation activation = out.floats.epilogue.activation;
  if (out.bytes != nullptr) return finisher.ToBytes(grids.grids[0], activation.rounding, out.bytes);
  const Bounds bounds(activation);
  const auto finish = [&](const auto& activate) HWY_ATTR {
    weights.kernels().type != NarrowType::kBFloat16
        ? finisher.template ToFloats<true>(grids, out.floats.data, activate)
        : finisher.template ToFloats<false>(grids, out.floats.data, activate);
  };
  if (bounds.low != 0) return finish([](Floats y) HWY_ATTR { return y; });
  finish([&](Floats y) HWY_ATTR { return Clamp(df, y, bounds.low, bounds.high); });
}

void Finish(const StripSums& sums, RowGrids grids, const NarrowWeights& weights,
            const NarrowOutput& out) {
  static constexpr auto kFinishers = []<int... kLess>(std::integer_sequence<int, kLess...>) {
    return std::array{&FinishVectors<kLess + 1>...};
  }(std::make_integer_sequence<int, kMostVectors>());
  for (StripSums part = sums; part.columns.begin < sums.columns.end;) {
    part.columns.end = std::min(sums.columns.end, part.columns.begin + kMostVectors * kLanes);
    kFinishers[CeilDiv(part.columns.size(), kLanes) - 1](part, grids, weights, out);
    part.data += part.columns.size();
    part.columns.begin = part.columns.end;
  }
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

ColumnFactors FactorsOf(Range columns, ByteGrid grid, const NarrowWeights& weights,
                        const NarrowOutput& out) {
  ColumnFactors factors;
  AB_DISPATCH(StoreFactors)(columns, grid, weights, out, factors);
  return factors;
}

void FinishStrip(const StripSums& sums, RowGrids grids, const NarrowWeights& weights,
                 const NarrowOutput& out) {
  if (out.rows_per_bias == 0) return AB_DISPATCH(Finish)(sums, grids, weights, out);
  for (StripSums part = sums; part.rows.begin < sums.rows.end; part.rows.begin = part.rows.end) {
    part.rows.end = std::min(sums.rows.end, out.EndOfBias(part.rows.begin));
    AB_DISPATCH(Finish)(part, grids, weights, out.WithBiasOf(part.rows.begin));
    part.data += part.rows.size() * part.stride;
    if (part.totals != nullptr) part.totals += part.rows.size();
  }
}

void FinishActivation(Range rows, Range columns, const NarrowOutput& out) {
  using enum Activation::Kind;
  const Activation activation = out.floats.epilogue.activation;
  if (out.bytes != nullptr || activation.kind == kNone || activation.kind == kRelu ||
      activation.kind == kRelu6)
    return;
  ActivateRows(activation, out.floats.At(rows.begin, columns.begin).data, rows.size(),
               columns.size(), out.floats.stride);
}

}  // namespace ab::compute
#endif
