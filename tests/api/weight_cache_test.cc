#include <sys/stat.h>

#include <functional>
#include <set>

#include "api/models.h"

namespace anabranch {
namespace {

class WeightCache : public testing::Test {
 protected:
  using File = std::filesystem::path;

  WeightCache() { AB_SetWeightCache(cache_.c_str(), 0); }
  ~WeightCache() override { AB_SetWeightCache(nullptr, 0); }

  std::set<File> Entries() const {
    std::set<File> files;
    for (const auto& file : std::filesystem::directory_iterator(cache_)) files.insert(file);
    return files;
  }

  int MappedEntries() const {
    std::ifstream maps("/proc/self/maps");
    int count = 0;
    for (std::string line; std::getline(maps, line);) count += line.find(cache_) != line.npos;
    return count;
  }

  static void Flip(const File& file, int64_t offset) {
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    const auto from = offset < 0 ? std::ios::end : std::ios::beg;
    const int byte = stream.seekg(offset, from).get();
    stream.seekp(offset, from).put(static_cast<char>(byte ^ 0x40));
  }

  const Folder folder_;
  const std::string cache_ = folder_ / "cache";
  const Tensor w_ = Waves({256, 200});
  const Tensor x_ = Waves({9, 256}, 0.3);
  const std::string path_ = WriteLinearModel(folder_, w_);
  const std::string data_ = folder_ / "variables/variables.data-00000-of-00001";
  const Tensor expected_ = RunY(Model(path_), x_);
};

TEST_F(WeightCache, HoldsTheVariableAndItsPackedFormForLaterLoads) {
  EXPECT_EQ(RunY(Model(path_), x_), expected_);
  const std::set<File> entries = Entries();
  EXPECT_EQ(entries.size(), 2);
  EXPECT_EQ(MappedEntries(), 0);
  EXPECT_EQ(std::filesystem::status(*entries.begin()).permissions(), std::filesystem::perms(0600));

  // Only a load that does not read the checkpoint's data can miss this.
  const auto written = std::filesystem::last_write_time(data_);
  Flip(data_, 1000);
  std::filesystem::last_write_time(data_, written);
  const Model model(path_);
  EXPECT_EQ(RunY(model, x_), expected_);
  EXPECT_EQ(model.ReadVariable(0), w_);
  EXPECT_EQ(MappedEntries(), 2);
  EXPECT_EQ(Entries(), entries);
}

TEST_F(WeightCache, IsNotUsedForOtherWeightsAtTheSamePath) {
  RunY(Model(path_), x_);
  const auto written = std::filesystem::last_write_time(data_);
  WriteLinearModel(folder_, Filled({256, 200}, 0));
  std::filesystem::last_write_time(data_, written);
  EXPECT_EQ(RunY(Model(path_), x_), Filled({9, 200}, 0));
}

TEST_F(WeightCache, FollowsWritesAndIsNotChangedByThem) {
  const Model model(path_);
  RunY(model, x_);
  model.WriteVariable(0, Filled({256, 200}, 0));
  EXPECT_EQ(RunY(model, x_), Filled({9, 200}, 0));
  EXPECT_EQ(RunY(Model(path_), x_), expected_);
}

TEST_F(WeightCache, KeepsPrecisionsApart) {
  AB_SetWeightCache(nullptr, 0);
  const Tensor narrow = RunY(Model(path_, {.precision = "int8"}), x_);
  AB_SetWeightCache(cache_.c_str(), 0);
  for (int load = 0; load < 2; ++load) {
    EXPECT_EQ(RunY(Model(path_, {.precision = "int8"}), x_), narrow);
    EXPECT_EQ(RunY(Model(path_), x_), expected_);
  }
}

TEST_F(WeightCache, GivesRightResultsWhateverHasHappenedToItsEntries) {
  namespace fs = std::filesystem;
  const std::vector<std::function<void(const File&)>> harms = {
      [](const File& file) { Flip(file, 5000); },
      [](const File& file) { Flip(file, -1); },
      [](const File& file) { Flip(file, -40); },
      [](const File& file) { Flip(file, -60); },
      [](const File& file) { fs::resize_file(file, fs::file_size(file) / 2); },
      [](const File& file) { fs::resize_file(file, 0); },
      [](const File& file) { std::ofstream(file, std::ios::app) << "more"; },
      [&](const File& file) { fs::copy(data_, file, fs::copy_options::overwrite_existing); },
      [](const File& file) { EXPECT_TRUE(fs::remove(file) && mkfifo(file.c_str(), 0600) == 0); },
      [](const File& file) { EXPECT_TRUE(fs::remove(file) && fs::create_directories(file / "a")); },
  };
  for (const auto& harm : harms) {
    fs::remove_all(cache_);
    RunY(Model(path_), x_);
    std::ranges::for_each(Entries(), harm);
    for (int load = 0; load < 2; ++load) {
      const Model model(path_);
      EXPECT_EQ(RunY(model, x_), expected_);
      EXPECT_EQ(model.ReadVariable(0), w_);
    }
  }
}

TEST_F(WeightCache, OutlivesItsFilesAndTheModels) {
  RunY(Model(path_), x_);
  const Model model(path_);
  std::filesystem::remove_all(cache_);
  std::filesystem::resize_file(data_, 0);
  EXPECT_EQ(RunY(model, x_), expected_);
  EXPECT_EQ(model.ReadVariable(0), w_);
}

TEST_F(WeightCache, SaysSoIfBothAnEntryAndTheCheckpointAreSpoiled) {
  RunY(Model(path_), x_);
  for (const File& file : Entries()) Flip(file, 5000);
  const Model model(path_);
  Flip(data_, 1000);
  EXPECT_TRUE(Fails(TF_DATA_LOSS, "Load it again", [&] { RunY(model, x_); }));
}

TEST_F(WeightCache, MayBeUnwritable) {
  folder_.Write("cache", "a file");
  EXPECT_EQ(RunY(Model(path_), x_), expected_);
  EXPECT_EQ(MappedEntries(), 0);
}

TEST_F(WeightCache, StaysWithinItsBoundAndSparesOtherFiles) {
  constexpr size_t kMostBytes = 700'000;
  AB_SetWeightCache(cache_.c_str(), kMostBytes);
  std::filesystem::create_directory(cache_);
  const std::string other = folder_.Write("cache/model.weights", "");
  for (int version = 1; version <= 6; ++version) {
    WriteLinearModel(folder_, Filled({256, 200}, static_cast<float>(version)));
    EXPECT_EQ(RunY(Model(path_), Filled({1, 256}, 1)), Filled({1, 200}, 256.0F * version));
    size_t bytes = 0;
    for (const File& file : Entries()) bytes += std::filesystem::file_size(file);
    EXPECT_LE(bytes, kMostBytes);
    EXPECT_GE(bytes, 2 * w_.size() * sizeof(float));
  }
  EXPECT_TRUE(Entries().contains(other));
}

TEST_F(WeightCache, ServesConstantsByTheirContents) {
  const auto run = [&](const std::string& value) {
    const std::string nodes = Node("x", "Placeholder") +
                              ConstNode("w", "DT_FLOAT", {256, 200}, "float_val: " + value) +
                              Node("y", "MatMul", {"x", "w"});
    return RunY(Model(folder_.Write("frozen.pbtxt", nodes)), Filled({1, 256}, 1));
  };
  for (int load = 0; load < 2; ++load) {
    EXPECT_EQ(run("1"), Filled({1, 200}, 256));
    EXPECT_EQ(run("2"), Filled({1, 200}, 512));
    EXPECT_EQ(Entries().size(), 2);
  }
}

}  // namespace
}  // namespace anabranch
