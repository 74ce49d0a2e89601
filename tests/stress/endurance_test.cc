#include <atomic>
#include <thread>

#include "stress/helpers.h"

namespace anabranch {
namespace {

// After a tenth of the work, the rest may add only a little memory.
void ExpectFlatMemory(int count, const std::function<void(int)>& work) {
  work(count / 10);
  const int64_t early = ResidentBytes();
  work(count - count / 10);
  std::printf("resident: %.1f MiB after a tenth, %.1f MiB at the end\n", early / 0x1p20,
              ResidentBytes() / 0x1p20);
  if (!kIsSanitized) {
    EXPECT_LT(ResidentBytes() - early, 4 << 20);
  }
}

TEST(Endurance, ThreadsShareModels) {
  const Model models[] = {Model(kDigits + "model"), Model(kDigits + "model")};
  std::atomic<int> wrong = 0;
  ExpectFlatMemory(Amount(4000, 1'000'000), [&](int calls) {
    std::vector<std::jthread> threads;
    for (int t = 0; t < 8; ++t) {
      threads.emplace_back([&, t] {
        for (int i = t; i < calls; i += 8)
          wrong += IsRight(Classify(models[i / 8 % 2], 1 + i % 3)) ? 0 : 1;
      });
    }
  });
  EXPECT_EQ(wrong, 0);
}

TEST(Endurance, AModelIsLoadedAndFreed) {
  ExpectFlatMemory(Amount(100, 10'000), [](int loads) {
    for (int i = 0; i < loads; ++i) ASSERT_TRUE(IsRight(Classify(Model(kDigits + "model"))));
  });
}

TEST(Faults, AModelOutlivesItsFiles) {
  const Folder folder;
  const Model model(folder.CopyOf(kDigits + "model"));
  for (const char* file : {"copy/saved_model.pb", "copy/variables/variables.data-00000-of-00001"})
    folder.Write(file, "");
  EXPECT_TRUE(IsRight(Classify(model, 5)));
}

TEST(Faults, ASessionIsClosedWhileItRuns) {
  for (int trial = 0; trial < 20; ++trial) {
    const detail::Owned<TF_Graph, TF_DeleteGraph> graph(TF_NewGraph());
    const detail::Owned<TF_SessionOptions, TF_DeleteSessionOptions> options(TF_NewSessionOptions());
    const char* const tag = "serve";
    TF_Session* session = detail::Call(TF_LoadSessionFromSavedModel, options.get(), nullptr,
                                       (kDigits + "model").c_str(), &tag, 1, graph.get(), nullptr);
    const TF_Output feed{TF_GraphOperationByName(graph.get(), "serving_default_pixels"), 0};
    const TF_Output fetch{TF_GraphOperationByName(graph.get(), "StatefulPartitionedCall"), 0};
    const Tensor pixels = ReadNpy(kDigits + "pixels.npy");
    const auto run_until_closed = [&] {
      EXPECT_TRUE(Fails(TF_CANCELLED, "", [&] {
        for (TF_Tensor *input = pixels.get(), *output = nullptr;;) {
          detail::Call(TF_SessionRun, session, nullptr, &feed, &input, 1, &fetch, &output, 1,
                       nullptr, 0, nullptr);
          EXPECT_TRUE(IsRight(Tensor(output)));
        }
      }));
    };
    {
      const std::jthread runners[] = {std::jthread(run_until_closed),
                                      std::jthread(run_until_closed)};
      std::this_thread::sleep_for(std::chrono::microseconds(300 * trial));
      detail::Call(TF_CloseSession, session);
    }
    detail::Call(TF_DeleteSession, session);
  }
}

TEST(Restriction, NoLinkOrPathLeadsOutAndNothingIsWritten) {
  namespace fs = std::filesystem;
  const Folder outside;
  const Folder folder;
  const std::string path =
      "node { name: 'path' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }";
  const auto run = [&](const std::string& node, const std::string& file) {
    return Model(folder.Write("g.pbtxt", path + node), {.outputs = {"y"}, .is_restricted = true})
        .signature()
        .Run({{"path", Tensor::Scalar(file)}})
        .at("y");
  };
  const std::string reader = Node("y", "ReadFile", {"path"});
  EXPECT_EQ(run(reader, folder.Write("own", "mine")).strings()[0], "mine");
  fs::create_symlink(outside.Write("secret", ""), folder / "link");
  for (const std::string& file :
       {outside / "secret", folder / "link",
        folder / "../" +
            fs::path(outside / "secret").lexically_relative(fs::temp_directory_path()).string()})
    EXPECT_TRUE(Fails(TF_PERMISSION_DENIED, "out of reach", [&] { run(reader, file); }));
  const std::string writer =
      Node("w", "WriteFile", {"path", "path"}, "attr { key: '_may_write' value { b: true } }") +
      Node("y", "StringLength", {"path", "^w"});
  EXPECT_TRUE(
      Fails(TF_PERMISSION_DENIED, "may not be written", [&] { run(writer, folder / "own"); }));

  const std::string model = folder.CopyOf(kDigits + "model");
  const std::string shard = "/variables/variables.data-00000-of-00001";
  fs::remove(model + shard);
  fs::create_symlink(fs::absolute(kDigits + "model" + shard), model + shard);
  EXPECT_TRUE(
      Fails(TF_PERMISSION_DENIED, "out of reach", [&] { Model(model, {.is_restricted = true}); }));
  EXPECT_TRUE(IsRight(Classify(Model(model))));
}

}  // namespace
}  // namespace anabranch
