#include "ops/literals.h"

namespace ab {
namespace {

using Strings = std::vector<std::string>;

Tensor Longs(std::initializer_list<int64_t> values) { return Vec<int64_t>(values); }

Attrs Partitions(const Strings& kinds) {
  return {{"row_partition_types", kinds},
          {"num_row_partition_tensors", static_cast<int64_t>(kinds.size())}};
}

TEST(RaggedTensorToTensor, PadsAndTruncates) {
  const auto dense = [](const Tensor& shape) {
    return RunOp("RaggedTensorToTensor",
                 {shape, Vec({1, 2, 3, 4}), Tensor::Scalar(9.0F), Longs({0, 3, 3, 4})},
                 Partitions({"ROW_SPLITS"}));
  };
  EXPECT_TRUE(Equal(dense(Tensor::Scalar<int64_t>(-1)), Mat(3, {1, 2, 3, 9, 9, 9, 4, 9, 9})));
  EXPECT_TRUE(Equal(dense(Longs({4, 2})), Mat(4, {1, 2, 9, 9, 4, 9, 9, 9})));
}

TEST(RaggedTensorToTensor, MixesPartitionsAndBroadcastsTheDefault) {
  const Tensor got = RunOp("RaggedTensorToTensor",
                           {Longs({-1, -1, -1, -1}), Iota({2, 2}), Vec({8, 9}),
                            Tensor::Scalar<int64_t>(2), Longs({1}), Longs({0, 2})},
                           Partitions({"FIRST_DIM_SIZE", "VALUE_ROWIDS", "ROW_SPLITS"}));
  EXPECT_TRUE(Equal(got, Tensor::Of<float>({2, 1, 2, 2}, {8, 9, 8, 9, 0, 1, 2, 3})));
}

TEST(RaggedTensorToTensor, RefusesBrokenSplits) {
  const auto refuses = [](const Tensor& splits, std::string_view text) {
    return Refuses("RaggedTensorToTensor",
                   {Longs({-1, -1}), Vec({1, 2}), Tensor::Scalar(0.0F), splits}, text,
                   Partitions({"ROW_SPLITS"}));
  };
  EXPECT_TRUE(refuses(Longs({}), "must start at 0"));
  EXPECT_TRUE(refuses(Longs({0, 3, 2}), "never decrease"));
  EXPECT_TRUE(refuses(Longs({0, 3}), "hold 3 items in all, but there are 2"));
}

TEST(RaggedTensorToSparse, NumbersEveryElement) {
  const std::vector<Tensor> got =
      RunOpAll("RaggedTensorToSparse", {Longs({0, 0, 2}), Longs({0, 1, 2}), Iota({2, 2})},
               {{"RAGGED_RANK", int64_t{2}}});
  EXPECT_TRUE(Equal(got[0], Mat<int64_t>(4, {1, 0, 0, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 1, 0, 1})));
  EXPECT_TRUE(Equal(got[1], Iota({4})));
  EXPECT_TRUE(Equal(got[2], Longs({2, 2, 1, 2})));
}

TEST(RaggedGather, NestsRowsUnderTheShapeOfTheIndices) {
  const Attrs attrs = {{"PARAMS_RAGGED_RANK", int64_t{1}}, {"OUTPUT_RAGGED_RANK", int64_t{2}}};
  const std::vector<Tensor> got = RunOpAll(
      "RaggedGather", {Longs({0, 2, 2, 3}), Vec({1, 2, 3}), Mat<int32_t>(2, {2, 1, 0, 2})}, attrs);
  EXPECT_TRUE(Equal(got[0], Longs({0, 2, 4})));
  EXPECT_TRUE(Equal(got[1], Longs({0, 1, 1, 3, 4})));
  EXPECT_TRUE(Equal(got[2], Vec({3, 1, 2, 3})));
  EXPECT_TRUE(Refuses("RaggedGather", {Longs({0, 1}), Vec({1}), Mat<int32_t>(1, {1})},
                      "not in [0, 1)", attrs));
}

TEST(RaggedRange, BroadcastsScalars) {
  const std::vector<Tensor> got =
      RunOpAll("RaggedRange", {Tensor::Scalar(3.0F), Vec({8, 0, 0}), Vec({2, 1, -1.5})});
  EXPECT_TRUE(Equal(got[0], Longs({0, 3, 3, 5})));
  EXPECT_TRUE(Equal(got[1], Vec({3, 5, 7, 3, 1.5})));
}

TEST(RaggedRange, SpansAllIntegersButRefusesEndlessRanges) {
  const int64_t most = std::numeric_limits<int64_t>::max();
  EXPECT_TRUE(Equal(RunOpAll("RaggedRange", {Longs({-most}), Longs({most}), Longs({most})})[1],
                    Longs({-most, 0})));
  EXPECT_TRUE(Refuses("RaggedRange", {Vec({0}), Vec({1}), Vec({0})}, "cannot be 0"));
  EXPECT_TRUE(Refuses("RaggedRange", {Vec({0}), Vec({kInf}), Vec({1})}, "too long"));
}

TEST(RaggedVariants, HoldRowsThatCanBeStackedAgain) {
  const Tensor rows =
      RunOp("RaggedTensorToVariant", {Longs({0, 2, 2, 3}), Longs({0, 1, 3, 4}), Vec({1, 2, 3, 4})},
            {{"batched_input", true}, {"RAGGED_RANK", int64_t{2}}});
  const auto read = [](const Tensor& variants, int64_t rank) {
    return RunOpAll("RaggedTensorFromVariant", {variants},
                    {{"input_ragged_rank", int64_t{-1}},
                     {"output_ragged_rank", rank},
                     {"Tvalues", DType::kFloat}});
  };
  const std::vector<Tensor> last = read(rows.Row(2), 1);
  EXPECT_TRUE(Equal(last[0], Longs({0, 1})));
  EXPECT_TRUE(Equal(last[1], Vec({4})));
  const std::vector<Tensor> all = read(rows.Reshaped({1, 3}), 3);
  EXPECT_TRUE(Equal(all[0], Longs({0, 3})));
  EXPECT_TRUE(Equal(all[1], Longs({0, 2, 2, 3})));
  EXPECT_TRUE(Equal(all[2], Longs({0, 1, 3, 4})));
  EXPECT_TRUE(Equal(all[3], Vec({1, 2, 3, 4})));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "has the ragged rank 1", [&] { read(rows, 1); }));
}

TEST(RaggedFillEmptyRows, GivesEachEmptyRowTheDefault) {
  const std::vector<Tensor> got =
      RunOpAll("RaggedFillEmptyRows",
               {Longs({1, 1}), Vec({5, 6}), Tensor::Scalar<int64_t>(3), Tensor::Scalar(9.0F)});
  EXPECT_TRUE(Equal(got[0], Longs({0, 1, 1, 2})));
  EXPECT_TRUE(Equal(got[1], Vec({9, 5, 6, 9})));
  EXPECT_TRUE(Equal(got[2], Vec<bool>({true, false, true})));
  EXPECT_TRUE(Equal(got[3], Longs({1, 2})));
}

}  // namespace
}  // namespace ab
