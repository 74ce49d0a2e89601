#include "ops/literals.h"

namespace ab {
namespace {

Tensor Dequantized(const std::string& mode) {
  return RunOp("Dequantize",
               {Vec<int8_t>({-128, 0, 127}).Bitcast(DType::kQInt8, {3}), Tensor::Scalar(-100.5F),
                Tensor::Scalar(409.5F)},
               {{"mode", mode}});
}

TEST(Dequantize, PlacesTheLevelsByTheMode) {
  EXPECT_TRUE(Close(Dequantized("MIN_COMBINED"), Vec({-100.5, 155.5, 409.5})));
  EXPECT_TRUE(Close(Dequantized("MIN_FIRST"), Vec({-100, 156, 410})));
  EXPECT_TRUE(Close(Dequantized("SCALED"), Vec({-409.5 * 128 / 127, 0, 409.5})));
}

TEST(Dequantize, TakesARangeForEachSlice) {
  const Tensor levels = Iota({2, 2, 2}, DType::kUInt8).Bitcast(DType::kQUInt8, {2, 2, 2});
  const Attrs attrs = {{"axis", int64_t{1}}};
  EXPECT_TRUE(Close(RunOp("Dequantize", {levels, Vec({0, 0}), Vec({255, 2550})}, attrs),
                    Tensor::Of<float>({2, 2, 2}, {0, 1, 20, 30, 4, 5, 60, 70})));
  EXPECT_TRUE(Refuses("Dequantize", {levels, Vec({0}), Vec({1})}, "must be [2]", attrs));
}

TEST(FakeQuant, MovesTheRangeOntoZeroAndRoundsTiesUp) {
  const Tensor x = Vec({-kInf, -0.6, -0.5, 0.4, 1.5, 9});
  const Tensor want = Vec({-1, -1, 0, 0, 2, 2});
  EXPECT_TRUE(Equal(RunOp("FakeQuantWithMinMaxArgs", {x},
                          {{"min", -0.75F}, {"max", 2.25F}, {"num_bits", int64_t{2}}}),
                    want));
  EXPECT_TRUE(
      Equal(RunOp("FakeQuantWithMinMaxVars", {x, Tensor::Scalar(-0.75F), Tensor::Scalar(2.25F)},
                  {{"num_bits", int64_t{2}}}),
            want));
}

TEST(FakeQuant, GivesZerosForAChannelWithoutARange) {
  EXPECT_TRUE(Equal(RunOp("FakeQuantWithMinMaxVarsPerChannel",
                          {Mat(2, {1.2, 5, 7, kNan}), Vec({0, 0}), Vec({2, 0})},
                          {{"num_bits", int64_t{2}}, {"narrow_range", true}}),
                    Mat(2, {1, 0, 2, 0})));
}

TEST(QuantizeAndDequantize, WidensTheRangeToBeSymmetricAndRoundsByTheMode) {
  const std::vector inputs = {Vec({-9, -2.5, 0.5, 1.5, 2.6, 9}), Tensor::Scalar(-1.0F),
                              Tensor::Scalar(3.0F)};
  Attrs attrs = {{"num_bits", int64_t{3}}, {"range_given", true}};
  EXPECT_TRUE(Equal(RunOp("QuantizeAndDequantizeV2", inputs, attrs), Vec({-4, -2, 0, 2, 3, 3})));
  attrs.Set("round_mode", std::string("HALF_UP"));
  attrs.Set("narrow_range", true);
  EXPECT_TRUE(Equal(RunOp("QuantizeAndDequantizeV4", inputs, attrs), Vec({-3, -2, 1, 2, 3, 3})));
  EXPECT_TRUE(
      Refuses("QuantizeAndDequantizeV4", {inputs[0], inputs[2], inputs[1]}, "at most", attrs));
}

TEST(QuantizeAndDequantize, FindsEachChannelsRange) {
  const Tensor none = Tensor::Scalar(0.0F);
  const Attrs attrs = {{"range_given", false}, {"signed_input", false}, {"axis", int64_t{1}}};
  const Tensor x = Mat(2, {3, 11, 1.2, 30});
  EXPECT_TRUE(Close(RunOp("QuantizeAndDequantizeV3", {x, none, none, Tensor::Scalar(2)}, attrs),
                    Mat(2, {3, 10, 1, 30})));
  EXPECT_TRUE(
      Refuses("QuantizeAndDequantizeV3", {x, none, none, Tensor::Scalar(0)}, "from 1", attrs));
}

TEST(QuantizeAndDequantize, HasItsRangeInAttributesInItsFirstVersion) {
  const Attrs attrs = {{"signed_input", false},
                       {"num_bits", int64_t{2}},
                       {"range_given", true},
                       {"input_max", 3.0F}};
  EXPECT_TRUE(
      Equal(RunOp("QuantizeAndDequantize", {Vec({-1, 0.4, 1.6, 9})}, attrs), Vec({0, 0, 2, 3})));
}

TEST(FakeQuant, ChecksItsAttributes) {
  EXPECT_TRUE(
      Refuses("FakeQuantWithMinMaxArgs", {Vec({1})}, "from 2 to 16", {{"num_bits", int64_t{17}}}));
  EXPECT_TRUE(Refuses("FakeQuantWithMinMaxArgs", {Vec({1})}, "less than 'max'", {{"min", 6.0F}}));
}

}  // namespace
}  // namespace ab
