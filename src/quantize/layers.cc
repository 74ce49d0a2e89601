#include "quantize/layers.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace ab::quantize {
namespace {

constexpr int64_t kFewestChannels = 32;
constexpr int64_t kFewestWeights = 4096;

// `split` is the first of the weights' axes that are the matrix's columns.
Layer ProductLayer(size_t step, const Tensor& weights, int split, bool is_transposed) {
  const Shape& shape = weights.shape();
  const Shape parts[] = {shape.Slice(0, split), shape.Slice(split, shape.rank())};
  const int axis = is_transposed ? 0 : 1;
  return {.step = step,
          .weights = weights.Reshaped({parts[0].num_elements(), parts[1].num_elements()}),
          .axis = axis,
          .input_channels = parts[1 - axis],
          .output_channels = parts[axis],
          .row_axes = parts[1 - axis].rank()};
}

// One that sums its input's last axes, and puts the weights' other axes in their place.
std::optional<Layer> EinsumLayer(size_t step, const std::string& equation, const Tensor& weights) {
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow) return std::nullopt;
  const std::string in = equation.substr(0, comma);
  const std::string by = equation.substr(comma + 1, arrow - comma - 1);
  const std::string out = equation.substr(arrow + 2);
  const size_t kept = std::ranges::mismatch(in, out).in1 - in.begin();
  const std::string summed = in.substr(kept);
  const std::string added = out.substr(kept);
  const bool is_transposed = by == added + summed;
  if (summed.empty() || added.empty() || std::ssize(by) != weights.rank() ||
      by.find('.') != std::string::npos || summed.find_first_of(added) != std::string::npos ||
      (!is_transposed && by != summed + added))
    return std::nullopt;
  return ProductLayer(step, weights, static_cast<int>((is_transposed ? added : summed).size()),
                      is_transposed);
}

std::optional<Layer> AsProduct(const Step& step, size_t index, const Tensor& weights) {
  const Attrs& attrs = step.instance->attrs;
  if (step.Is("Einsum")) return EinsumLayer(index, attrs.GetString("equation"), weights);
  if (step.Is("Conv2D") && weights.rank() == 4 && attrs.GetString("data_format") == "NHWC") {
    Layer layer = ProductLayer(index, weights, 3, false);
    layer.input_channels = {weights.dim(2)};
    // A window's pixels must share their steps.
    layer.row_axes = weights.dim(0) * weights.dim(1) == 1 ? 1 : 3;
    return layer;
  }
  if (weights.rank() != 2) return std::nullopt;
  if (step.Is("MatMul") && !attrs.GetBool("transpose_a"))
    return ProductLayer(index, weights, 1, attrs.GetBool("transpose_b"));
  if (OpNameOf(step).starts_with("BatchMatMul") && !attrs.GetBool("adj_x"))
    return ProductLayer(index, weights, 1, attrs.GetBool("adj_y"));
  return std::nullopt;
}

std::optional<Layer> AsLayer(const Program& program, size_t index) {
  const Step& step = program.steps[index];
  if (step.kind != Step::Kind::kOp || step.inputs.size() < 2) return std::nullopt;
  const auto constant = [&](int input) { return program.values[step.inputs[input]].value; };
  const bool is_table = step.Is("GatherV2");
  const Tensor weights = constant(is_table ? 0 : 1);
  if (weights.dtype() != DType::kFloat || weights.size() < kFewestWeights) return std::nullopt;
  if (is_table) {
    if (weights.rank() != 2 || weights.dim(1) < kFewestChannels || !constant(2) ||
        constant(2).ToInteger() != 0 || step.instance->attrs.GetInt("batch_dims") != 0)
      return std::nullopt;
    return Layer{index, weights, 0, true};
  }
  std::optional<Layer> layer = AsProduct(step, index, weights);
  if (layer && std::min(layer->input_channels.num_elements(), layer->weights.dim(layer->axis)) <
                   kFewestChannels)
    return std::nullopt;
  return layer;
}

}  // namespace

std::vector<float> GreatestByOutput(const Layer& layer, std::span<const float> factors) {
  std::vector<float> greatest(layer.weights.dim(layer.axis), 0x1p-90F);
  ForEachWeight(layer, [&](float weight, int64_t output, int64_t channel) {
    greatest[output] = std::max(greatest[output], std::abs(weight / factors[channel]));
  });
  return greatest;
}

std::vector<Layer> FindLayers(const Program& program) {
  const auto is_finite = [](float x) { return std::isfinite(x); };
  std::vector<Layer> layers;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const std::optional<Layer> layer = AsLayer(program, i);
    if (layer && std::ranges::all_of(layer->weights.values<float>(), is_finite))
      layers.push_back(*layer);
  }
  return layers;
}

}  // namespace ab::quantize
