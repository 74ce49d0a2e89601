#include "anabranch/cpp/checkpoint.h"
#include "api/helpers.h"

namespace anabranch {
namespace {

const std::string kTfliteData = "tests/data/tflite/";

Model FromBytes(const std::string& path, const AB_ModelOptions* options) {
  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  return Model::Adopt(detail::Call(AB_LoadTfliteBytes, bytes.data(), bytes.size(), options));
}

TEST(TfliteByNumbers, HasSubgraphsThatArePreparedWithoutRunning) {
  const detail::Owned<AB_ModelOptions, AB_DeleteModelOptions> options(AB_NewModelOptions());
  AB_ModelOptionsSetNumberedNames(options.get(), true);
  const Signature delay = FromBytes(kTfliteData + "calls.tflite", options.get()).signature("2");
  const char* input = "0";
  const char* output = delay.outputs().at(0).name.c_str();
  const Tensor ones = Vector({1, 1});
  TF_Tensor* fed = ones.get();
  TF_Tensor* blank = nullptr;
  detail::Call(AB_SignaturePrepare, delay.get(), &input, &fed, 1, &output, &blank, 1);
  EXPECT_EQ(Tensor(blank), Vector({0, 0}));
  EXPECT_EQ(delay.Run({{input, ones}}).at(output), Vector({0, 0}));
  EXPECT_EQ(delay.Run({{input, ones}}).at(output), Vector({2, 2}));
}

const NamedTensors& RecordedRuns() {
  static const NamedTensors runs = [] {
    NamedTensors all = ReadCheckpoint(kTfliteData + "runs");
    all.merge(ReadCheckpoint(kTfliteData + "operator_runs"));
    return all;
  }();
  return runs;
}

class Tflite : public testing::TestWithParam<std::string> {
 protected:
  static void ExpectRecordedRuns(const Model& model) {
    const NamedTensors& runs = RecordedRuns();
    // TFLite rounds the activations of a dynamic-range model, and in layers this thin we do not.
    // An int8 may be one off.
    const float tolerance = GetParam() == "dynamic_range" ? 5e-3
                            : GetParam() == "old_hybrid"  ? 2e-2
                            : GetParam() == "int8"        ? 1
                                                          : 2e-5;
    for (const std::string& run : {GetParam() + "/0/", GetParam() + "/1/"}) {
      const NamedTensors outputs = model.signature().Run({{"x", runs.at(run + "x")}});
      EXPECT_FALSE(outputs.empty());
      for (const auto& [name, got] : outputs) {
        const Tensor& want = runs.at(run + "y/" + name);
        ASSERT_EQ(ToString(got), ToString(want)) << name;
        EXPECT_TRUE(got == want ||
                    Near(detail::CastTo(TF_FLOAT, got), detail::CastTo(TF_FLOAT, want), tolerance))
            << name << ": " << Handle(got).Summary() << " for " << Handle(want).Summary();
      }
    }
  }

  const std::string path_ = kTfliteData + GetParam() + ".tflite";
};

TEST_P(Tflite, GivesWhatTheInterpreterGives) { ExpectRecordedRuns(Model(path_)); }

TEST_P(Tflite, DoesSoAsASavedModelToo) {
  const Folder folder;
  Model(path_).Save(folder / "saved");
  ExpectRecordedRuns(Model(folder / "saved"));
}

TEST_P(Tflite, DoesSoFromBytesToo) { ExpectRecordedRuns(FromBytes(path_, nullptr)); }

TEST_P(Tflite, IsRefusedIfCutShort) {
  const Folder folder;
  std::filesystem::copy(path_, folder / "cut.tflite");
  std::filesystem::resize_file(folder / "cut.tflite", std::filesystem::file_size(path_) / 2);
  EXPECT_TRUE(Fails(TF_DATA_LOSS, "cut.tflite' is damaged", [&] { Model(folder / "cut.tflite"); }));
}

INSTANTIATE_TEST_SUITE_P(All, Tflite,
                         testing::Values("arithmetic", "arrays", "layers", "float16",
                                         "dynamic_range", "int8", "stateful", "keras_recurrent",
                                         "lstm_step", "lstm", "lstm_both_ways", "rnn",
                                         "rnn_both_ways", "old_hybrid", "dilated", "sparse", "svdf",
                                         "lstm_basic", "lstm_diagonal", "auxiliary_inputs",
                                         "lookups", "skip_grams", "detection", "stablehlo",
                                         "more_stablehlo", "mediapipe_layers",
                                         "mediapipe_transforms", "any_shapes", "half_table"),
                         [](const auto& each) { return each.param; });

// They differ from float32's results in their last bits, or by the rounding of their inputs.
TEST(TfliteInIntegers, IsAsNearToTheInterpreterAsItsRoundingAllows) {
  const NamedTensors runs = ReadCheckpoint(kTfliteData + "runs");
  for (const std::string name : {"wide_dynamic", "wide_int8"}) {
    const auto run = [&](const std::string& precision) {
      const Signature signature =
          Model(kTfliteData + name + ".tflite", {.precision = precision}).signature();
      return *signature.Run({{"x", runs.at(name + "/0/x")}}).begin();
    };
    const auto [output, got] = run("");
    EXPECT_TRUE(Near(got, runs.at(name + "/0/y/" + output), 0.03F)) << name;
    EXPECT_TRUE(Near(got, run("f32").second, 0.03F)) << name;
  }
  const Signature whole = Model(kTfliteData + "wide_int8.tflite").signature();
  const std::string plan = whole.Explain({{"x", runs.at("wide_int8/0/x")}});
  EXPECT_NE(plan.find("uint8[1,4,4,33]"), std::string::npos) << plan;
}

// LiteRT rounds the input to bytes, which moves these values of about 1 by up to 0.03.
TEST(TfliteInFourBits, HasScalesForChannelsOrBlocks) {
  for (const std::string name : {"four_bit_channels", "four_bit_blocks"}) {
    const NamedTensors y = Model(kTfliteData + name + ".tflite")
                               .signature()
                               .Run({{"x", ReadNpy(kTfliteData + "four_bit_x.npy")}});
    EXPECT_TRUE(Near(y.at("y"), ReadNpy(kTfliteData + name + ".npy"), 0.05F)) << name;
  }
}

TEST(TfliteState, IsKeptOnlyOnRequestAndUntilAReset) {
  const NamedTensors& runs = RecordedRuns();
  for (const std::string name : {"lstm_step", "lstm", "lstm_both_ways", "rnn", "rnn_both_ways",
                                 "svdf", "lstm_basic", "lstm_diagonal"}) {
    const auto gives = [&](const Model& model, const std::string& run) {
      const Tensor y = model.signature().Run({{"x", runs.at(name + "/1/x")}}).at("y0");
      return Near(y, runs.at(name + "/" + run + "/y/y0"), 2e-5F) << " in " << name;
    };
    const Model forgetful(kTfliteData + name + ".tflite");
    const Model kept(kTfliteData + name + ".tflite", {.keeps_state = true});
    EXPECT_TRUE(forgetful.has_recurrent_state());
    for (int stream = 0; stream < 2; ++stream) {
      EXPECT_TRUE(gives(forgetful, "1"));
      EXPECT_TRUE(gives(kept, "1"));
      EXPECT_TRUE(gives(kept, "again"));
      kept.ResetState();
    }
  }
  const Model digits(kDigits + "model");
  EXPECT_FALSE(digits.has_recurrent_state());
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "TFLite", [&] { digits.ResetState(); }));
}

