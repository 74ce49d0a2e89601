// The LSTM as one op. With [i, ci, f, o] = [x, h_prev] * w + b, a step is
//
//   i  = sigmoid(i + cs_prev * wci)                cs = clip(ci * i + cs_prev * f)
//   f  = sigmoid(f + cs_prev * wcf + forget_bias)  o  = sigmoid(o + cs * wco)
//   ci = tanh(ci)                                  co = tanh(cs)
//                                                  h  = co * o
#include <algorithm>
#include <array>

#include "base/threads.h"
#include "compute/gemm/gemm.h"
#include "framework/derived.h"
#include "framework/op.h"

namespace ab {
namespace {

using compute::Matrix;
using compute::PackedMatrices;

// The inputs, counted from x. The ops on sequences have the number of steps before it.
enum Input : uint8_t { kX, kCsPrev, kHPrev, kW, kWci, kWcf, kWco, kB };
enum Output : uint8_t { kI, kCs, kF, kO, kCi, kCo, kH };
constexpr int kNumInputs = kB + 1;
constexpr int kNumOutputs = kH + 1;

// Where in the weights' columns these gates are. Gate i is always first, and o last.
struct GateOrder {
  int ci;
  int f;
};

void LstmShapes(Inference& c) {
  const int first = c.num_inputs() - kNumInputs;
  if (first > 0) c.shape(0, 0);
  const Shape x = c.shape(first + kX, 2 + first);
  const int64_t gates = c.shape(first + kB, 1)[0];
  Shape state = {x[first], gates == kUnknown ? kUnknown : gates / 4};
  const auto check = [&](Input input, const Shape& wanted) {
    const Shape shape = c.shape(first + input, wanted.rank());
    Require(Compatible(shape, wanted), "'{}' is {}, but must be {}, as 'x' is {} and 'b' is {}",
            c.input_name(first + input), shape, wanted, x, Shape{gates});
    return Merge(shape, wanted);
  };
  state = check(kCsPrev, state);
  state = check(kHPrev, state);
  check(kW, {AddDims(x.back(), state[1]), MultiplyDims(4, state[1])});
  check(kB, {MultiplyDims(4, state[1])});
  for (const Input peephole : {kWci, kWcf, kWco}) {
    check(peephole, {c.attrs().GetBool("use_peephole") ? state[1] : kUnknown});
  }
  for (int i = 0; i < kNumOutputs; ++i) c.SetShape(i, Concat(x.Slice(0, first), state));
}

class Lstm {
 public:
  Lstm(const Site& site, GateOrder order)
      : first_(site.num_inputs() - kNumInputs),
        batch_(site.shape(first_ + kCsPrev)[0]),
        cells_(site.shape(first_ + kCsPrev)[1]),
        features_(site.shape(first_ + kX).back()),
        order_(order),
        forget_bias_(site.attrs().Has("forget_bias") ? site.attrs().GetFloat("forget_bias") : 0),
        clip_(site.attrs().GetFloat("cell_clip")),
        has_peepholes_(site.attrs().GetBool("use_peephole")) {
    if (const Tensor* w = site.constant(first_ + kW)) {
      packed_ = Derive<Weights>(*w, "", [&] { return Pack(*w, compute::Lifetime::kLong); });
    }
  }

  void operator()(Call& call) const {
    const int64_t time = first_ > 0 ? call.input(first_ + kX).dim(0) : 1;
    const int64_t steps = first_ > 0 ? call.input(0).ToInteger() : 1;
    Require(steps >= 0 && steps <= time, "'seq_len_max' is {}, but must be from 0 to {}", steps,
            time);
    for (int i = 0; i < kNumOutputs; ++i) {
      std::ranges::fill(call.output(i).values<float>().subspan(steps * batch_ * cells_), 0.0F);
    }
    if (steps == 0) return;
    if (packed_ != nullptr) return Run(call, *packed_, steps);
    Run(call, Pack(call.input(first_ + kW), compute::Lifetime::kShort), steps);
  }

 private:
  // The rows of w.
  struct Weights {
    PackedMatrices input;
    PackedMatrices recurrent;
  };

  Weights Pack(const Tensor& w, compute::Lifetime lifetime) const {
    const auto pack = [&](int64_t row, int64_t rows) {
      const auto part = [&](int64_t /*index*/) {
        return Matrix<float>{w.data<float>() + row * 4 * cells_, rows, 4 * cells_};
      };
      return PackedMatrices(1, part, lifetime);
    };
    return {pack(0, features_), pack(features_, cells_)};
  }

