#include <random>

#include "api/models.h"

namespace anabranch {
namespace {

class Quantizing : public testing::Test {
 protected:
  Tensor Random(const Shape& shape, float mean = 0) {
    const Tensor tensor = Filled(shape, 0);
    for (float& x : tensor.values<float>()) x = std::normal_distribution<float>(mean)(random_);
    return tensor;
  }

  static std::string Weights(const std::string& name, const Tensor& value) {
    std::string values;
    for (const float x : value.values<float>()) values += "float_val: " + std::to_string(x) + " ";
    return ConstNode(name, "DT_FLOAT", value.shape(), values);
  }

  static std::string Attr(const std::string& name, const std::string& value) {
    return "attr { key: '" + name + "' value { " + value + " } } ";
  }

  Model Frozen(const std::string& nodes) const {
    return Model(folder_.Write("frozen.pbtxt", nodes));
  }

  static double Distance(const Tensor& got, const Tensor& want) {
    double wrong = 0;
    double all = 0;
    for (int64_t i = 0; i < want.size(); ++i) {
      wrong += std::pow(got.values<float>()[i] - want.values<float>()[i], 2);
      all += std::pow(want.values<float>()[i], 2);
    }
    return std::sqrt(wrong / all);
  }

  // Checks the reported error against that of the written model, with and without our fusions.
  AB_QuantizeOutcome Check(const Model& model, const Tensor& x, double max_error) {
    const std::string path = folder_ / ("out" + std::to_string(++written_));
    const AB_QuantizeOutcome outcome = Quantize(model.signature(), {{{"x", x}}}, max_error, path);
    const Tensor y = RunY(Model(path), x);
    EXPECT_NEAR(Distance(y, RunY(model, x)), outcome.error, 1e-6);
    EXPECT_LE(outcome.error, max_error);
    EXPECT_GT(outcome.error, 1e-4);
    EXPECT_LT(Distance(y, RunY(Model(path, {.disabled_passes = {"fuse", "fold"}}), x)), 1e-3);
    return outcome;
  }

  // Whether the last plan has a step of its own for it, and so does not multiply in bytes.
  static bool KeepsRoundingApart(const std::string& path, const Tensor& x,
                                 const std::string& precision = "") {
    const std::string plans = Model(path, {.precision = precision}).signature().Explain({{"x", x}});
    return plans.find("_RoundToRange") != std::string::npos;
  }

