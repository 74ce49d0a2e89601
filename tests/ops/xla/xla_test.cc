// Whole programs are in tests/python/test_jax.py.
#include <cmath>

#include "ops/literals.h"

namespace ab {
namespace {

TEST(Xla, SlicesMoveInsideTheirOperand) {
  const Tensor x = Mat(2, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(
      Equal(RunOp("XlaDynamicSlice", {x, Vec<int>({-4, 9}), Vec<int>({1, 2})}), Mat(1, {2, 3})));
  EXPECT_TRUE(Equal(RunOp("XlaDynamicUpdateSlice", {x, Mat(1, {8, 9}), Vec<int>({5, -1})}),
                    Mat(2, {1, 2, 3, 8, 9, 6})));
  EXPECT_TRUE(Equal(x, Mat(2, {1, 2, 3, 4, 5, 6})));
  EXPECT_TRUE(Refuses("XlaDynamicSlice", {x, Vec<int>({0, 0}), Vec<int>({3, 1})}, ""));
  EXPECT_TRUE(Refuses("XlaDynamicUpdateSlice", {x, Mat(1, {1, 2, 3, 4}), Vec<int>({0, 0})}, ""));
}

TEST(Xla, PaddingMaySpreadAndCut) {
  const auto inputs = [](int low, int high, int between) {
    return std::vector{Vec({1, 2, 3}), Tensor::Scalar(9.F), Vec<int>({low}), Vec<int>({high}),
                       Vec<int>({between})};
  };
  EXPECT_TRUE(Equal(RunOp("XlaPad", inputs(-1, 1, 1)), Vec({9, 2, 9, 3, 9})));
  EXPECT_TRUE(Refuses("XlaPad", inputs(-2, -2, 0), "takes more than there is"));
  EXPECT_TRUE(Refuses("XlaPad", inputs(0, 0, -1), "impossible"));
}

TEST(Xla, NoDivisionOfIntegersFails) {
  constexpr int kLeast = std::numeric_limits<int>::min();
  const std::vector inputs = {Vec<int>({7, -7, kLeast}), Vec<int>({0, 2, -1})};
  EXPECT_TRUE(Equal(RunOp("_Quotient", inputs), Vec<int>({-1, -3, kLeast})));
  EXPECT_TRUE(Equal(RunOp("_Remainder", inputs), Vec<int>({7, -1, 0})));
}

TEST(Xla, FloatsSaturateAsIntegers) {
  EXPECT_TRUE(Equal(RunOp("_Saturate", {Vec({kNan, kInf, -300, -1.9})}, {{"DstT", DType::kInt8}}),
                    Vec<int8_t>({0, 127, -128, -1})));
}

TEST(Xla, EverySmallFloatKeepsItsBits) {
  for (const std::string format :
       {"f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E3M4", "f8E4M3", "f8E4M3B11FNUZ", "f8E4M3FN",
        "f8E4M3FNUZ", "f8E5M2", "f8E5M2FNUZ", "f8E8M0FNU"}) {
    const Tensor values = RunOp(
        "_DecodeSmallFloat", {Iota({1 << (format[1] - '0')}, DType::kUInt8)}, {{"format", format}});
    const Tensor bits = RunOp("_EncodeSmallFloat", {values}, {{"format", format}});
    // The least power of two is a denormal float.
    for (int code = format == "f8E8M0FNU" ? 1 : 0; code < values.size(); ++code)
      EXPECT_TRUE(std::isnan(values.data<float>()[code]) || bits.data<uint8_t>()[code] == code)
          << format << " " << code;
  }
}

TEST(Xla, APlainConvolutionAgreesWithTheFastOne) {
  const Tensor image = RandomTensor({2, 7, 6, 4}, DType::kDouble);
  const Tensor filter = RandomTensor({3, 2, 2, 6}, DType::kDouble);
  const Tensor strides = Vec<int64_t>({2, 1});
  const Tensor dilations = Vec<int64_t>({1, 3});
  const Attrs window = {{"strides", Ints{1, 2, 1, 1}},
                        {"dilations", Ints{1, 1, 3, 1}},
                        {"padding", std::string("VALID")}};
  EXPECT_TRUE(Close(RunOp("_PlainConvolution", {image, filter, strides, dilations}),
                    RunOp("Conv2D", {image, filter}, window)));
  EXPECT_TRUE(Refuses("_PlainConvolution",
                      {image, RandomTensor({3, 2, 3, 6}, DType::kDouble), strides, dilations},
                      "groups"));
}

}  // namespace
}  // namespace ab
