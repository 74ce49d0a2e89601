#include "format/checkpoint/checkpoint.h"

#include <snappy.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "format/bytes/crc32c.h"
#include "format/bytes/wire.h"
#include "format/checkpoint/sorted_table.h"
#include "support/testing.h"

namespace ab {
namespace {

using namespace std::string_literals;
using Tensors = std::vector<NamedTensor>;

Tensor Strings() { return Tensor::Vector<String>({"", "a\0b"s, std::string(200, 'x')}); }

Tensor ReadSlice(const Checkpoint& checkpoint, const std::string& name, std::string_view slice) {
  return checkpoint.Read(std::vector<Checkpoint::Request>{{name, TensorSlice::Parse(slice)}})[0];
}

void ReadAll(const Path& path) {
  const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(path);
  for (const auto& [name, entry] : checkpoint->entries()) checkpoint->Read(name);
}

TEST(Crc32c, GivesTheStandardCheckValue) {
  EXPECT_EQ(Crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(PortableCrc32c("123456789"), 0xe3069283);
}

TEST(Crc32c, IsTheSameInPartsAndWithoutSpecialInstructions) {
  const Tensor noise = RandomTensor({250001}, DType::kUInt8, 0, 255);
  for (const size_t size : {1, 7, 6143, 6144, 98304, 104461, 250000}) {
    const std::string_view bytes(noise.data<char>() + 1, size);
    const std::string_view head = bytes.substr(0, size / 3);
    const std::string_view tail = bytes.substr(size / 3);
    EXPECT_EQ(Crc32c(bytes), PortableCrc32c(bytes));
    EXPECT_EQ(Crc32c(bytes), Crc32c(tail, Crc32c(head)));
    EXPECT_EQ(Crc32c(bytes), CombineCrc32c(Crc32c(head), Crc32c(tail), tail.size()));
  }
}

TEST(SortedTable, FindsKeysAcrossBlocks) {
  const TemporaryFolder folder;
  std::map<std::string, std::string> entries;
  for (int i = 0; i < 1000; ++i) entries[fmt::format("key{}", i)] = std::string(i, 'v');
  WriteTable(folder.At("table"), entries);
  const TableReader table(folder.At("table"));
  std::map<std::string, std::string> read;
  table.ForEach([&](std::string_view key, std::string_view value) { read.emplace(key, value); });
  EXPECT_EQ(read, entries);
  EXPECT_EQ(table.Find("key999"), entries["key999"]);
  EXPECT_FALSE(table.Find("key5x"));
  EXPECT_FALSE(table.Find("z"));
}

TEST(SortedTable, ReadsCompressedBlocks) {
  std::string file;
  // Appends a block with the one key "k", and returns its handle.
  const auto append = [&](const std::string& value) {
    const std::string plain =
        "\0\1"s + static_cast<char>(value.size()) + "k" + value + "\0\0\0\0\1\0\0\0"s;
    std::string block;
    snappy::Compress(plain.data(), plain.size(), &block);
    std::string handle = {static_cast<char>(file.size()), static_cast<char>(block.size())};
    block += '\1';
    AppendFixed(block, MaskCrc(Crc32c(block)));
    file += block;
    return handle;
  };
  std::string footer = "\0\0"s + append(append(std::string(100, 'v')));
  footer.resize(40);
  AppendFixed(footer, uint64_t{0xdb4775248b80fb57});
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("table"), file + footer);
  EXPECT_EQ(TableReader(folder.At("table")).Find("k"), std::string(100, 'v'));
}

TEST(TensorSlice, ReadsItsNotation) {
  EXPECT_EQ(TensorSlice::Parse("10 4 2,5:-")->shape(), (Shape{5, 4}));
  EXPECT_EQ(ToString(*TensorSlice::Parse("10 4 2,5:-")), "10 4 2,5:-");
  EXPECT_FALSE(TensorSlice::Parse(""));
  for (const char* text : {"10", "10 4 -", "10 8,3", "10 -1,2", "x -", "10 1", "10 1,2,3"}) {
    EXPECT_TRUE(Fails(Code::kInvalidArgument, text, [&] { TensorSlice::Parse(text); }));
  }
}

TEST(Checkpoint, ReadsWhatTensorFlowWrote) {
  for (const char* path : {"checkpoints/v2", "checkpoints/v1-*"}) {
    const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(Path::OfHost(TestData(path)));
    EXPECT_EQ(checkpoint->entries().size(), 4U);
    EXPECT_EQ(checkpoint->entry("table").slices.size(), 2U);
    EXPECT_TRUE(Equal(checkpoint->Read("floats"), Iota({2, 3})));
    EXPECT_TRUE(Equal(checkpoint->Read("strings"), Strings()));
    EXPECT_TRUE(Equal(checkpoint->Read("step"), Tensor::Scalar<int64_t>(-7)));
    EXPECT_TRUE(Equal(checkpoint->Read("table"), Iota({200, 3}, DType::kInt16)));
    EXPECT_TRUE(Equal(ReadSlice(*checkpoint, "table", "200 3 129,2:1,2"),
                      Tensor::Of<int16_t>({2, 2}, {388, 389, 391, 392})));
    EXPECT_TRUE(Fails(Code::kNotFound, "'floats', 'step'", [&] { checkpoint->Read("absent"); }));
    EXPECT_TRUE(Fails(Code::kInvalidArgument, "has the shape [200,3]",
                      [&] { ReadSlice(*checkpoint, "table", "200 4 -:-"); }));
  }
}

TEST(Checkpoint, KeepsEveryDTypeInBothFormats) {
  Tensors tensors = {{"strings", Strings()}, {"empty", Iota({0, 2})}};
  for (int i = 0; i < kNumDTypes; ++i) {
    if ((kFloating | kInteger | kComplex | DTypeSet{DType::kBool}).contains(DType{i})) {
      tensors.push_back({ToString(DType{i}), RandomTensor({3, 5}, DType{i}, 0, 100)});
    }
  }
  const TemporaryFolder folder;
  WriteV1Checkpoint(folder.At("new/v1"), tensors);
  WriteCheckpoint(folder.At("new/v2"), tensors);
  for (const char* path : {"new/v1", "new/v2"}) {
    const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(folder.At(path));
    for (const NamedTensor& saved : tensors) {
      EXPECT_TRUE(Equal(checkpoint->Read(saved.name), saved.value)) << saved.name;
    }
  }
}

TEST(Checkpoint, ReadsALargeTensorInSegments) {
  const TemporaryFolder folder;
  const Tensor large = Iota({2'500'001}, DType::kInt32);
  WriteCheckpoint(folder.At("c"), Tensors{{"a", Iota({3})}, {"large", large}});
  EXPECT_TRUE(Identical(Checkpoint::Open(folder.At("c"))->Read("large"), large));
}

TEST(Checkpoint, RefusesSlicesThatOverlapOrLeaveAGap) {
  const TemporaryFolder folder;
  const NamedTensor head = {"t", Iota({2}), TensorSlice::Parse("5 0,2")};
  const NamedTensor middle = {"t", Iota({2}), TensorSlice::Parse("5 1,2")};
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "overlap", [&] {
    WriteCheckpoint(folder.At("c"), Tensors{head, middle});
  }));
  WriteCheckpoint(folder.At("c"), Tensors{head});
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "leave out 3", [&] { ReadAll(folder.At("c")); }));
}

