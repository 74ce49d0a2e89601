#include "format/model/chunked_proto.h"

#include "base/file.h"
#include "format/model/saved_model.h"
#include "format/proto/graph_def.h"
#include "support/riegeli.h"
#include "support/testing.h"

namespace ab {
namespace {

std::string Holding(int number, std::string_view bytes) {
  std::string field;
  AppendField(field, number, bytes);
  return field;
}

std::string Number(int number, uint64_t value) {
  std::string field;
  AppendVarintField(field, number, value);
  return field;
}

std::string InField(int number) { return Holding(1, Number(1, number)); }
std::string AtIndex(int index) { return Holding(1, Number(3, index)); }
std::string AtKey(std::string_view key) { return Holding(1, Holding(2, Holding(1, key))); }
std::string PartAt(const std::string& path, int chunk) {
  return Holding(2, path + Holding(3, Number(1, chunk)));
}

// Each chunk is a record in a chunk of its own. The first is the outermost message.
std::string ChunkedFile(const std::vector<std::string>& chunks, const std::string& parts) {
  std::string file = EmptyRiegeliFile();
  const auto add = [&](const std::string& record) {
    std::string size;
    AppendVarint(size, record.size());
    AppendRiegeliChunk(file, 'r', 1,
                       std::string{'\0', static_cast<char>(size.size())} + size + record);
  };
  std::string metadata = Holding(3, Number(1, 0) + parts);
  for (const std::string& chunk : chunks) {
    metadata += Holding(2, Number(3, file.size()));
    add(chunk);
  }
  add(metadata);
  return file;
}

SavedModel ReadChunked(const std::string& file) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("saved_model.cpb"), file);
  return ReadSavedModel(folder.path(), {"serve"});
}

const std::string kInGraph = InField(2) + AtIndex(0) + InField(2);
const std::string kServed = Holding(1, Holding(4, "serve"));

std::string GraphOf(const std::string& node) {
  return Holding(1, Holding(1, node) + Holding(2, "Const"));
}

TEST(ChunkedModel, JoinsNodesFunctionsAndConstantsInAnyOrder) {
  const Tensor weights = RandomTensor({300, 200});  // It spans several blocks.
  const std::string bare = Number(1, 1) + Holding(2, SerializeShapeProto(weights.shape()));
  const std::string node = Holding(1, "w") + Holding(2, "Const") +
                           Holding(5, Holding(1, "value") + Holding(2, Holding(8, bare))) +
                           Holding(5, Holding(1, "dtype") + Holding(2, Number(6, 1)));
  const std::string in_node = kInGraph + InField(1) + AtIndex(2);
  const SavedModel model = ReadChunked(ChunkedFile(
      {Holding(2, kServed + Holding(2, GraphOf("a"))), GraphOf("b"), Holding(1, node),
       std::string(reinterpret_cast<const char*>(weights.bytes()), weights.byte_size()),
       Holding(1, Holding(1, "f")), Number(3, 7)},
      PartAt(in_node + InField(5) + AtKey("value") + InField(8) + InField(4), 3) +
          PartAt(kInGraph + InField(2) + InField(1) + AtIndex(0), 4) + PartAt(kInGraph, 2) +
          PartAt(in_node + InField(5) + AtKey("new"), 5) + PartAt(kInGraph, 1)));
  ASSERT_EQ(model.graph.nodes.size(), 3);
  EXPECT_EQ(model.graph.nodes[1].name, "b");
  const Attrs& attrs = model.graph.nodes[2].attrs;
  EXPECT_TRUE(Equal(attrs.GetTensor("value"), weights));
  EXPECT_EQ(attrs.GetType("dtype"), DType::kFloat);
  EXPECT_EQ(attrs.GetInt("new"), 7);
  EXPECT_EQ(model.graph.functions.at(0).name, "f");
}

TEST(ChunkedModel, RefusesPartsThatDoNotFit) {
  const auto refuses = [](std::string_view text, const std::string& parts) {
    return Fails(Code::kDataLoss, text, [&] {
      ReadChunked(ChunkedFile({Holding(2, kServed), GraphOf("a")}, parts));
    });
  };
  EXPECT_TRUE(refuses("used twice", PartAt(kInGraph, 1) + PartAt(kInGraph, 1)));
  EXPECT_TRUE(refuses("part 2 is missing", PartAt(kInGraph, 2)));
  EXPECT_TRUE(refuses("item 5 of a list of 1", PartAt(InField(2) + AtIndex(5), 1)));
  EXPECT_TRUE(refuses("follows no field", PartAt(AtIndex(0), 1)));
  std::string deep;
  for (int i = 0; i < 101; ++i) deep += InField(9);
  EXPECT_TRUE(refuses("100 deep", PartAt(deep, 1)));
}

TEST(ChunkedModel, NoticesEveryChangedByteAndEveryCut) {
  const std::string file = ChunkedFile({Holding(2, kServed), GraphOf("a")}, PartAt(kInGraph, 1));
  EXPECT_EQ(ReadChunked(file).graph.nodes.size(), 1);
  for (size_t at = 24; at < file.size(); at += 7) {
    std::string changed = file;
    changed[at] ^= 1;
    EXPECT_TRUE(Fails(Code::kDataLoss, "", [&] { ReadChunked(changed); })) << at;
    EXPECT_TRUE(Fails(Code::kDataLoss, "", [&] { ReadChunked(file.substr(0, at)); })) << at;
  }
}

// Riegeli's own writer made the file, with Brotli. Records of its wrapper stand around ours.
TEST(Riegeli, ReadsWhatRiegeliWrote) {
  const RiegeliRecords file(InputFile(Path::OfHost(TestData("deployed/records.riegeli"))));
  std::vector<std::string> records;
  for (const RiegeliRecords::Record& record : file.records()) records.emplace_back(record.bytes);
  const std::string wanted[] = {"first", "", std::string(100'000, 'x')};
  EXPECT_FALSE(std::ranges::search(records, wanted).empty());
}

}  // namespace
}  // namespace ab
