#include "ops/quantize/bytes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/threads.h"
#include "framework/fused_epilogue.h"
#include "framework/op.h"

namespace ab {
namespace {

constexpr double kCyclesPerByte = 0.4;
constexpr int kByteValues = 256;

const std::string kInputGrid = "input_scale: float; input_zero: int";

const Op kToBytes = Define("_ToBytes(input: float) -> (output: uint8) where rounding: list(float)")
                        .Shape(SameShape)
                        .Prepare([](const Site& site) -> Kernel {
                          return [rounding = RoundingOf(site.attrs())](Call& call) {
                            FloatsToBytes(call.input(0), rounding, call.output(0));
                          };
                        });

const Op kFromBytes = Define("_FromBytes(input: uint8) -> (output: float) where " + kInputGrid)
                          .Shape(SameShape)
                          .Prepare([](const Site& site) -> Kernel {
                            return [grid = InputGridOf(site.attrs())](Call& call) {
                              FloatsFromBytes(call.input(0), grid, call.output(0));
                            };
                          });

const Op kAddBytes =
    Define("_AddBytes(input: uint8, other: uint8) -> (output: uint8) where " + kInputGrid +
           "; other_scale: float; other_zero: int; rounding: list(float)")
        .Shape([](Inference& c) { c.SetShape(0, Merge(c.partial_shape(0), c.partial_shape(1))); })
        .Prepare([](const Site& site) -> Kernel {
          return [a = InputGridOf(site.attrs()), b = InputGridOf(site.attrs(), "other"),
                  rounding = RoundingOf(site.attrs())](Call& call) {
            ParallelFor(call.input(0).size(), kCyclesPerByte, [&](int64_t begin, int64_t end) {
              AddBytes({call.input(0).data<uint8_t>() + begin, a},
                       {call.input(1).data<uint8_t>() + begin, b}, end - begin, rounding,
                       call.output(0).data<uint8_t>() + begin);
            });
          };
        });

// Any function of one byte.
const Op kMapBytes =
    Define("_MapBytes(input: uint8, table: uint8) -> (output: uint8)")
        .Shape([](Inference& c) {
          Merge(c.partial_shape(1), {kByteValues});
          SameShape(c);
        })
        .Kernel([](Call& call) {
          ParallelFor(call.input(0).size(), 1, [&](int64_t begin, int64_t end) {
            const uint8_t* in = call.input(0).data<uint8_t>();
            const uint8_t* table = call.input(1).data<uint8_t>();
            std::transform(in + begin, in + end, call.output(0).data<uint8_t>() + begin,
                           [=](uint8_t byte) { return table[byte]; });
          });
        });

// The terms come from a table and are integers, so their sum is the same in any order.
Kernel PrepareSoftmaxOfBytes(const Site& site) {
  std::array<int32_t, kByteValues> terms{};
  const double scale = site.attrs().GetFloat("input_scale");
  for (int below = 0; below < kByteValues; ++below)
    terms[below] = static_cast<int32_t>(std::lround(0x1p30 * std::exp(-scale * below)));
  return [terms, columns = site.shape(0).back()](Call& call) {
    ParallelFor(call.input(0).size() / columns, 2.0 * static_cast<double>(columns),
                [&](int64_t begin, int64_t end) {
                  for (int64_t row = begin; row < end; ++row) {
                    const uint8_t* in = call.input(0).data<uint8_t>() + row * columns;
                    float* out = call.output(0).data<float>() + row * columns;
                    uint8_t peak = 0;
                    for (int64_t i = 0; i < columns; ++i) peak = std::max(peak, in[i]);
                    int64_t sum = 0;
                    for (int64_t i = 0; i < columns; ++i) {
                      sum += terms[peak - in[i]];
                      out[i] = static_cast<float>(terms[peak - in[i]]);
                    }
                    const float inverse = 1 / static_cast<float>(sum);
                    for (int64_t i = 0; i < columns; ++i) out[i] *= inverse;
                  }
                });
  };
}

const Op kSoftmaxOfBytes =
    Define("_SoftmaxOfBytes(input: uint8) -> (output: float) where " + kInputGrid)
        .Shape([](Inference& c) {
          Require(c.attrs().GetFloat("input_scale") > 0, "the scale must be positive");
          c.SetShape(0, c.shape_of_rank_at_least(0, 1));
        })
        .Prepare(PrepareSoftmaxOfBytes);

}  // namespace

compute::ByteGrid InputGridOf(const Attrs& attrs, std::string_view input) {
  return {attrs.GetFloat(fmt::format("{}_scale", input)),
          static_cast<uint8_t>(attrs.GetInt(fmt::format("{}_zero", input)))};
}

void FloatsToBytes(const Tensor& floats, const compute::Rounding& rounding, Tensor& bytes) {
  ParallelFor(floats.size(), kCyclesPerByte, [&](int64_t begin, int64_t end) {
    ToBytes(floats.data<float>() + begin, end - begin, rounding, bytes.data<uint8_t>() + begin);
  });
}

void FloatsFromBytes(const Tensor& bytes, compute::ByteGrid grid, Tensor& floats) {
  ParallelFor(bytes.size(), kCyclesPerByte, [&](int64_t begin, int64_t end) {
    compute::FromBytes({bytes.data<uint8_t>() + begin, grid}, end - begin,
                       floats.data<float>() + begin);
  });
}

}  // namespace ab
