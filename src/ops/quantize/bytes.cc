#include "ops/quantize/bytes.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/threads.h"
#include "framework/fused_epilogue.h"
#include "framework/op.h"

namespace ab {
namespace {

constexpr double kCyclesPerByte = 0.4;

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

void RoundToRanges(Call& call) {
  const Tensor& input = call.input(0);
  const auto axes = static_cast<int>(call.attrs().GetInt("axes"));
  const int64_t size = input.shape().num_elements(input.rank() - axes, input.rank());
  ParallelFor(input.size() / size, 2 * kCyclesPerByte * static_cast<double>(size),
              [&](int64_t begin, int64_t end) {
                const Scratch<uint8_t> bytes(size);
                for (int64_t at = begin * size; at < end * size; at += size) {
                  const float* row = input.data<float>() + at;
                  const compute::ByteGrid grid = GridFor(compute::ExtentOf(row, size), size, false);
                  ToBytes(row, size, RoundingTo(grid), bytes.data());
                  compute::FromBytes({bytes.data(), grid}, size, call.output(0).data<float>() + at);
                }
              });
}

// A row is so many of the last axes.
const Op kRoundToRange =
    Define("_RoundToRange(input: float) -> (output: float) where axes: int >= 1")
        .Shape([](Inference& c) {
          const int64_t axes = std::min<int64_t>(c.attrs().GetInt("axes"), kMaxRank + 1);
          c.SetShape(0, c.shape_of_rank_at_least(0, static_cast<int>(axes)));
        })
        .Kernel(RoundToRanges);

const Op kAddBytes =
    Define("_AddBytes(input: uint8, other: uint8) -> (output: uint8) where " + kInputGrid +
           "; other_scale: float; other_zero: int; rounding: list(float)")
        .Shape([](Inference& c) { c.SetShape(0, Merge(c.partial_shape(0), c.partial_shape(1))); })
        .MayOverwrite([](const Site&) { return 0; })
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
          Merge(c.partial_shape(1), {compute::kByteValues});
          SameShape(c);
        })
        .Kernel([](Call& call) {
          ParallelFor(call.input(0).size(), kCyclesPerByte, [&](int64_t begin, int64_t end) {
            compute::MapBytes(call.input(0).data<uint8_t>() + begin, end - begin,
                              call.input(1).data<uint8_t>(),
                              call.output(0).data<uint8_t>() + begin);
          });
        });

Kernel PrepareSoftmaxOfBytes(const Site& site) {
  return [softmax = compute::ByteSoftmax(site.attrs().GetFloat("input_scale")),
          columns = site.shape(0).back()](Call& call) {
    ParallelFor(call.input(0).size() / columns, static_cast<double>(columns),
                [&](int64_t begin, int64_t end) {
                  for (int64_t at = begin * columns; at < end * columns; at += columns) {
                    softmax.OfRow(call.input(0).data<uint8_t>() + at, columns,
                                  call.output(0).data<float>() + at);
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
