// Sums and products of TF1's quantized tensors. Each gives 32-bit levels.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/memory.h"
#include "compute/gemm/gemm.h"
#include "framework/prepared.h"
#include "ops/conv/geometry.h"
#include "ops/quantize/ranged.h"

namespace ab {
namespace {

// Inputs 0 and 1 have their ranges in inputs 2 to 5.
LevelRange RangeOfOperand(const Call& call, int operand) {
  RequireLevels(call.output(0).dtype(), DType::kQInt32);
  return {call, operand, 2 + 2 * operand, 3 + 2 * operand};
}

LevelRange RangeOfBytes(const Call& call, int operand, bool must_rise = true) {
  RequireLevels(call.input(operand).dtype(), DType::kQUInt8);
  const LevelRange range = RangeOfOperand(call, operand);
  Require(!must_rise || range.low() < range.high(), "the range from {} to {} must rise",
          range.low(), range.high());
  return range;
}

// A tensor of T in which each byte has become of(byte).
template <class T, class F>
Tensor MappedBytes(const Tensor& bytes, const F& of) {
  std::array<T, 256> table{};
  for (int byte = 0; byte < 256; ++byte) table[byte] = static_cast<T>(of(byte));
  Tensor mapped(kDTypeOf<T>, bytes.shape());
  std::ranges::transform(bytes.values<uint8_t>(), mapped.data<T>(),
                         [&](uint8_t byte) { return table[byte]; });
  return mapped;
}

// The levels less that of zero.
template <class T>
Tensor Centred(const Tensor& bytes, const LevelRange& range) {
  return MappedBytes<T>(bytes, [zero = range.LevelOf(0)](int byte) { return byte - zero; });
}

void ReportProductRange(Call& call, const LevelRange& a, const LevelRange& b) {
  const float greatest = a.step() * b.step() * 0x1p31F;
  LevelRange(DType::kQInt32, -greatest, greatest).Report(call);
}

Op DefineOfTwo(std::string definition, std::function<Shape(const Inference&)> shape) {
  return Define(std::move(definition)).Shape([shape = std::move(shape)](Inference& c) {
    RangeShapes(c, 2);
    c.SetShape(0, shape(c));
  });
}

Op DefineBroadcasting(const std::string& name) {
  return DefineOfTwo(
      name +
          "(x: T1, y: T2, min_x: float, max_x: float, min_y: float, max_y: float) -> "
          "(z: Toutput, min_z: float, max_z: float) where T1: quantized; "
          "T2: quantized; Toutput: quantized = qint32",
      [](const Inference& c) { return Broadcast(c.shape(0), c.shape(1)); });
}

const Op kQuantizedMul = DefineBroadcasting("QuantizedMul").Kernel([](Call& call) {
  const LevelRange x = RangeOfBytes(call, 0);
  const LevelRange y = RangeOfBytes(call, 1);
  NarrowLevels(
      RunOnce("Mul", {Centred<int32_t>(call.input(0), x), Centred<int32_t>(call.input(1), y)})[0],
      call.output(0));
  ReportProductRange(call, x, y);
});

// With room for sums of this many times the greatest value.
LevelRange RangeOfSums(const LevelRange& a, const LevelRange& b, float room) {
  const float greatest = std::max({-a.low(), a.high(), -b.low(), b.high()}) * room;
  return {DType::kQInt32, -greatest, greatest};
}

// A single addend is placed exactly. Others are placed by a whole number of levels for each step.
Tensor Addend(const Tensor& bytes, const LevelRange& from, const LevelRange& to, bool is_single) {
  const auto place = [&](int byte) { return to.LevelOf(from.ValueOf(byte)); };
  return MappedBytes<int32_t>(bytes, [&, first = place(0), second = place(1)](int byte) {
    return to.Clamped(is_single ? place(byte) : first + byte * (second - first));
  });
}

const Op kQuantizedAdd = DefineBroadcasting("QuantizedAdd").Kernel([](Call& call) {
  const LevelRange x = RangeOfBytes(call, 0);
  const LevelRange y = RangeOfBytes(call, 1);
  const LevelRange sums = RangeOfSums(x, y, 0x1p14F);
  const bool x_is_single = call.input(0).size() == 1;
  const bool y_is_single = call.input(1).size() == 1 && !x_is_single;
  NarrowLevels(RunOnce("AddV2", {Addend(call.input(0), x, sums, x_is_single),
                                 Addend(call.input(1), y, sums, y_is_single)})[0],
               call.output(0));
  sums.Report(call);
});

void AddQuantizedBias(Call& call) {
  const LevelRange input = RangeOfOperand(call, 0);
  const LevelRange bias = RangeOfOperand(call, 1);
  const LevelRange sums = RangeOfSums(input, bias, 0x1p17F);
  const auto placed = [&](int operand, const LevelRange& range) {
    return sums.Encode(range.Decode(WidenedLevels(call.input(operand))));
  };
  const Tensor zero = Tensor::Scalar(sums.Clamped(sums.LevelOf(0)));
  const Tensor offsets = RunOnce("AddV2", {placed(1, bias), zero})[0];
  NarrowLevels(RunOnce("AddV2", {placed(0, input), offsets})[0], call.output(0));
  sums.Report(call);
}

const Op kQuantizedBiasAdd =
    DefineOfTwo(
        "QuantizedBiasAdd(input: T1, bias: T2, min_input: float, max_input: float, min_bias: "
        "float, "
        "max_bias: float) -> (output: out_type, min_out: float, max_out: float) where "
        "T1: quantized; T2: quantized; out_type: quantized",
        [](const Inference& c) {
          const Shape& input = c.shape_of_rank_at_least(0, 2);
          Require(Compatible(c.shape(1, 1)[0], input.back()),
                  "'bias' is {}, but must have an entry for each channel of {}", c.shape(1, 1),
                  input);
          return input;
        })
        .Kernel(AddQuantizedBias);

// The product of matrices of bytes, less their zeros, exactly. Floats hold whole numbers up to
// 2^24, so the fast float kernels serve for a few hundred terms at a time.
class ExactProduct {
 public:
  ExactProduct(const LevelRange& a, const LevelRange& b) : ranges_{a, b} {
    const auto reach = [](const LevelRange& range) {
      const auto zero = static_cast<double>(range.LevelOf(0));
      return std::max(std::abs(zero), std::abs(255 - zero));
    };
    terms_ = static_cast<int64_t>(0x1p24 / (reach(a) * reach(b)));
  }

