#include "quantize/rewrite.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/prune.h"
#include "framework/op.h"
#include "framework/prepared.h"

namespace ab::quantize {
namespace {

constexpr float kMostSteps = 127;
constexpr float kTiny = 0x1p-90F;

// visit(index, scaled, channel): `scaled` is the place along the layer's axis, and `channel` that
// of the input.
template <class F>
void ForEachWeight(const Layer& layer, const F& visit) {
  const int64_t columns = layer.weights.dim(1);
  const int64_t channels = layer.input_channels.num_elements();
  for (int64_t row = 0; row < layer.weights.dim(0); ++row) {
    for (int64_t column = 0, channel = row % channels; column < columns; ++column) {
      if (layer.axis == 0) channel = layer.is_table ? 0 : column;
      visit(row * columns + column, layer.axis == 0 ? row : column, channel);
    }
  }
}

class LayerWriter {
 public:
  explicit LayerWriter(Program& program) : program_(program) {}

  void Add(Step step, const QuantizedLayer& quantized) {
    name_ = step.instance->name;
    const ValueId output = step.outputs[0];
    quantized.layer.is_table ? AddLookup(step, quantized.weights) : AddProduct(step, quantized);
    program_.steps.back().outputs[0] = output;
  }

 private:
  ValueId Emit(std::string_view op, const Values& inputs, Attrs attrs = {}) {
    std::vector<DType> types;
    for (const ValueId input : inputs) types.push_back(program_.values[input].dtype);
    return Append(program_, InstantiateFor(GetOp(op), types, std::move(attrs), name_), inputs)
        .front();
  }
  ValueId Constant(const Tensor& value) { return program_.AddConstant(value); }
  ValueId Times(const Tensor& values, float factor) {
    return Constant(RunOnce("Mul", {values, Tensor::Scalar(factor)}).front());
  }

  void AddLookup(const Step& step, const ByteWeights& table) {
    const auto look_up = [&](ValueId in) {
      return Emit("GatherV2", {in, step.inputs[1], step.inputs[2]});
    };
    const ValueId steps = Emit("Cast", {look_up(Constant(table.steps))}, {{"DstT", DType::kFloat}});
    Emit("Mul", {steps, look_up(Times(table.greatest.Reshaped({table.greatest.size(), 1}),
                                      1 / kMostSteps))});
  }

  void AddProduct(const Step& step, const QuantizedLayer& quantized) {
    const Shape shape = program_.values[step.inputs[1]].shape;
    ValueId input = step.inputs[0];
    if (quantized.factors) input = Emit("Mul", {input, Constant(quantized.factors)});
    input = Rounded(input, quantized.rounding);
    ValueId& matrix = matrices_[quantized.weights.steps.address()];
    if (matrix == 0) matrix = Dequantized(quantized.weights, quantized.layer.axis);
    const ValueId sizes = Constant(Tensor::OfIntegers(DType::kInt32, {shape.rank()}, shape));
    const Values operands = {input, shape.rank() == 2 ? matrix : Emit("Reshape", {matrix, sizes})};
    const ValueId product = Append(program_, step.instance, operands).front();
    Emit("AddV2", {product, Constant(quantized.correction)});
  }

  ValueId Rounded(ValueId x, const compute::Rounding& rounding) {
    const auto with = [&](std::string_view op, ValueId value, float scalar) {
      return Emit(op, {value, Constant(Tensor::Scalar(scalar))});
    };
    const ValueId steps = Emit("Rint", {with("Mul", x, rounding.inverse)});
    return with("Mul", with("Maximum", with("Minimum", steps, rounding.greatest), rounding.least),
                rounding.scale);
  }

  ValueId Dequantized(const ByteWeights& weights, int64_t axis) {
    return Emit("Dequantize",
                {Constant(weights.steps.Bitcast(DType::kQInt8, weights.steps.shape())),
                 Times(weights.greatest, -1), Constant(weights.greatest)},
                {{"mode", std::string("SCALED")}, {"narrow_range", true}, {"axis", axis}});
  }

  Program& program_;
  std::string name_;
  std::map<const void*, ValueId> matrices_;  // Layers may share their weights.
};

}  // namespace

std::vector<float> GreatestByInput(const Layer& layer) {
  const float* real = layer.weights.data<float>();
  // Each output gets a scale of its own, so only the sizes within one count.
  std::vector<float> of_output(layer.weights.dim(layer.axis), kTiny);
  ForEachWeight(layer, [&](int64_t i, int64_t scaled, int64_t /*channel*/) {
    of_output[scaled] = std::max(of_output[scaled], std::abs(real[i]));
  });
  std::vector<float> greatest(layer.input_channels.num_elements());
  ForEachWeight(layer, [&](int64_t i, int64_t scaled, int64_t channel) {
    greatest[channel] = std::max(greatest[channel], std::abs(real[i]) / of_output[scaled]);
  });
  return greatest;
}

ByteWeights::ByteWeights(const Layer& layer, const Statistics& of_input)
    : steps(DType::kInt8, layer.weights.shape()),
      greatest(DType::kFloat, {layer.weights.dim(layer.axis)}) {
  const float* real = layer.weights.data<float>();
  const std::vector<float>& factors = of_input.factors();
  float* most = greatest.data<float>();
  int8_t* whole = steps.data<int8_t>();
  std::fill_n(most, greatest.size(), kTiny);
  ForEachWeight(layer, [&](int64_t i, int64_t scaled, int64_t channel) {
    most[scaled] = std::max(most[scaled], std::abs(real[i] / factors[channel]));
  });
  ForEachWeight(layer, [&](int64_t i, int64_t scaled, int64_t channel) {
    whole[i] =
        static_cast<int8_t>(std::lrint(real[i] / factors[channel] / most[scaled] * kMostSteps));
  });
}

QuantizedLayer::QuantizedLayer(const Layer& original, ByteWeights bytes, const Statistics& of_input)
    : layer(original), weights(std::move(bytes)) {
  if (layer.is_table) return;
  const std::vector<float>& by = of_input.factors();
  if (of_input.is_balanced()) factors = Tensor::Of(layer.input_channels, by);
  rounding = of_input.BestRounding();
  correction = Tensor::Zeros(DType::kFloat, layer.output_channels);
  float* sums = correction.data<float>();
  const float* real = layer.weights.data<float>();
  const float* most = weights.greatest.data<float>();
  const int8_t* whole = weights.steps.data<int8_t>();
  ForEachWeight(layer, [&](int64_t i, int64_t scaled, int64_t channel) {
    const float lost =
        real[i] / by[channel] - static_cast<float>(whole[i]) * most[scaled] / kMostSteps;
    sums[scaled] += static_cast<float>(of_input.Mean(channel)) * lost;
  });
}

Program WithQuantized(const Program& program, std::span<const QuantizedLayer* const> layers) {
  std::vector<const QuantizedLayer*> of_step(program.steps.size());
  for (const QuantizedLayer* quantized : layers) of_step[quantized->layer.step] = quantized;
  Program result{program.values, {}, program.inputs, program.outputs};
  LayerWriter writer(result);
  for (size_t i = 0; i < of_step.size(); ++i) {
    if (of_step[i] == nullptr) {
      result.steps.push_back(program.steps[i]);
    } else {
      writer.Add(program.steps[i], *of_step[i]);
    }
  }
  Prune(result);
  return result;
}

}  // namespace ab::quantize
