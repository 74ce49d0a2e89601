#include "capi/fixture.h"
#include "capi/proto.h"

namespace capi_test {
namespace {

class Imports : public Fixture {
 protected:
  // Imports nodes "first" and "second", of which the second runs after the first, and gives the
  // second.
  TF_Operation* Import(const std::string& more_of_second = "") {
    using proto::Bytes;
    const std::string bytes =
        Bytes(1, Bytes(1, "first") + Bytes(2, "NoOp") + Bytes(4, "/cpu:0")) +
        Bytes(1, Bytes(1, "second") + Bytes(2, "NoOp") + Bytes(3, "^first") + more_of_second);
    const Buffer definition(TF_NewBufferFromString(bytes.data(), bytes.size()));
    const Owned<TF_ImportGraphDefResults, TF_DeleteImportGraphDefResults> results(
        TF_GraphImportGraphDefWithResults(graph_, definition, options_, status_));
    if (results == nullptr) return nullptr;
    int count = 0;
    TF_Operation** returned = nullptr;
    TF_ImportGraphDefResultsReturnOperations(results, &count, &returned);
    return count == 1 ? returned[0] : nullptr;
  }

  static std::string RunsAfter(TF_Operation* node) {
    TF_Operation* before = nullptr;
    return TF_OperationGetControlInputs(node, &before, 1) == 1 ? TF_OperationName(before) : "";
  }

  void SetUp() override { TF_ImportGraphDefOptionsAddReturnOperation(options_, "second"); }

  Owned<TF_ImportGraphDefOptions, TF_DeleteImportGraphDefOptions> options_{
      TF_NewImportGraphDefOptions()};
};

TEST_F(Imports, CountWhatTheyAreToReturn) {
  for (const int index : {0, 1}) TF_ImportGraphDefOptionsAddReturnOutput(options_, "x", index);
  EXPECT_EQ(TF_ImportGraphDefOptionsNumReturnOutputs(options_), 2);
  EXPECT_EQ(TF_ImportGraphDefOptionsNumReturnOperations(options_), 1);
}

TEST_F(Imports, RenameNodesOnlyIfAsked) {
  EXPECT_STREQ(TF_OperationName(Import()), "second");
  EXPECT_EQ(Import(), nullptr);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "first"));
  TF_ImportGraphDefOptionsSetUniquifyNames(options_, 1);
  TF_Operation* second = Import();
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_STREQ(TF_OperationName(second), "second_1");
  EXPECT_EQ(RunsAfter(second), "first_1");
}

TEST_F(Imports, GiveTheDefaultDeviceToNodesThatHaveNone) {
  TF_ImportGraphDefOptionsSetDefaultDevice(options_, "/cpu:1");
  EXPECT_STREQ(TF_OperationDevice(Import()), "/cpu:1");
  EXPECT_STREQ(TF_OperationDevice(TF_GraphOperationByName(graph_, "first")), "/cpu:0");
}

TEST_F(Imports, RunAfterAnOperationOfTheGraph) {
  TF_ImportGraphDefOptionsAddControlDependency(options_, Add(graph_, "NoOp", "own").oper);
  EXPECT_EQ(RunsAfter(Import()), "first");
  EXPECT_EQ(RunsAfter(TF_GraphOperationByName(graph_, "first")), "own");
}

TEST_F(Imports, ReplaceAControlInput) {
  TF_ImportGraphDefOptionsRemapControlDependency(options_, "first",
                                                 Add(graph_, "NoOp", "own").oper);
  EXPECT_EQ(RunsAfter(Import()), "own");
}

TEST_F(Imports, NeverCheckColocations) {
  TF_ImportGraphDefOptionsSetValidateColocationConstraints(options_, 1);
  EXPECT_NE(Import(proto::Attr(5, "_class", proto::Bytes(1, proto::Bytes(2, "loc:@absent")))),
            nullptr);
}

}  // namespace
}  // namespace capi_test
