#include "capi/fixture.h"
#include "capi/proto.h"

namespace capi_test {
namespace {

using OpLists = Fixture;

TEST_F(OpLists, HaveACpuKernelForEachOp) {
  const auto kernel = [](const char* op) {
    return proto::Bytes(1, proto::Bytes(1, op) + proto::Bytes(2, "CPU"));
  };
  EXPECT_EQ(BytesOf(Buffer(TF_GetRegisteredKernelsForOp("MatMul", status_))), kernel("MatMul"));
  EXPECT_EQ(BytesOf(Buffer(TF_GetRegisteredKernelsForOp("Absent", status_))), "");
  const std::string all = BytesOf(Buffer(TF_GetAllRegisteredKernels(status_)));
  for (const char* op : {"Abs", "MatMul", "ZerosLike"}) EXPECT_TRUE(proto::Has(all, kernel(op)));
}

TEST_F(OpLists, TakeDocumentationUntilItIsFirstRead) {
  const Owned<TF_ApiDefMap, TF_DeleteApiDefMap> map(
      TF_NewApiDefMap(Buffer(TF_GetAllOpList()), status_));
  const std::string text = "op { graph_op_name: 'Neg' summary: 'Flips the sign.' }";
  TF_ApiDefMapPut(map, text.data(), text.size(), status_);
  const Buffer neg(TF_ApiDefMapGet(map, "Neg", 3, status_));
  ASSERT_NE(neg.get(), nullptr);
  EXPECT_TRUE(BytesOf(neg).starts_with(proto::Bytes(1, "Neg")));
  EXPECT_TRUE(proto::Has(BytesOf(neg), proto::Bytes(7, "Flips the sign.")));
  EXPECT_EQ(TF_ApiDefMapGet(map, "Absent", 6, status_), nullptr);
  TF_ApiDefMapPut(map, text.data(), text.size(), status_);
  EXPECT_TRUE(Is(TF_FAILED_PRECONDITION));
}

}  // namespace
}  // namespace capi_test