  const float* Values(const Call& call, Input input) const {
    return call.input(first_ + input).data<float>();
  }

  void Run(Call& call, const Weights& weights, int64_t steps) const {
    const int64_t width = 4 * cells_;
    // What the inputs give the gates needs no state, so one product serves all steps.
    const Scratch<float> projected(steps * batch_ * width);
    compute::Gemm({Values(call, kX), steps * batch_, features_}, weights.input[0],
                  {projected.data(), width, {.bias = Values(call, kB)}});
    const Scratch<float> gates(batch_ * width);
    const float* cs = Values(call, kCsPrev);
    const float* h = Values(call, kHPrev);
    for (int64_t row = 0; row < steps * batch_; row += batch_) {
      compute::Gemm({h, batch_, cells_}, weights.recurrent[0],
                    {gates.data(), width, {.residual = &projected[row * width]}});
      constexpr double kCyclesPerCell = 10;
      ParallelFor(batch_, kCyclesPerCell * cells_, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          Step(call, &gates[i * width], cs + i * cells_, row + i);
        }
      });
      cs = call.output(kCs).data<float>() + row * cells_;
      h = call.output(kH).data<float>() + row * cells_;
    }
  }

  // Fills one row of each output.
  void Step(Call& call, float* gates, const float* cs_prev, int64_t row) const {
    using enum compute::Activation::Kind;
    std::array<float*, kNumOutputs> outputs{};
    for (int k = 0; k < kNumOutputs; ++k) outputs[k] = call.output(k).data<float>() + row * cells_;
    const auto [i, cs, f, o, ci, co, h] = outputs;
    const auto open = [&](int gate, const float* state, Input peephole, float* out) {
      float* sums = gates + gate * cells_;
      if (has_peepholes_) {
        const float* weights = Values(call, peephole);
        for (int64_t c = 0; c < cells_; ++c) sums[c] += state[c] * weights[c];
      }
      compute::Activate({kSigmoid}, sums, out, cells_);
    };

    for (float& sum : std::span(gates + order_.f * cells_, cells_)) sum += forget_bias_;
    open(0, cs_prev, kWci, i);
    open(order_.f, cs_prev, kWcf, f);
    compute::Activate({kTanh}, gates + order_.ci * cells_, ci, cells_);
    for (int64_t c = 0; c < cells_; ++c) cs[c] = ci[c] * i[c] + cs_prev[c] * f[c];
    if (clip_ > 0) {
      for (float& state : std::span(cs, cells_)) state = std::clamp(state, -clip_, clip_);
    }
    open(3, cs, kWco, o);
    compute::Activate({kTanh}, cs, co, cells_);
    for (int64_t c = 0; c < cells_; ++c) h[c] = co[c] * o[c];
  }

  int first_;  // The index of the input x.
  int64_t batch_;
  int64_t cells_;
  int64_t features_;
  GateOrder order_;
  float forget_bias_;
  float clip_;
  bool has_peepholes_;
  std::shared_ptr<const Weights> packed_;  // If w is constant.
};

// `start` is the definition up to the input x.
Op DefineLstm(const std::string& start, const std::string& attrs, GateOrder order) {
  return Define(start +
                "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T) -> "
                "(i: T, cs: T, f: T, o: T, ci: T, co: T, h: T) where " +
                attrs + "; use_peephole: bool = false; T: {half, float}")
      .Shape(LstmShapes)
      .ComputesInFloat()
      .Prepare([order](const Site& site) -> Kernel { return Lstm(site, order); })
      .Flops([](const Site& site) {
        const int64_t depth = site.shape(site.num_inputs() - kNumInputs + kW)[0];
        return 8 * static_cast<double>(site.output_shape(kH).num_elements()) * depth;
      });
}

const std::string kFirstVersionAttrs = "forget_bias: float = 1; cell_clip: float = 3";

const Op kLSTMBlockCell = DefineLstm("LSTMBlockCell(", kFirstVersionAttrs, {.ci = 1, .f = 2});
const Op kBlockLSTM =
    DefineLstm("BlockLSTM(seq_len_max: int64, ", kFirstVersionAttrs, {.ci = 1, .f = 2});
const Op kBlockLSTMV2 =
    DefineLstm("BlockLSTMV2(seq_len_max: int64, ", "cell_clip: float = 0", {.ci = 2, .f = 1});

}  // namespace
}  // namespace ab
