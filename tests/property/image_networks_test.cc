// Random networks on images large enough to be chained, with and without the passes.
#include <cmath>
#include <random>

#include "base/threads.h"
#include "support/test_graph.h"

namespace ab {
namespace {

class ImageNetwork {
 public:
  explicit ImageNetwork(unsigned seed) : random_(seed) {
    images_.push_back(
        {g_.Input(),
         {Pick({1, 1, 2}), Pick({61, 96, 130}), Pick({50, 75, 96}), Pick({3, 16, 32})}});
  }

  void Grow() {
    const Image x = images_.back();
    const int64_t channels = x.shape[3];
    const Tensor per_channel = RandomTensor({channels});
    switch (random_() % 9) {
      case 0:
        return Convolve(x, Pick({1, 3}), Pick({1, 1, 2}));
      case 1:
        return Convolve(x, 3, 1);
      case 2:
        return Add(Pick({0, 1}) == 0 ? "MaxPool" : "AvgPool", {x.term}, Pooling());
      case 3:
        return Add("DepthwiseConv2dNative", {x.term, RandomTensor({3, 3, channels, 1})}, Moving(1));
      case 4:
        return Add("ConcatV2", {Alike(x).term, x.term, 3});
      case 5:
        return Add("Relu", {x.term * per_channel + per_channel});
      case 6:
        return Add("Mul",
                   {x.term, Apply("Mean", {x.term, Int32s({1, 2})}, {{"keep_dims", true}}) + 1.F});
      case 7:
        Convolve(x, 1, 1, channels);
        return Add("AddV2", {images_.back().term, x.term});
      default:
        if (x.shape[1] > 70) return Convolve(x, 1, 2);
        Convolve(x, 1, 1, 64);
        return Add("DepthToSpace", {images_.back().term}, {{"block_size", int64_t{2}}});
    }
  }

  std::string Compare() {
    return g_.Compare({images_.back().term}, {RandomTensor(images_.front().shape)});
  }

 private:
  struct Image {
    Term term;
    Shape shape;
  };

  int64_t Pick(std::initializer_list<int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  Attrs Moving(int64_t stride) {
    return {{"padding", std::string(Pick({0, 1, 1}) == 0 ? "VALID" : "SAME")},
            {"strides", Ints{1, stride, stride, 1}}};
  }

  Attrs Pooling() {
    Attrs attrs = Moving(2);
    const int64_t side = Pick({2, 3});
    attrs.Set("ksize", Ints{1, side, side, 1});
    return attrs;
  }

  // The earliest with its size.
  Image Alike(const Image& x) const {
    return *std::ranges::find_if(
        images_, [&](const Image& each) { return each.shape.Slice(0, 3) == x.shape.Slice(0, 3); });
  }

  void Convolve(const Image& x, int64_t side, int64_t stride, int64_t outputs = 0) {
    const double size = 2 / std::sqrt(side * side * x.shape[3]);
    const Shape filter = {side, side, x.shape[3], outputs == 0 ? Pick({16, 24, 32}) : outputs};
    Add("Conv2D", {x.term, RandomTensor(filter, DType::kFloat, -size, size)}, Moving(stride));
  }

  void Add(const std::string& op, const std::vector<Argument>& inputs, const Attrs& attrs = {}) {
    const Term term = Apply(op, inputs, attrs);
    const Tensor shape =
        g_.Fetch(Apply("Shape", {term}), {Tensor(DType::kFloat, images_[0].shape)});
    images_.push_back({term, Shape(shape.ToIntegers())});
  }

  std::mt19937 random_;
  TestGraph g_;
  std::vector<Image> images_;
};

TEST(ImageNetworks, GiveTheSameWithChainsJoinsAndRaisedStrides) {
  int chains = 0;
  int joins = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    ImageNetwork network(seed);
    for (int layer = 0; layer < 5; ++layer) network.Grow();
    const ScopedThreadLimit limit(static_cast<int>(seed % 2));
    const std::string steps = network.Compare();
    chains += steps.find("_ConvChain") == std::string::npos ? 0 : 1;
    joins += steps.find("_Join") == std::string::npos ? 0 : 1;
  }
  EXPECT_GT(chains, 15);
  EXPECT_GT(joins, 0);
}

}  // namespace
}  // namespace ab
