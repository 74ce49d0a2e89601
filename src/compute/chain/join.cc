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
  const float* const scale = out.epilogue.scale;
  const float* const bias = out.epilogue.bias;
  const int64_t stride = out.stride;
  // Each part's line is too short a stream for the processor to follow, so the next is asked for.
  const int64_t ahead = pixels * channels;
  float* to = out.data;
  for (int64_t x = 0; x < pixels; ++x, from += channels, to += stride) {
    for (int64_t next = 0; next < channels; next += lanes) {
      const int64_t c = std::min(next, channels - lanes);  // The last vector may overlap.
      __builtin_prefetch(from + c + ahead, 0, 2);
      auto y = hn::LoadU(d, from + c);
      if (scale != nullptr) y *= hn::LoadU(d, scale + c);
      if (bias != nullptr) y += hn::LoadU(d, bias + c);
      hn::StoreU(Clamp(d, y, bounds.low, bounds.high), d, to + c);
    }
  }
}

void JoinParts(std::span<const JoinedPart> parts, int64_t line, int64_t width, int64_t place,
               const float* placed, const Destination& out) {
  using D = hn::ScalableTag<float>;
  int64_t column = 0;
  for (int64_t i = 0; i < std::ssize(parts); column += parts[i++].channels) {
    const int64_t channels = parts[i].channels;
    const auto join = channels >= hn::Lanes(D()) ? &JoinPixels<D>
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
