// Memory comes back: to within a fifth of where it was, plus the bound of the cache at work.
#include <thread>

#include "stress/helpers.h"

namespace anabranch {
namespace {

constexpr int64_t kWidth = 2048;  // A float matrix of this size takes 16 MiB.

// A sanitizer keeps what is freed, so there the work only has to be right.
void ExpectReturn(int64_t start, int64_t cache_bytes) {
  const int64_t bound = start + start / 5 + cache_bytes;
  // A replica's thread may still be letting go of what it ran.
  for (int i = 0; i < 100 && !kIsSanitized && ResidentBytes() > bound; ++i) usleep(10'000);
  std::printf("resident: %.0f MiB, then %.0f MiB\n", start / 0x1p20, ResidentBytes() / 0x1p20);
  if (!kIsSanitized) {
    EXPECT_LE(ResidentBytes(), bound);
  }
}

void LoadCallAndFree(int64_t cache_bytes,
                     const std::function<Tensor(const Model&, const Tensor&)>& call) {
  const Folder folder;
  WriteLinearModel(folder, Diagonal(kWidth, 2));
  const Tensor x = Filled({2, kWidth}, 1);
  // The library's code is resident after this.
  EXPECT_EQ(RunY(Model(folder / ""), x), Filled({2, kWidth}, 2));
  const int64_t start = ResidentBytes();
  for (int i = 0; i < (kIsSanitized ? 4 : 40); ++i)
    ASSERT_EQ(call(Model(folder / ""), x), Filled({2, kWidth}, 2));
  ExpectReturn(start, cache_bytes);
}

TEST(Memory, OfAModelThatRanOnADeviceGoesWithTheModel) {
  InAFreshProcess([] {
    const ParallelDevice device(Context({.cpus = 2}));
    LoadCallAndFree(0, [&](const Model& model, const Tensor& x) {
      return device.Run(model.signature(), {{"x", x}}).at("y");
    });
  });
}

TEST(Memory, OfModelsWhoseFunctionsWereAddedIsBounded) {
  InAFreshProcess([] {
    const Context context;
    LoadCallAndFree(kIdleModelBytes, [&](const Model& model, const Tensor& x) {
      return Apply(context, context.Add(model.signature()), {x}).Resolve();
    });
  });
}

TEST(Memory, OfAContextThatRanAModelGoesWithTheContext) {
  InAFreshProcess([] {
    const Model model(kDigits + "model");
    const NamedTensors inputs = {{"pixels", SliceRows(ReadNpy(kDigits + "pixels.npy"), 0, 2)}};
    int64_t start = 0;
    for (int i = 0; i < (kIsSanitized ? 20 : 1000); ++i) {
      const ParallelDevice device(Context({.cpus = 2}));
      ASSERT_TRUE(IsRight(device.Run(model.signature(), inputs).at("probabilities")));
      if (i == 10) start = ResidentBytes();
    }
    ExpectReturn(start, 0);
  });
}

void ExpectOneWideCopy(const std::string& type, TF_DataType dtype, int bits_of_one) {
  const Folder folder;
  const std::string of_type = TypeAttr("T", type);
  const Model model(WriteSavedModel(
      folder,
      BareNode("x", "Placeholder", {}, TypeAttr("dtype", type)) +
          ConstNode("w", type, {kWidth, kWidth}, "half_val: " + std::to_string(bits_of_one)) +
          BareNode("y", "MatMul", {"x", "w"}, of_type)));
  const auto cast = [&, context = Context()](const Tensor& x) {
    return Op(context, "Cast").Input(x).Attr("DstT", dtype).Run().Resolve();
  };
  int64_t start = 0;
  for (int64_t rows = 1; rows <= (kIsSanitized ? 3 : 64); ++rows) {
    ASSERT_EQ(RunY(model, cast(Filled({rows, kWidth}, 1))), cast(Filled({rows, kWidth}, kWidth)));
    if (rows == 1) start = ResidentBytes();
  }
  ExpectReturn(start, 0);
}

TEST(Memory, OfASixteenBitWeightDoesNotGrowWithTheShapes) {
  InAFreshProcess([] { ExpectOneWideCopy("DT_HALF", TF_HALF, 0x3c00); });
  InAFreshProcess([] { ExpectOneWideCopy("DT_BFLOAT16", TF_BFLOAT16, 0x3f80); });
}

// Each row takes 8 KB on its way.
std::string WriteWideModel(const Folder& folder) {
  return WriteSavedModel(
      folder, Node("x", "Placeholder") + ConstNode("up", "DT_FLOAT", {1, kWidth}, "float_val: 1") +
                  ConstNode("down", "DT_FLOAT", {kWidth, 1}, "float_val: 1") +
                  Node("wide", "MatMul", {"x", "up"}) + Node("y", "MatMul", {"wide", "down"}));
}

void RunRows(const Model& model, int64_t rows) {
  ASSERT_EQ(RunY(model, Filled({rows, 1}, 1)), Filled({rows, 1}, kWidth));
}

TEST(Memory, OfLargeBatchesComesBackWhileSmallOnesFollow) {
  InAFreshProcess([] {
    const Folder folder;
    const Model model(WriteWideModel(folder));
    RunRows(model, 1);
    const int64_t start = ResidentBytes();
    for (const int large_batches : {1, 3}) {
      for (int i = 0; i < large_batches; ++i)
        RunRows(model, kIsSanitized ? 5000 : Amount(30'000, 150'000));
      for (int i = 0; i < 2000; ++i) RunRows(model, 1);
      ExpectReturn(start, kIdleArenaBytes);
    }
  });
}

TEST(Memory, ThatAnIdleModelUsedIsFreeForAnotherUnderALimit) {
  InAFreshProcess([] {
    const Folder folder;
    const Model models[] = {Model(WriteWideModel(folder)), Model(folder / "")};
    AB_SetMemoryLimit(100 * kMiB);
    for (int i = 0; i < 3; ++i) RunRows(models[0], 10'000);
    // One needs an arena of another size, and the other a tensor.
    EXPECT_NO_THROW(RunRows(models[1], 4500));
    EXPECT_NO_THROW(Filled({20, kMiB}, 0));
  });
}

TEST(Memory, OfPlansForManySetsOfFetchesIsBounded) {
  InAFreshProcess([] {
    constexpr int kNodes = 200;
    const Folder folder;
    const CSession session(WriteSavedModel(folder, ChainOfNodes(kNodes)));
    session.Run("x", Vector({0}), {"y"});
    const int64_t start = ResidentBytes();
    for (int i = 0; i < (kIsSanitized ? 400 : 4000); ++i) {
      const int a = kNodes - i % 64;
      const int b = 1 + i / 64;
      const auto got =
          session.Run("x", Vector({0}), {"n" + std::to_string(a), "n" + std::to_string(b)});
      ASSERT_EQ(Values(got[0]), Floats{static_cast<float>(a)});
      ASSERT_EQ(Values(got[1]), Floats{static_cast<float>(b)});
    }
    ExpectReturn(start, kPlanCacheBytes);
  });
}

TEST(Memory, OfAThreadsExecutorGoesWithTheThread) {
  InAFreshProcess([] {
    const Context context({.threads = 1});
    std::jthread([] {}).join();  // A sanitizer starts a thread of its own with the first.
    const int64_t threads = CountThreads();
    for (int i = 0; i < 20; ++i) {
      std::jthread([&] {
        // A new thread often has the id of one that has ended.
        const detail::Owned<TFE_Executor, TFE_DeleteExecutor> found(
            TFE_ContextGetExecutorForThread(context.get()));
        EXPECT_FALSE(TFE_ExecutorIsAsync(found.get()));
        const detail::Owned<TFE_Executor, TFE_DeleteExecutor> own(TFE_NewExecutor(true, true, 0));
        TFE_ContextSetExecutorForThread(context.get(), own.get());
        EXPECT_EQ(Values(Apply(context, "Neg", {Vector({1})})), Floats{-1});
      });
    }
    // A joined thread is listed for a moment longer.
    for (int i = 0; i < 1000 && CountThreads() > threads; ++i) usleep(1000);
    EXPECT_LE(CountThreads(), threads);
  });
}

}  // namespace
}  // namespace anabranch