  const Folder folder_;
  std::mt19937 random_;
  int written_ = 0;
};

TEST_F(Quantizing, StoresAVariableAsBytesAndMultipliesInThem) {
  const Model model(WriteLinearModel(folder_, Random({512, 200})));
  const Tensor x = Random({16, 512});
  EXPECT_EQ(Check(model, x, 0.02).quantized_layers, 1);
  EXPECT_LT(std::filesystem::file_size(folder_ / "out1/saved_model.pb"), 512 * 200 * 11 / 10);
  const Signature quantized = Model(folder_ / "out1").signature();
  EXPECT_EQ(quantized.inputs()[0].tensor, "x:0");
  EXPECT_EQ(quantized.outputs()[0].tensor, "y:0");
  EXPECT_EQ(KeepsRoundingApart(folder_ / "out1", x), !HasFastInt8());
  EXPECT_TRUE(KeepsRoundingApart(folder_ / "out1", x, "f32"));
  EXPECT_TRUE(Near(SliceRows(quantized.Run({{"x", x}}).at("y"), 3, 4),
                   quantized.Run({{"x", SliceRows(x, 3, 4)}}).at("y"), 1e-4F));
}

TEST_F(Quantizing, KnowsEachFormOfProduct) {
  const auto einsum = [](const std::string& equation) {
    return Node("y", "Einsum", {"x", "w"},
                Attr("N", "i: 2") + Attr("equation", "s: '" + equation + "'"));
  };
  const std::vector<std::tuple<std::string, Shape, Shape>> forms = {
      {Node("y", "MatMul", {"x", "w"}, Attr("transpose_b", "b: true")), {8, 64}, {80, 64}},
      {Node("y", "BatchMatMulV2", {"x", "w"}), {2, 8, 64}, {64, 80}},
      {einsum("abc,cde->abde"), {2, 8, 64}, {64, 5, 16}},
      {einsum("...cd,ecd->...e"), {2, 8, 4, 16}, {80, 4, 16}},
      {Node("y", "Conv2D", {"x", "w"},
            Attr("strides", "list { i: [1, 2, 2, 1] }") + Attr("padding", "s: 'SAME'")),
       {2, 9, 9, 32},
       {3, 3, 32, 40}},
  };
  for (const auto& [node, input, weights] : forms) {
    const Model model = Frozen(Node("x", "Placeholder") + Weights("w", Random(weights)) + node);
    EXPECT_EQ(Check(model, Random(input, 1), 0.02).quantized_layers, 1) << node;
  }
}

TEST_F(Quantizing, GivesEachRowItsOwnRangeHoweverFarFromTheCalibration) {
  const auto convolution = [](const std::string& input) {
    return Node("y", "Conv2D", {input, "w"},
                Attr("strides", "list { i: [1, 1, 1, 1] }") + Attr("padding", "s: 'VALID'"));
  };
  const std::string padded =
      ConstNode("sides", "DT_INT32", {4, 2}, "int_val: [0, 0, 1, 1, 1, 1, 0, 0]") +
      Node("p", "Pad", {"x", "sides"}) + convolution("p");
  for (const auto& [nodes, taps] : {std::pair(convolution("x"), 1), {padded, 1}, {padded, 3}}) {
    const Model model =
        Frozen(Node("x", "Placeholder") + Weights("w", Random({taps, taps, 192, 32})) + nodes);
    const Tensor x = Random({2, 3, 3, 192});
    Check(model, x, 0.02);
    const std::string path = folder_ / ("out" + std::to_string(written_));
    for (float& value : x.values<float>().first(x.size() / 2)) value *= 1000;
    const Tensor got = RunY(Model(path), x);
    for (const int row : {0, 1})
      EXPECT_LT(Distance(SliceRows(got, row, row + 1), SliceRows(RunY(model, x), row, row + 1)),
                0.2);
    EXPECT_LT(Distance(got, RunY(Model(path, {.disabled_passes = {"fuse"}}), x)), 1e-5);
    EXPECT_LT(Distance(got, RunY(Model(path, {.precision = "f32"}), x)), 1e-5);
    if (taps == 1) {
      EXPECT_EQ(KeepsRoundingApart(path, x), !HasFastInt8());
    }
  }
}

TEST_F(Quantizing, KeepsTheModelsAssertions) {
  const Model model =
      Frozen(Node("x", "Placeholder") + Weights("w", Random({64, 64})) +
             ConstNode("axes", "DT_INT32", {2}, "int_val: [0, 1]") +
             Node("finite", "IsFinite", {"x"}) + BareNode("all", "All", {"finite", "axes"}, "") +
             BareNode("check", "Assert", {"all", "axes"}, Attr("T", "list { type: DT_INT32 }")) +
             Node("y", "MatMul", {"x", "w", "^check"}));
  Check(model, Random({4, 64}), 1);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "assertion", [&] {
    RunY(Model(folder_ / "out1"), Filled({1, 64}, NAN));
  }));
}

TEST_F(Quantizing, StoresATableAsBytes) {
  const Model model =
      Frozen(BareNode("x", "Placeholder", {}, TypeAttr("dtype", "DT_INT32")) +
             Weights("w", Random({100, 64})) + ConstNode("axis", "DT_INT32", {}, "int_val: 0") +
             BareNode("y", "GatherV2", {"w", "x", "axis"},
                      TypeAttr("Tparams", "DT_FLOAT") + TypeAttr("Tindices", "DT_INT32") +
                          TypeAttr("Taxis", "DT_INT32")));
  EXPECT_EQ(Check(model, Tensor::Of({2, 2}, std::vector{0, 99, 7, 7}), 0.01).quantized_layers, 1);
}

