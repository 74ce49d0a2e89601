// Random bits, as XLA makes them on a CPU. A state is a key and then a counter.
#include <algorithm>
#include <bit>

#include "ops/math/cast.h"
#include "ops/random/philox.h"
#include "ops/xla/elements.h"

namespace ab::xla {
namespace {

// Threefry-2x32 with 20 rounds, from the same paper as Philox.
uint64_t Threefry(uint64_t key, uint64_t counter) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const auto low = static_cast<uint32_t>(key);
  const auto high = static_cast<uint32_t>(key >> 32);
  const uint32_t keys[] = {low, high, low ^ high ^ 0x1bd11bda};
  uint32_t a = static_cast<uint32_t>(counter) + low;
  uint32_t b = static_cast<uint32_t>(counter >> 32) + high;
  for (uint32_t round = 1; round <= 20; ++round) {
    a += b;
    b = std::rotl(b, kRotations[(round - 1) % 8]) ^ a;
    if (round % 4 != 0) continue;
    a += keys[round / 4 % 3];
    b += keys[(round / 4 + 1) % 3] + round / 4;
  }
  return JoinWords(a, b);
}

// Each fills `bits` and advances the state.
void FillByThreefry(std::span<uint64_t> state, bool is_wide, Tensor& bits) {
  const std::span<uint64_t> out = bits.values<uint64_t>();
  if (is_wide || bits.rank() == 0 || out.empty()) {
    for (uint64_t& word : out) word = Threefry(state[0], state[1]++);
    return;
  }
  // The two halves of a result go to neighbours along the first even axis, or else the longest.
  const Shape& shape = bits.shape();
  const auto* axis = std::ranges::find_if(shape, [](int64_t size) { return size % 2 == 0; });
  if (axis == shape.end()) axis = std::ranges::max_element(shape);
  const int64_t inner =
      shape.num_elements(static_cast<int>(axis - shape.begin()) + 1, shape.rank());
  for (int64_t line = 0; line < bits.size() / inner;) {
    const bool has_pair = line % *axis + 1 < *axis;
    for (int64_t i = line * inner; i < (line + 1) * inner; ++i) {
      out[i] = Threefry(state[0], state[1]++);
      if (has_pair) out[i + inner] = out[i] >> 32;
    }
    line += has_pair ? 2 : 1;
  }
}

void FillByPhilox(std::span<uint64_t> state, bool is_wide, Tensor& bits) {
  const Philox start{state[0], state[1], state[state.size() > 2 ? 2 : 0]};
  PhiloxWords next(start);
  for (uint64_t& word : bits.values<uint64_t>()) {
    word = next();
    if (is_wide) word |= uint64_t{next()} << 32;
  }
  const Philox end = start.Skipped((bits.size() * (is_wide ? 2 : 1) + 3) / 4);
  state[1] = end.counter_low;
  if (state.size() > 2) state[2] = end.counter_high;
}

// TensorFlow numbers the algorithms so. 3 leaves the choice to the device.
constexpr int kThreefry = 2;

const Op kXlaRngBitGenerator =
    Define(
        "XlaRngBitGenerator(const algorithm: int32, initial_state: uint64, const shape: Tshape) -> "
        "(output_key: uint64, output: dtype) where dtype: {uint8, int8, int32, int64, uint32, "
        "uint64} = uint64; "
        "Tshape: index = int32")
        .Shape([](Inference& c) {
          const Shape state = c.shape(1, 1);
          Require(state[0] == kUnknown || state[0] >= 2,
                  "the state needs a key and a counter, but is {}", state);
          c.SetShape(0, state);
          c.SetShape(1, c.ValueAsShape(2));
          Require(c.Int(0) >= 1 && c.Int(0) <= 3, "there is no algorithm {}", c.Int(0));
        })
        .Kernel([](Call& call) {
          Tensor state = call.input(1).Clone();
          Tensor bits(DType::kUInt64, call.output(1).shape());
          const DType type = call.output(1).dtype();
          (call.input(0).ToInteger() == kThreefry ? FillByThreefry : FillByPhilox)(
              state.values<uint64_t>(), SizeOf(type) == 8, bits);
          WriteOutputs(call, {state, CastTo(type, bits)});
        });

}  // namespace
}  // namespace ab::xla
