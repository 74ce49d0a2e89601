#include "base/file.h"
#include "support/testing.h"

namespace ab {
namespace {

Tensor Text(const std::string& text) { return Tensor::Scalar<String>(text); }
Tensor Texts(const std::vector<String>& texts) { return Tensor::Vector(texts); }

Tensor RestoreFloats(const std::string& path, const std::string& name, const char* slice = "") {
  return RunOp("RestoreV2", {Text(path), Texts({name}), Texts({slice})},
               {{"dtypes", std::vector{DType::kFloat}}});
}

TEST(SaveV2, ShardsAreMergedAsASaverDoesIt) {
  const TemporaryFolder folder;
  std::vector<String> parts;
  for (int i = 0; i < 2; ++i) {
    const Tensor part = RunOp("ShardedFilename",
                              {Text(folder / "temp/part"), Tensor::Scalar(i), Tensor::Scalar(2)});
    RunOp("SaveV2", {part, Texts({"w"}), Texts({fmt::format("4 3 {},2:-", 2 * i)}),
                     Iota({4, 3}).Rows(2 * i, 2 * i + 2)});
    parts.push_back(part.scalar<String>());
  }
  EXPECT_EQ(parts[1].view(), folder / "temp/part-00001-of-00002");
  parts.emplace_back(folder / "temp/absent");
  const std::vector<Tensor> inputs = {Texts(parts), Text(folder / "model")};
  EXPECT_TRUE(
      Fails(Code::kInvalidArgument, "absent", [&] { RunOp("MergeV2Checkpoints", inputs); }));
  RunOp("MergeV2Checkpoints", inputs, {{"allow_missing_files", true}});
  EXPECT_FALSE(PathExists(folder.At("temp")));
  EXPECT_TRUE(Equal(RestoreFloats(folder / "model", "w"), Iota({4, 3})));
  EXPECT_TRUE(Equal(RestoreFloats(folder / "model", "w", "4 3 1,2:2,1"),
                    Tensor::Of<float>({2, 1}, {5, 8})));
}

TEST(SaveV2, ChecksItsInputs) {
  const TemporaryFolder folder;
  const Tensor path = Text(folder / "model");
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "must hold 1 string", [&] {
    RunOp("SaveV2", {path, Texts({"a", "b"}), Texts({""}), Iota({2})});
  }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "its slice '4 0,3' has [3]", [&] {
    RunOp("SaveV2", {path, Texts({"a"}), Texts({"4 0,3"}), Iota({2})});
  }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "twice", [&] {
    RunOp("SaveV2", {path, Texts({"a", "a"}), Texts({"", ""}), Iota({2}), Iota({2})});
  }));
}

TEST(RestoreV2, ChecksTheNameAndTheDType) {
  const std::string path = TestData("checkpoints/v2");
  EXPECT_TRUE(Fails(Code::kNotFound, "no tensor 'w'", [&] { RestoreFloats(path, "w"); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "is int64", [&] { RestoreFloats(path, "step"); }));
}

TEST(RestoreV2, KnowsTheShapeOfAConstantSlice) {
  const Fact list = Fact::OfConstant(Texts({"10 4 2,5:-"}));
  EXPECT_EQ(InferShape("RestoreV2", {{DType::kString, {}}, list, list},
                       {{"dtypes", std::vector{DType::kFloat}}}),
            (Shape{5, 4}));
}

TEST(Save, IsReadByEveryRestoreOp) {
  const TemporaryFolder folder;
  RunOp("Save", {Text(folder / "m-00000-of-00002"), Texts({"a"}), Iota({3})});
  RunOp("SaveSlices",
        {Text(folder / "m-00001-of-00002"), Texts({"b"}), Texts({"9 4,3"}), Iota({3})});
  const Tensor pattern = RunOp("ShardedFilespec", {Text(folder / "m"), Tensor::Scalar(2)});
  const Attrs floats = {{"dt", DType::kFloat}};
  EXPECT_TRUE(Equal(RunOp("Restore", {pattern, Text("a")}, floats), Iota({3})));
  EXPECT_TRUE(Equal(RunOp("RestoreSlice", {pattern, Text("b"), Text("9 4,2")}, floats), Iota({2})));
  EXPECT_TRUE(Equal(RestoreFloats(folder / "m-*", "a"), Iota({3})));
}

TEST(WriteFile, MakesTheFolderAndIsReadBack) {
  const TemporaryFolder folder;
  const Tensor path = Text(folder / "new/file");
  EXPECT_TRUE(Fails(Code::kNotFound, "new/file", [&] { RunOp("ReadFile", {path}); }));
  RunOp("WriteFile", {path, Text("contents")});
  EXPECT_TRUE(Equal(RunOp("ReadFile", {path}), Text("contents")));
}

}  // namespace
}  // namespace ab
