#include <sys/resource.h>

#include <csignal>
#include <random>
#include <thread>

#include "stress/helpers.h"

namespace anabranch {
namespace {

std::string Damaged(std::string bytes, std::mt19937& random) {
  if (random() % 4 == 0) return bytes.substr(0, random() % bytes.size());
  for (size_t flips = 1 + random() % 3; flips > 0; --flips)
    bytes[random() % bytes.size()] ^= static_cast<char>(1 + random() % 255);
  return bytes;
}

void RunOnZeros(const Model& model) {
  NamedTensors inputs;
  const Signature signature = model.signature();
  for (const TensorSpec& input : signature.inputs()) {
    Shape shape = input.shape.value_or(Shape());
    std::ranges::replace(shape, -1, 1);
    inputs.emplace(input.name, Tensor::Zeros(input.dtype, shape));
  }
  signature.Run(inputs);
}

TEST(Damage, NeverCrashesHangsOrPassesForAGoodCheckpoint) {
  const Folder folder;
  const std::string model = folder.CopyOf(kDigits + "model");
  const std::string prefix = model + "/variables/variables";
  const NamedTensors whole = ReadCheckpoint(prefix);
  std::vector<std::string> files = {model + "/saved_model.pb", prefix + ".index",
                                    prefix + ".data-00000-of-00001"};
  for (const std::string name :
       {"int8", "stateful", "keras_recurrent", "sparse", "detection", "more_stablehlo"})
    files.push_back(
        folder.Write(name + ".tflite", BytesOf("tests/data/tflite/" + name + ".tflite")));

  for (int trial = 0; trial < Amount(300, 5000); ++trial) {
    std::mt19937 random(trial);
    const std::string& file = files[trial % files.size()];
    const std::string original = BytesOf(file);
    std::ofstream(file, std::ios::binary) << Damaged(original, random);
    EXPECT_TRUE(HoldsInAChild([&] {
      const rlimit cap{rlim_t{2} << 30, rlim_t{2} << 30};
      if (!kIsSanitized) setrlimit(RLIMIT_AS, &cap);
      AB_SetMemoryLimit(kIsSanitized ? cap.rlim_max / 8 : 0);
      try {
        // Damage to padding changes nothing.
        if (file.starts_with(prefix) && ReadCheckpoint(prefix) != whole) return false;
        RunOnZeros(Model(file.ends_with(".tflite") ? file : model,
                         {.threads = 1, .is_restricted = true, .timeout_seconds = 1}));
      } catch (const Error& error) {
        return error.what()[0] != '\0';
      }
      return true;
    })) << "trial "
        << trial << " on " << file;
    std::ofstream(file, std::ios::binary) << original;
  }
}

NamedTensors Generation(int number) {
  const Tensor value = Tensor::Zeros(TF_INT32, {100'000});
  std::ranges::fill(value.values<int>(), number);
  return {{"a", value}, {"b", value}};
}

TEST(Saving, AKillNeverLosesTheLastGoodCheckpointAndLeavesNothingForGood) {
  const Folder folder;
  const std::string prefix = folder / "state";
  WriteCheckpoint(prefix, Generation(0));
  std::mt19937 random(0);
  int saved = 0;
  for (int trial = 0; trial < Amount(20, 200); ++trial) {
    int reports[2];
    ASSERT_EQ(pipe(reports), 0);
    const pid_t child = fork();
    for (int next = saved + 1; child == 0; ++next) {
      if (write(reports[1], "", 1) != 1) _exit(1);
      WriteCheckpoint(prefix, Generation(next));
    }
    close(reports[1]);
    char byte = 0;
    ASSERT_EQ(read(reports[0], &byte, 1), 1);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    while (read(reports[0], &byte, 1) == 1) ++saved;
    close(reports[0]);

    const NamedTensors found = ReadCheckpoint(prefix);
    if (found != Generation(saved)) ++saved;
    ASSERT_TRUE(found == Generation(saved)) << "trial " << trial;
  }
  EXPECT_GT(saved, 0);

  folder.Write("state.staged.tmp-3039-0-5f3a", "as the first release left it");
  WriteCheckpoint(prefix, Generation(0));
  for (const auto& file : std::filesystem::directory_iterator(folder / ""))
    EXPECT_EQ(file.path().string().find(".tmp-"), std::string::npos) << file;
}

TEST(Saving, AFullDiskIsAnErrorAndKeepsTheOldCheckpoint) {
  const Folder folder;
  WriteCheckpoint(folder / "state", Generation(1));
  EXPECT_TRUE(HoldsInAChild([&] {
    const rlimit room{500'000, 500'000};
    setrlimit(RLIMIT_FSIZE, &room);
    std::signal(SIGXFSZ, SIG_IGN);
    return static_cast<bool>(Fails(TF_RESOURCE_EXHAUSTED, "cannot write",
                                   [&] { WriteCheckpoint(folder / "state", Generation(2)); }));
  }));
  EXPECT_TRUE(ReadCheckpoint(folder / "state") == Generation(1));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / ""), {}), 2);
}

}  // namespace
}  // namespace anabranch