  Tensor Operand(const Call& call, int operand) const {
    return terms_ > 0 ? Centred<float>(call.input(operand), ranges_[operand])
                      : Centred<int32_t>(call.input(operand), ranges_[operand]);
  }

  void Multiply(const Tensor& a, const Tensor& b, Tensor out) const {
    if (terms_ == 0) return NarrowLevels(RunOnce("MatMul", {a, b})[0], out);
    FillWithZeros(out);
    if (out.size() == 0) return;
    const std::span<uint32_t> sums = out.values<uint32_t>();
    const Scratch<float> part(sums.size());
    const int64_t depth = a.dim(1);
    for (int64_t first = 0; first < depth; first += terms_) {
      const int64_t count = std::min(terms_, depth - first);
      compute::Gemm({a.data<float>() + first, a.dim(0), count, depth},
                    compute::Matrix<float>{b.data<float>() + first * b.dim(1), count, b.dim(1)},
                    {part.data(), b.dim(1)});
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += static_cast<int32_t>(part[i]);
    }
  }

 private:
  std::array<LevelRange, 2> ranges_;
  int64_t terms_;  // Zero if a range lies so far from zero that not even one is exact.
};

void MultiplyQuantizedMatrices(Call& call) {
  const LevelRange a = RangeOfBytes(call, 0);
  const LevelRange b = RangeOfBytes(call, 1);
  const ExactProduct product(a, b);
  const auto matrix = [&](int operand, std::string_view transposes) {
    Tensor given = product.Operand(call, operand);
    if (!call.attrs().GetBool(transposes)) return given;
    return RunOnce("Transpose", {given, Tensor::Vector<int32_t>({1, 0})})[0];
  };
  product.Multiply(matrix(0, "transpose_a"), matrix(1, "transpose_b"), call.output(0));
  ReportProductRange(call, a, b);
}

const Op kQuantizedMatMul =
    DefineOfTwo(
        "QuantizedMatMul(a: T1, b: T2, min_a: float, max_a: float, min_b: float, max_b: float) -> "
        "(out: Toutput, min_out: float, max_out: float) where T1: quantized; T2: quantized; "
        "Toutput: quantized = qint32; transpose_a: bool = false; transpose_b: bool = false; "
        "Tactivation: quantized = quint8",
        [](const Inference& c) {
          Shape a = c.shape(0, 2);
          Shape b = c.shape(1, 2);
          if (c.attrs().GetBool("transpose_a")) std::swap(a[0], a[1]);
          if (c.attrs().GetBool("transpose_b")) std::swap(b[0], b[1]);
          Require(Compatible(a[1], b[0]), "cannot multiply {} by {}: {} and {} must be equal", a, b,
                  a[1], b[0]);
          return Shape{a[0], b[1]};
        })
        .Kernel(MultiplyQuantizedMatrices);

// An image at a time, which bounds the room that its patches take.
void ConvolveQuantized(Call& call) {
  const LevelRange input = RangeOfBytes(call, 0, false);
  const LevelRange filter = RangeOfBytes(call, 1, false);
  ReportProductRange(call, input, filter);
  Tensor& out = call.output(0);
  if (out.size() == 0 || call.input(1).size() == 0) return FillWithZeros(out);
  const ExactProduct product(input, filter);
  const Tensor images = product.Operand(call, 0);
  const Shape& taps = call.input(1).shape();
  const int64_t depth = taps.num_elements(0, 3);
  const Tensor weights = product.Operand(call, 1).Reshaped({depth, taps[3]});
  Attrs window = call.attrs();
  window.Set("ksizes", std::vector<int64_t>{1, taps[0], taps[1], 1});
  window.Set("rates", call.attrs().GetInts("dilations"));
  for (int64_t i = 0; i < out.dim(0); ++i) {
    const Tensor patches = RunOnce("ExtractImagePatches", {images.Rows(i, i + 1)}, window)[0];
    product.Multiply(patches.Reshaped({out.dim(1) * out.dim(2), depth}), weights, out.Row(i));
  }
}

const Op kQuantizedConv2D =
    DefineOfTwo(
        "QuantizedConv2D(input: Tinput, filter: Tfilter, min_input: float, max_input: float, "
        "min_filter: float, max_filter: float) -> (output: out_type, min_output: float, "
        "max_output: float) where Tinput: quantized; Tfilter: quantized; "
        "out_type: quantized = qint32; strides: list(int); padding: {'SAME', 'VALID'}; "
        "dilations: list(int) = [1, 1, 1, 1]",
        [](const Inference& c) {
          const Shape input = c.shape(0, 4);
          const Shape filter = c.shape(1, 4);
          Require(Compatible(input[3], filter[2]), "the filter {} is not for the channels of {}",
                  filter, input);
          return WindowAttrs(c.attrs(), 2).OutputShape(input, filter.Slice(0, 2), filter[3]);
        })
        .Kernel(ConvolveQuantized);

}  // namespace
}  // namespace ab