TEST_F(Quantizing, BalancesChannelsAndKeepsTheMostSensitiveLayerInFloat) {
  // One huge feature, which the first layer ignores, leaves the others few steps.
  const Tensor x = Random({64, 64});
  const Tensor first = Random({64, 64});
  const auto set_feature = [&](float value) {
    for (int64_t i = 0; i < 64; ++i) x.values<float>()[64 * i] = value;
  };
  std::fill_n(first.values<float>().begin(), 64, 0);
  const Model model =
      Frozen(Node("x", "Placeholder") + Weights("v", first) + Weights("w", Random({64, 64})) +
             Node("h", "MatMul", {"x", "v"}) + Node("y", "MatMul", {"h", "w"}));
  set_feature(200);
  EXPECT_EQ(Check(model, x, 0.03).quantized_layers, 2);
  set_feature(20'000);
  const AB_QuantizeOutcome loose = Check(model, x, 1);
  EXPECT_EQ(loose.quantized_layers, 2);
  EXPECT_GT(loose.error, 0.1);
  const AB_QuantizeOutcome tight = Check(model, x, 0.03);
  EXPECT_EQ(tight.layers, 2);
  EXPECT_EQ(tight.quantized_layers, 1);
}

TEST_F(Quantizing, SaysWhyItCannot) {
  const Signature linear = Model(WriteLinearModel(folder_, Random({64, 64}))).signature();
  const std::string out = folder_ / "out";
  const NamedTensors batch = {{"x", Random({4, 64})}};
  EXPECT_TRUE(
      Fails(TF_FAILED_PRECONDITION, "Allow more", [&] { Quantize(linear, {batch}, 1e-7, out); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "at least one", [&] { Quantize(linear, {}, 1, out); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "positive", [&] { Quantize(linear, {batch}, NAN, out); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "not finite", [&] {
    Quantize(linear, {{{"x", Filled({1, 64}, NAN)}}}, 1, out);
  }));
  const Model thin = Frozen(Node("x", "Placeholder") + Weights("w", Random({64, 8})) +
                            Node("y", "MatMul", {"x", "w"}));
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "32 channels",
                    [&] { Quantize(thin.signature(), {batch}, 1, out); }));
  const Model stateful =
      Frozen(Node("x", "Placeholder") +
             Node("v", "VarHandleOp", {}, Attr("shape", "shape { unknown_rank: true }")) +
             Node("set", "AssignVariableOp", {"v", "x"}) + Node("y", "Identity", {"x", "^set"}));
  EXPECT_TRUE(
      Fails(TF_UNIMPLEMENTED, "'set'", [&] { Quantize(stateful.signature(), {batch}, 1, out); }));
  EXPECT_FALSE(std::filesystem::exists(out));
  Quantize(linear, {batch}, 1, out);
  EXPECT_TRUE(
      Fails(TF_ALREADY_EXISTS, "another folder", [&] { Quantize(linear, {batch}, 1, out); }));
}

TEST_F(Quantizing, IsAlreadyDoneForAModelThatRoundsItsWeightsAndActivations) {
  const std::string narrow = Attr("narrow_range", "b: true");
  const std::string ranges = ConstNode("low", "DT_FLOAT", {}, "float_val: -1.3") +
                             ConstNode("high", "DT_FLOAT", {}, "float_val: 4");
  for (const std::string& roundings :
       {BareNode("a", "FakeQuantWithMinMaxVars", {"x", "low", "high"}, "") +
            BareNode("b", "FakeQuantWithMinMaxArgs", {"w"},
                     Attr("min", "f: -2") + Attr("max", "f: 2") + narrow),
        Node("a", "QuantizeAndDequantizeV4", {"x", "low", "high"}, Attr("range_given", "b: true")) +
            Node("b", "QuantizeAndDequantizeV2", {"w", "low", "high"},
                 Attr("axis", "i: 1") + narrow)}) {
    const std::string path =
        folder_.Write("rounds.pbtxt", Node("x", "Placeholder") + Weights("w", Random({64, 64})) +
                                          ranges + roundings + Node("y", "MatMul", {"a", "b"}));
    const Tensor x = Random({8, 64});
    EXPECT_EQ(Model(path).signature().Explain({{"x", x}}).find("_ToBytes") != std::string::npos,
              HasFastInt8());
    EXPECT_LT(Distance(RunY(Model(path), x), RunY(Model(path, {.disabled_passes = {"fuse"}}), x)),
              1e-6);
  }
}

}  // namespace
}  // namespace anabranch