TEST(Checkpoint, NoticesEveryChangedOrMissingByte) {
  const TemporaryFolder folder;
  const Tensors tensors = {{"a", Iota({3})}, {"s", Tensor::Vector<String>({"ab", "c"})}};
  WriteCheckpoint(folder.At("c"), tensors);
  for (const Path& path : {folder.At("c.index"), folder.At("c.data-00000-of-00001")}) {
    const std::string bytes = ReadFile(path);
    for (size_t i = 0; i < bytes.size(); ++i) {
      WriteFileAtomically(path, bytes.substr(0, i));
      EXPECT_TRUE(Fails(Code::kDataLoss, path.text(), [&] { ReadAll(folder.At("c")); })) << i;
      std::string changed = bytes;
      changed[i] ^= 0x10;
      WriteFileAtomically(path, changed);
      try {
        // Padding and the metaindex block carry no meaning.
        const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(folder.At("c"));
        for (const auto& saved : tensors)
          EXPECT_TRUE(Equal(checkpoint->Read(saved.name), saved.value));
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), Code::kDataLoss) << error.message();
      }
    }
    WriteFileAtomically(path, bytes);
  }
}

TEST(Checkpoint, SaysWhatIsWrongWithAPath) {
  const TemporaryFolder folder;
  EXPECT_TRUE(Fails(Code::kNotFound, "no checkpoint", [&] { ReadAll(folder.At("")); }));
  WriteCheckpoint(folder.At("c"), Tensors{{"a", Iota({3})}});
  EXPECT_TRUE(Fails(Code::kDataLoss, "Give the prefix", [&] { ReadAll(folder.At("c.index")); }));
  for (const char* name : {"c.data-00000-of-00001", "c.index"}) {
    WriteFileAtomically(folder.At(name), "version https://git-lfs.github.com/spec/v1\n");
    EXPECT_TRUE(Fails(Code::kDataLoss, "git lfs pull", [&] { ReadAll(folder.At("c")); }));
  }
}

