#include <random>

#include "anabranch/cpp/checkpoint.h"
#include "api/helpers.h"

namespace anabranch {
namespace {

Tensor AnyTensor(TF_DataType dtype, std::mt19937& random) {
  Shape shape(random() % 4);
  for (int64_t& size : shape) size = static_cast<int64_t>(random() % 6);
  Tensor tensor = Tensor::Zeros(dtype, shape);
  if (dtype != TF_STRING) {
    for (std::byte& byte : tensor.bytes())
      byte = static_cast<std::byte>(random() % (dtype == TF_BOOL ? 2 : 256));
    return tensor;
  }
  std::vector<std::string> texts(tensor.size());
  for (std::string& text : texts) text.assign(random() % 300, static_cast<char>(random()));
  return Tensor::Of(shape, texts);
}

TEST(Property, WhatIsSavedIsWhatIsRestored) {
  constexpr TF_DataType kTypes[] = {TF_FLOAT,      TF_DOUBLE, TF_HALF,  TF_BFLOAT16,
                                    TF_INT8,       TF_UINT16, TF_INT64, TF_BOOL,
                                    TF_COMPLEX128, TF_STRING, TF_QINT8};
  const Folder folder;
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    NamedTensors tensors;
    for (size_t count = 1 + random() % 40; count > 0; --count)
      tensors.emplace(std::string(1 + random() % 30, "a/\xff"[random() % 3]),
                      AnyTensor(kTypes[random() % std::size(kTypes)], random));
    WriteCheckpoint(folder / "state", tensors);
    EXPECT_TRUE(ReadCheckpoint(folder / "state") == tensors) << seed;
  }
}

TEST(Property, AParallelDeviceEqualsItsComponentsOneByOne) {
  for (int seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const Context context({.cpus = 1 + seed % 4, .is_async = seed % 3 == 0});
    const ParallelDevice device(context);
    const auto program = [&](const Handles& inputs) {
      constexpr const char* kOps[] = {"AddV2", "Sub", "Mul", "Maximum", "BitwiseXor"};
      std::mt19937 choices(seed);
      Handles values = inputs;
      for (int step = 0; step < 8; ++step)
        values.push_back(Apply(context, kOps[choices() % 5],
                               {values.back(), values[choices() % values.size()]}));
      return Handles{values.back()};
    };
    Handles components;
    for (int i = 0; i < device.size(); ++i) components.emplace_back(AnyTensor(TF_INT32, random));
    const Handles packed = {device.Pack(components)};
    for (const Handles& results : {program(packed), Trace(context, {TF_INT32}, program)(packed)}) {
      for (int i = 0; i < device.size(); ++i)
        EXPECT_TRUE(results[0].Components()[i].Resolve() == program({components[i]})[0].Resolve())
            << seed;
    }
  }
}

// tests/data/released holds what each format's first release wrote. Never write those files again.
TEST(Released, TrainingStateOfFormat1OpensWhole) {
  const Folder folder;
  const std::string prefix = folder.CopyOf("tests/data/released/fit-1") + "/state";
  const Model model(kDigits + "model");
  const Context context;
  const ParallelDevice device(context);
  const NamedTensors inputs = {{"pixels", ReadNpy(kDigits + "pixels.npy")}};
  const Tensor labels = ReadNpy(kDigits + "labels.npy");
  const Trainer trainer(model, context, device, inputs, labels, {.only = {"*bias*"}});
  const FitProgress resumed =
      Fit(trainer, inputs, labels, {.epochs = 2, .checkpoint = prefix, .resume = true});
  EXPECT_EQ(resumed.step, 24);
  ASSERT_EQ(resumed.history.size(), 2);
  EXPECT_NEAR(resumed.history[1].loss, 0.05363499, 1e-7);
  const NamedTensors stored = ReadCheckpoint(prefix);
  for (const auto& [name, value] : trainer.State()) EXPECT_TRUE(value == stored.at(name)) << name;
  EXPECT_EQ(stored.at("optimizer/0").values<double>()[0], 24);
}

TEST(Released, TrainingStateOfFormat2OpensWithItsBestEpoch) {
  const Folder folder;
  const std::string prefix = folder.CopyOf("tests/data/released/fit-2") + "/state";
  const Context context;
  const NamedTensors inputs = {{"pixels", ReadNpy(kDigits + "pixels.npy")}};
  const Tensor labels = ReadNpy(kDigits + "labels.npy");
  const Model head =
      WithNewHead(Model(kDigits + "model"), {.part = AB_HEAD_ONLY, .features = 64, .units = 10});
  const NamedTensors features = {{"features", inputs.at("pixels")}};
  const Trainer trainer(head, context, ParallelDevice(context), features, labels, {});
  FitOptions options{.epochs = 3,
                     .validation_split = 0.25,
                     .checkpoint = prefix,
                     .resume = true,
                     .keeps_best = true,
                     .fingerprint = 8};
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "other rows",
                    [&] { Fit(trainer, features, labels, options); }));
  options.fingerprint = 7;
  const FitProgress resumed = Fit(trainer, features, labels, options);
  EXPECT_EQ(resumed.history.size(), 3);
  EXPECT_EQ(resumed.best_epoch, 3);
  const NamedTensors stored = ReadCheckpoint(prefix);
  for (const auto& [name, value] : trainer.State())
    EXPECT_TRUE(value == stored.at(name.starts_with("model/") ? "best/" + name : name)) << name;
}

}  // namespace
}  // namespace anabranch
