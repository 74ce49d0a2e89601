#include "quantize/rewrite.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <numeric>
#include "compiler/prune.h"
#include "compiler/range_rounding.h"
#include "framework/op.h"
#include "framework/prepared.h"

namespace ab::quantize {
namespace {

constexpr float kMostSteps = 127;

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
    input = Rounded(input, quantized.layer.row_axes);
    ValueId& matrix = matrices_[quantized.weights.steps.address()];
    if (matrix == 0) matrix = Dequantized(quantized.weights, quantized.layer.axis);
    const ValueId sizes = Constant(Tensor::OfIntegers(DType::kInt32, {shape.rank()}, shape));
    const Values operands = {input, shape.rank() == 2 ? matrix : Emit("Reshape", {matrix, sizes})};
    const ValueId product = Append(program_, step.instance, operands).front();
    Emit("AddV2", {product, Constant(quantized.correction)});
  }

  ValueId Rounded(ValueId x, int row_axes) {
    std::vector<int32_t> last(row_axes);
    std::iota(last.begin(), last.end(), -row_axes);
    const ValueId axes = Constant(Tensor::Vector(last));
    Values values = {x};
    for (const RoundingLine& line : kRangeRounding) {
      Values inputs;
      for (const int index : {line.first, line.second}) {
        if (index >= 0) inputs.push_back(values[index]);
        if (index == RoundingLine::kConstant)
          inputs.push_back(Constant(Tensor::Scalar(line.constant)));
        if (index == RoundingLine::kRowAxes) inputs.push_back(axes);
      }
      Attrs attrs;
      if (line.second == RoundingLine::kRowAxes) attrs.Set("keep_dims", true);
      values.push_back(Emit(line.op, inputs, std::move(attrs)));
    }
    return values.back();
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

ByteWeights::ByteWeights(const Layer& layer, const Statistics& of_input)
    : steps(DType::kInt8, layer.weights.shape()),
      greatest(Tensor::Vector(GreatestByOutput(layer, of_input.factors()))) {
  const std::vector<float>& factors = of_input.factors();
  const float* most = greatest.data<float>();
  int8_t* whole = steps.data<int8_t>();
  ForEachWeight(layer, [&](float weight, int64_t output, int64_t channel) {
    *whole++ =
        static_cast<int8_t>(std::lrint(weight / factors[channel] / most[output] * kMostSteps));
  });
}

QuantizedLayer::QuantizedLayer(const Layer& original, ByteWeights bytes, const Statistics& of_input)
    : layer(original), weights(std::move(bytes)) {
  if (layer.is_table) return;
  const std::vector<float>& by = of_input.factors();
  if (of_input.is_balanced()) factors = Tensor::Of(layer.input_channels, by);
  products = of_input.count() * static_cast<double>(layer.weights.size());
  correction = Tensor::Zeros(DType::kFloat, layer.output_channels);
  float* sums = correction.data<float>();
  const float* most = weights.greatest.data<float>();
  const int8_t* whole = weights.steps.data<int8_t>();
  ForEachWeight(layer, [&](float weight, int64_t output, int64_t channel) {
    const float lost =
        weight / by[channel] - static_cast<float>(*whole++) * most[output] / kMostSteps;
    sums[output] += static_cast<float>(of_input.Mean(channel)) * lost;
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