// Saves the tensors "a" and "b", both holding `generation`, in one data file or in two.
void Save(const Path& prefix, int generation, int shards, const StepObserver& after_step = {}) {
  const NamedTensor a = {"a", Tensor::Scalar(generation)};
  const NamedTensor b = {"b", Tensor::Scalar(generation)};
  if (shards == 1) return WriteCheckpoint(prefix, Tensors{a, b}, after_step);
  const std::vector<Path> parts = {prefix + "_temp/0", prefix + "_temp/1"};
  WriteCheckpoint(parts[0], Tensors{a}, after_step);
  WriteCheckpoint(parts[1], Tensors{b}, after_step);
  MergeCheckpoints(parts, prefix, after_step);
}

int Generation(const Path& prefix) {
  const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(prefix);
  EXPECT_TRUE(Equal(checkpoint->Read("a"), checkpoint->Read("b")));
  return checkpoint->Read("a").scalar<int>();
}

// A copy of the folder after a step is what a kill at that moment would have left.
TEST(Checkpoint, IsTheOldOneOrTheNewOneAfterEachStepOfASave) {
  for (const auto& [before, after] : {std::pair{1, 1}, {1, 2}, {2, 1}, {2, 2}}) {
    const TemporaryFolder folder;
    Save(folder.At("c"), 1, before);
    std::vector<int> seen;
    Save(folder.At("c"), 2, after, [&, shards = after] {
      const TemporaryFolder killed;
      std::filesystem::copy(folder.path(), killed.path(), std::filesystem::copy_options::recursive);
      seen.push_back(Generation(killed.At("c")));
      const std::set<int> allowed = {seen.back(), 3};
      Save(killed.At("c"), 3, shards,
           [&] { EXPECT_TRUE(allowed.contains(Generation(killed.At("c")))); });
      EXPECT_EQ(Generation(killed.At("c")), 3);
    });
    EXPECT_TRUE(seen.front() == 1 && std::ranges::is_sorted(seen) && seen.back() == 2);
    EXPECT_EQ(std::ssize(MatchingPaths(folder.At("c.*"))), 1 + after);
    EXPECT_TRUE(PathExists(folder.At(fmt::format("c.data-00000-of-0000{}", after))));
  }
}

TEST(MergeCheckpoints, MayMergeIntoASource) {
  const TemporaryFolder folder;
  WriteCheckpoint(folder.At("a"), Tensors{{"a", Tensor::Scalar(1)}});
  WriteCheckpoint(folder.At("b"), Tensors{{"b", Tensor::Scalar(1)}});
  MergeCheckpoints(std::vector{folder.At("b"), folder.At("./a")}, folder.At("a"),
                   [&] { ReadAll(folder.At("a")); });
  EXPECT_EQ(Generation(folder.At("a")), 1);
  EXPECT_EQ(MatchingPaths(folder.At("*")).size(), 3U);
}

TEST(MergeCheckpoints, MovesNothingIfANameIsRepeated) {
  const TemporaryFolder folder;
  Save(folder.At("a"), 1, 1);
  Save(folder.At("b"), 2, 1);
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "hold 'a'", [&] {
    MergeCheckpoints(std::vector{folder.At("a"), folder.At("b")}, folder.At("c"));
  }));
  EXPECT_EQ(Generation(folder.At("a")), 1);
}

}  // namespace
}  // namespace ab
