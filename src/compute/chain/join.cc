#include "compute/chain/join.h"

#include <algorithm>

#include "compute/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/chain/join.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "compute/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ab::compute::HWY_NAMESPACE {
namespace {

// There are at least as many channels as D has lanes.
template <class D>
void JoinPixels(const float* from, int64_t pixels, int64_t channels, const Destination& out) {
  const D d;
  const int64_t lanes = hn::Lanes(d);
  const Bounds bounds(out.epilogue.activation);
  const int64_t stride = out.stride;
  // Each part's line is too short a stream for the processor to follow, so the next is asked for.
  const int64_t ahead = pixels * channels;
  const auto load_or = [&](const float* values, int64_t c, float otherwise) HWY_ATTR {
    return values == nullptr ? hn::Set(d, otherwise) : hn::LoadU(d, values + c);
  };
  constexpr int64_t kRun = 64;
  for (int64_t first = 0; first < pixels; first += kRun) {
    const int64_t count = std::min(kRun, pixels - first);
    for (int64_t next = 0; next < channels; next += lanes) {
      const int64_t c = std::min(next, channels - lanes);  // The last vector may overlap.
      const auto scale = load_or(out.epilogue.scale, c, 1);
      const auto bias = load_or(out.epilogue.bias, c, 0);
      const float* in = from + first * channels + c;
      float* to = out.data + first * stride + c;
      for (int64_t x = 0; x < count; ++x, in += channels, to += stride) {
        __builtin_prefetch(in + ahead, 0, 2);
        const auto y = hn::MulAdd(hn::LoadU(d, in), scale, bias);
        hn::StoreU(Clamp(d, y, bounds.low, bounds.high), d, to);
      }
    }
  }
}

// For fewer channels than a vector has lanes, such as colours, with nothing beside them.
void ScaleThinPixels(const float* from, int64_t pixels, int64_t channels, const Destination& out) {
  const hn::ScalableTag<float> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  const Bounds bounds(out.epilogue.activation);
  // From any channel on, there is a vector of each.
  float scales[2 * kLanes];
  float biases[2 * kLanes];
  for (int64_t i = 0, c = 0; i < kLanes + channels; ++i, c = c + 1 == channels ? 0 : c + 1) {
    scales[i] = out.epilogue.scale == nullptr ? 1 : out.epilogue.scale[c];
    biases[i] = out.epilogue.bias == nullptr ? 0 : out.epilogue.bias[c];
  }
  const int64_t size = pixels * channels;
  float* const to = out.data;
  for (int64_t first = 0; first < channels * kLanes; first += kLanes) {
    const auto scale = hn::LoadU(d, scales + first % channels);
    const auto bias = hn::LoadU(d, biases + first % channels);
    const auto scaled = [&](auto x) HWY_ATTR {
      return Clamp(d, hn::MulAdd(x, scale, bias), bounds.low, bounds.high);
    };
    int64_t i = first;
    for (; i + kLanes <= size; i += channels * kLanes) {
      __builtin_prefetch(from + i + size, 0, 2);
      hn::StoreU(scaled(hn::LoadU(d, from + i)), d, to + i);
    }
    if (i < size) StoreFirst(scaled(LoadFirst(d, from + i, size - i)), d, to + i, size - i);
  }
}

void JoinParts(std::span<const JoinedPart> parts, int64_t line, int64_t width, int64_t place,
               const float* placed, const Destination& out) {
  using D = hn::ScalableTag<float>;
  int64_t column = 0;
  for (int64_t i = 0; i < std::ssize(parts); column += parts[i++].channels) {
    const int64_t channels = parts[i].channels;
    const auto join = channels >= hn::Lanes(D()) ? &JoinPixels<D>
                      : parts.size() == 1        ? &ScaleThinPixels
                      : channels >= 4            ? &JoinPixels<hn::CappedTag<float, 4>>
                                                 : &JoinPixels<hn::CappedTag<float, 1>>;
    join(i == place ? placed : parts[i].data + line * width * channels, width, channels,
         out.At(0, column));
  }
  if (!Bounds(out.epilogue.activation).suffice)
    Activate(out.epilogue.activation, out.data, out.data, width * column);
}

}  // namespace
}  // namespace ab::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ab::compute {

void JoinLine(std::span<const JoinedPart> parts, int64_t line, int64_t width, int64_t place,
              const float* placed, const Destination& out) {
  AB_DISPATCH(JoinParts)(parts, line, width, place, placed, out);
}

}  // namespace ab::compute
#endif