TEST(TfliteState, HasEachVariableOnce) {
  EXPECT_EQ(Model(kTfliteData + "lstm.tflite", {.keeps_state = true}).variables().size(), 2);
  EXPECT_EQ(Model(kTfliteData + "stateful.tflite").variables().size(), 1);
}

TEST(TfliteInputs, TakeOtherSizesOfTheirRank) {
  const Signature signature = Model(kTfliteData + "one_size.tflite").signature();
  EXPECT_EQ(ToString(signature.inputs()[0]), "float[1,4,4,2]");
  for (const std::string run : {"one_size/0/", "one_size/1/"}) {
    EXPECT_TRUE(Near(signature.Run({{"x", RecordedRuns().at(run + "x")}}).at("y0"),
                     RecordedRuns().at(run + "y/y0"), 2e-5F));
  }
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "must be float[1,4,4,2]", [&] {
    signature.Run({{"x", Tensor::Zeros(TF_FLOAT, {4, 4, 2})}});
  }));
  EXPECT_FALSE(Model(kTfliteData + "any_shapes.tflite").signature().inputs()[0].shape);
}

TEST(TfliteSkipGrams, AreRefusedBeforeTheyFillTheMemory) {
  std::string text;
  for (int i = 0; i < 300'000; ++i) text += "word ";
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "Give a shorter text", [&] {
    Model(kTfliteData + "skip_grams.tflite")
        .signature()
        .Run({{"x", Tensor::Of<std::string>({1}, {text})}});
  }));
}

TEST(TflitePorts, HaveTheirScaleAndZeroPoint) {
  const Model model(kTfliteData + "int8.tflite");
  EXPECT_EQ(model.path(), std::filesystem::absolute(kTfliteData + "int8.tflite"));
  // A softmax has these in every file.
  const AB_Quantization output = model.signature().outputs()[0].quantization.value();
  EXPECT_EQ(output.scale, 1.0 / 256);
  EXPECT_EQ(output.zero_point, 0);
  const Folder folder;
  model.Save(folder / "saved");
  const AB_Quantization saved =
      Model(folder / "saved").signature().inputs()[0].quantization.value();
  EXPECT_EQ(saved.scale, model.signature().inputs()[0].quantization->scale);
  EXPECT_EQ(saved.zero_point, model.signature().inputs()[0].quantization->zero_point);
  EXPECT_FALSE(Model(kTfliteData + "float16.tflite").signature().inputs()[0].quantization);
}

// TensorFlow's own kernel on the CPU ignores a depthwise convolution's dilations.
TEST(TfliteAsSavedModel, HasNoDilatedDepthwiseConvolution) {
  const Folder folder;
  Model(kTfliteData + "dilated.tflite").Save(folder / "saved");
  std::ifstream file(folder / "saved/saved_model.pb");
  EXPECT_NE(std::string(std::istreambuf_iterator(file), {}).find("SpaceToBatchND"),
            std::string::npos);
}

}  // namespace
}  // namespace anabranch
