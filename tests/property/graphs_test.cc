// Random graphs give the same results however they are run.
#include <random>

#include "base/threads.h"
#include "framework/prepared.h"
#include "graph/inference.h"
#include "support/test_graph.h"

namespace ab {
namespace {

// Each step keeps an image's rank, so that any step may follow any other and fusions find chains.
class RandomGraph {
 public:
  RandomGraph(TestGraph& graph, int seed) : random_(seed) {
    input = RandomTensor({1 + Below(3), 3 + Below(12), 3 + Below(12), 1 + Below(40)});
    images_.push_back({graph.Input(), input.shape()});
    for (int64_t steps = 3 + Below(10); steps > 0; --steps) {
      const auto [x, shape] = Below(4) == 0 ? images_[Below(std::ssize(images_))] : images_.back();
      const Term next = Step(x, shape);
      images_.push_back({next, Eagerly(next.output()).shape()});
    }
    outputs = {images_.back().first, images_[1 + Below(std::ssize(images_) - 1)].first};
  }

  // One op at a time, without the compiler.
  Tensor Eagerly(Output output) {
    if (output.node->Is("Placeholder")) return input;
    if (!values_.contains(output.node)) {
      std::vector<Tensor> operands;
      for (const Output& operand : output.node->inputs) operands.push_back(Eagerly(operand));
      const ScopedThreadLimit limit(1);
      values_[output.node] = RunOnce(output.node->instance, operands);
    }
    return values_[output.node][output.index];
  }

  Tensor input;
  Terms outputs;

 private:
  int64_t Below(int64_t end) { return static_cast<int64_t>(random_() % end); }

  Term Step(Term x, const Shape& shape) {
    const int64_t depth = shape[3];
    const int64_t side = Below(2) == 0 ? 1 : 3;
    const int64_t stride = Below(4) == 0 ? 2 : 1;
    const auto weights = [&](const Shape& of, int64_t summed) {
      return RandomTensor(of, DType::kFloat, -2 / std::sqrt(summed), 2 / std::sqrt(summed));
    };
    Attrs window = {
        {"strides", Ints{1, stride, stride, 1}},
        {"padding", side <= std::min(shape[1], shape[2]) && Below(2) == 0 ? "VALID" : "SAME"}};
    constexpr const char* kMaps[] = {"Relu", "Relu6", "Tanh",      "Sigmoid",
                                     "Neg",  "Abs",   "LeakyRelu", "Softmax"};
    constexpr const char* kPairs[] = {"AddV2", "Sub", "Mul", "Maximum"};
    switch (Below(13)) {
      case 0:
      case 1:
        return Apply("Conv2D",
                     {x, weights({side, side, depth, 1 + Below(70)}, side * side * depth)}, window);
      case 2:
        return Apply("DepthwiseConv2dNative", {x, weights({side, side, depth, 1}, side * side)},
                     window);
      case 3:
        return Apply("BatchMatMulV2", {x, weights({depth, 1 + Below(40)}, depth)});
      case 4:
        return Apply("BiasAdd", {x, RandomTensor({depth})});
      case 5:
        return Apply(kPairs[Below(4)],
                     {x, RandomTensor(Below(2) == 0 ? Shape{depth} : Shape{shape[2], 1})});
      case 6:
        return Apply(kPairs[Below(4)],
                     {x, std::ranges::find(images_, shape, &Image::second)->first});
      case 7:
        return x - Apply("Mean", {x, Int32s({static_cast<int32_t>(1 + Below(3))})},
                         {{"keep_dims", true}}) *
                       0.5F;
      case 8:
        return Apply("Transpose", {x, Int32s(Below(2) == 0 ? std::vector{0, 2, 1, 3}
                                                           : std::vector{0, 3, 1, 2})});
      case 9:
        return Apply("Pad", {x, Tensor::Of<int32_t>({4, 2}, {0, 0, 1, 0, 0, 2, 0, 0})});
      case 10:
        window.Set("ksize", Ints{1, side, side, 1});
        return Apply(Below(2) == 0 ? "MaxPool" : "AvgPool", {x}, window);
      default:
        return Apply(kMaps[Below(8)], {x});
    }
  }

  using Image = std::pair<Term, Shape>;
  std::mt19937 random_;
  std::vector<Image> images_;
  std::map<const Node*, std::vector<Tensor>> values_;
};

TEST(RandomGraphs, AgreeCompiledUnoptimisedAndEagerOnAnyThreads) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    TestGraph graph;
    RandomGraph made(graph, seed);
    graph.Compare(made.outputs, {made.input});
    for (const int threads : {1, 2}) {
      const ScopedThreadLimit limit(threads);
      EXPECT_TRUE(Close(graph.Fetch(made.outputs[0], {made.input}),
                        made.Eagerly(made.outputs[0].output()), 1e-4))
          << graph.Ops();
    }
  }
}

}  // namespace
}  // namespace ab
