// Each test of a fusion runs a graph with and without the passes, and says which steps must be
// left.
#pragma once

#include "support/test_graph.h"

namespace ab {

inline const Attrs kKeepDims = {{"keep_dims", true}};

inline Tensor R(const Shape& shape) { return RandomTensor(shape); }
inline Tensor Positive(const Shape& shape) { return RandomTensor(shape, DType::kFloat, 0.5, 2); }
inline Term Of(const std::string& op, Term x) { return Apply(op, {x}); }
inline Term Transpose(Term x, const std::vector<int32_t>& order) {
  return Apply("Transpose", {x, Int32s(order)});
}
inline Term Reshape(Term x, const std::vector<int32_t>& shape) {
  return Apply("Reshape", {x, Int32s(shape)});
}
inline Tensor Pairs(const std::vector<int32_t>& values) {
  return Tensor::Of({std::ssize(values) / 2, 2}, values);
}
inline Term Convolve(Term x, const Argument& filter, const std::string& padding = "SAME",
                     int64_t stride = 1, const std::string& op = "Conv2D") {
  return Apply(op, {x, filter}, {{"padding", padding}, {"strides", Ints{1, stride, stride, 1}}});
}
inline Term Depthwise(Term x, const Argument& filter, const std::string& padding = "SAME") {
  return Convolve(x, filter, padding, 1, "DepthwiseConv2dNative");
}
inline Term BatchNorm(Term x, int64_t channels, const std::string& format = "NHWC") {
  return Apply("FusedBatchNormV3",
               {x, R({channels}), R({channels}), R({channels}), Positive({channels})},
               {{"is_training", false}, {"data_format", format}});
}

class Fusion : public testing::Test {
 protected:
  std::string Steps(Term y, const Shape& input) { return g_.Compare({y}, {R(input)}); }
  Term Dense(Term x) { return Apply("MatMul", {x, R({4, 4})}); }

  TestGraph g_;
  const Term x_ = g_.Input();
};

}  // namespace ab
