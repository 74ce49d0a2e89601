// LRN: y = x * (bias + alpha * sum of the squares within `radius` channels) ^ -beta.
#include <algorithm>

#include "base/threads.h"
#include "compute/map/map.h"
#include "framework/op.h"

namespace ab {
namespace {

class ResponseNormalizer {
 public:
  explicit ResponseNormalizer(const Site& site)
      : channels_(site.shape(0).back()),
        radius_(std::min(site.attrs().GetInt("depth_radius"), channels_ - 1)),
        bias_(site.attrs().GetFloat("bias")),
        alpha_(site.attrs().GetFloat("alpha")),
        exponent_(-site.attrs().GetFloat("beta")) {}

  void Forward(Call& call) const {
    ForEachPixel(call, [&](int64_t at) {
      const float* x = call.input(0).data<float>() + at;
      float* y = call.output(0).data<float>() + at;
      FindBases(x, y);
      Raise(y);
      for (int64_t c = 0; c < channels_; ++c) y[c] *= x[c];
    });
  }

  void Backward(Call& call) const {
    ForEachPixel(call, [&](int64_t at) {
      const float* dy = call.input(0).data<float>() + at;
      const float* x = call.input(1).data<float>() + at;
      const float* y = call.input(2).data<float>() + at;
      float* dx = call.output(0).data<float>() + at;
      const Scratch<float> bases(channels_);
      const Scratch<float> terms(channels_);
      FindBases(x, bases.data());
      for (int64_t c = 0; c < channels_; ++c) terms[c] = dy[c] * y[c] / bases[c];
      SumNeighbours([&](int64_t c) { return terms[c]; }, dx);
      Raise(bases.data());
      for (int64_t c = 0; c < channels_; ++c)
        dx[c] = dy[c] * bases[c] + 2 * alpha_ * exponent_ * x[c] * dx[c];
    });
  }

 private:
  // Calls visit with the offset of each.
  void ForEachPixel(Call& call, FunctionRef<void(int64_t)> visit) const {
    const double cycles = static_cast<double>(channels_) * (radius_ + pow_.cycles);
    ParallelFor(call.output(0).size() / channels_, cycles, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) visit(i * channels_);
    });
  }

  // Not a running sum, in which a large term would wipe out the small ones that follow it.
  template <class F>
  void SumNeighbours(const F& term, float* __restrict sums) const {
    std::fill_n(sums, channels_, 0.0F);
    for (int64_t shift = -radius_; shift <= radius_; ++shift) {
      const int64_t end = std::min(channels_, channels_ - shift);
      for (int64_t c = std::max<int64_t>(0, -shift); c < end; ++c) sums[c] += term(c + shift);
    }
  }

  void FindBases(const float* x, float* bases) const {
    SumNeighbours([x](int64_t c) { return x[c] * x[c]; }, bases);
    for (int64_t c = 0; c < channels_; ++c) bases[c] = bias_ + alpha_ * bases[c];
  }

  void Raise(float* bases) const {
    pow_.run({.in = {bases, &exponent_}, .out = bases, .count = channels_, .repeated = 0b10});
  }

  int64_t channels_;
  int64_t radius_;
  float bias_;
  float alpha_;
  float exponent_;
  compute::Loop pow_ = compute::LoopOf(compute::Map::kPow);
};

template <void (ResponseNormalizer::*kRun)(Call&) const>
Op DefineResponseNormalization(const std::string& start) {
  return Define(start +
                " -> (output: T) where depth_radius: int = 5; bias: float = 1; alpha: float = 1; "
                "beta: float = 0.5; T: {half, bfloat16, float} = float")
      .Shape([](Inference& c) {
        const int64_t radius = c.attrs().GetInt("depth_radius");
        Require(radius >= 0, "'depth_radius' is {}, but may not be negative", radius);
        const Shape shape = c.shape(0, 4);
        for (int i = 1; i < c.num_inputs(); ++i) {
          Require(Compatible(c.shape(i, 4), shape), "'{}' is {}, but '{}' is {}", c.input_name(i),
                  c.shape(i, 4), c.input_name(0), shape);
        }
        c.SetShape(0, shape);
      })
      .ComputesInFloat()
      .Prepare([](const Site& site) -> Kernel {
        return [normalizer = ResponseNormalizer(site)](Call& call) { (normalizer.*kRun)(call); };
      });
}

const Op kLRN = DefineResponseNormalization<&ResponseNormalizer::Forward>("LRN(input: T)")
                    .Gradient([](const Backward& b) -> Symbols {
                      return {b.Kin("LRNGrad", {b.dy(), b.x(), b.y()})};
                    });
const Op kLRNGrad = DefineResponseNormalization<&ResponseNormalizer::Backward>(
    "LRNGrad(input_grads: T, input_image: T, output_image: T)");

}  // namespace
}  // namespace ab
