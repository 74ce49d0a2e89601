#include "graph/partial_shape.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/limits.h"
#include "framework/prepared.h"

namespace ab {
namespace {

// Real shape arithmetic is a few ops deep, and the limit keeps a contrived graph from costing more.
constexpr int kMostShapeOps = 64;

// Works out the elements of integer scalars and vectors, with kUnknown for those that it cannot.
class SizeTracer {
 public:
  std::optional<Dims> SizesOf(Output output) {
    const Fact* fact = Known(output);
    if (fact == nullptr || (fact->dtype != DType::kInt32 && fact->dtype != DType::kInt64) ||
        fact->shape.rank() > 1 || !fact->shape.is_complete() ||
        fact->shape.num_elements() > kMaxRank) {
      return std::nullopt;
    }
    if (fact->value) return fact->value.ToIntegers();
    const auto count = static_cast<size_t>(fact->shape.num_elements());
    Dims sizes = --budget_ < 0 ? Dims() : Trace(*output.node);
    if (sizes.size() == count) return sizes;
    return Shape::OfRank(static_cast<int>(count));
  }

 private:
  static const Fact* Known(Output output) {
    const std::vector<Fact>& facts = output.node->facts;
    return output.index < std::ssize(facts) ? &facts[output.index] : nullptr;
  }

  // Empty if it cannot tell.
  Dims Trace(const Node& node) {
    const std::span<const Output> inputs = node.inputs;
    if (node.Is("Shape")) return Known(inputs[0]) ? Known(inputs[0])->shape : Shape();
    if (node.Is("Identity") || node.Is("Cast") || node.Is("Pack")) return Joined(inputs);
    if (node.Is("ConcatV2")) return Joined(inputs.first(inputs.size() - 1));
    return node.Is("StridedSlice") ? Sliced(node) : Dims();
  }

  Dims Joined(std::span<const Output> parts) {
    Dims all;
    for (const Output& part : parts) {
      const std::optional<Dims> sizes = SizesOf(part);
      if (!sizes) return {};
      all.append(*sizes);
    }
    return all;
  }

  // The slice of the positions 0, 1, 2 and so on says which sizes it takes.
  Dims Sliced(const Node& node) {
    const std::optional<Dims> whole = SizesOf(node.inputs[0]);
    if (!whole) return {};
    Dims positions(whole->size());
    std::iota(positions.begin(), positions.end(), 0);
    const Fact& source = *Known(node.inputs[0]);
    std::vector<Tensor> inputs = {Tensor::OfIntegers(source.dtype, source.shape, positions)};
    for (const Output& bound : std::span(node.inputs).subspan(1)) {
      if (Known(bound) == nullptr || !Known(bound)->value) return {};
      inputs.push_back(Known(bound)->value);
    }
    Dims sizes = RunOnce(node.instance, std::move(inputs)).front().ToIntegers();
    for (int64_t& size : sizes) size = (*whole)[size];
    return sizes;
  }

  int budget_ = kMostShapeOps;
};

// The input that holds the output's shape, or -1.
int SizesInput(const Node& node) {
  if (node.Is("Reshape") || node.Is("BroadcastTo")) return 1;
  constexpr std::string_view kFirst[] = {"Fill",
                                         "Empty",
                                         "RandomUniform",
                                         "RandomUniformInt",
                                         "RandomStandardNormal",
                                         "TruncatedNormal",
                                         "StatelessRandomUniformV2",
                                         "StatelessRandomNormalV2"};
  return std::ranges::count(kFirst, node.op_name) != 0 ? 0 : -1;
}

}  // namespace

Shape ShapeFromSizes(const Node& node) {
  const int input = SizesInput(node);
  std::optional<Dims> sizes = input < 0 ? std::nullopt : SizeTracer().SizesOf(node.inputs[input]);
  if (!sizes) return Shape::UnknownRank();
  for (int64_t& size : *sizes) size = std::max(size, kUnknown);
  return Shape(*sizes);
}

}  // namespace ab
