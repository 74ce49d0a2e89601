#include "framework/prepared.h"
#include "support/file_ops.h"
#include "support/testing.h"

namespace ab {
namespace {

TEST(FileOps, AreAllInTheListThatEveryDoorIsTestedAgainst) {
  std::vector<std::string> marked;
  for (const OpDef* op : AllOps()) {
    if (op->uses_files) marked.emplace_back(op->name());
  }
  std::vector<std::string> listed;
  for (const FileOp& op : FileOps()) listed.push_back(op.name);
  EXPECT_EQ(marked, listed);
}

TEST(FileOps, ReachNothingUnlessTheirRunAllowsIt) {
  EXPECT_TRUE(Fails(Code::kPermissionDenied, "no file may be used",
                    [] { RunOnce("ReadFile", {Tensor::Scalar<String>("README.md")}); }));
}

}  // namespace
}  // namespace ab
