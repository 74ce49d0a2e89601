#include <filesystem>

#include "cli/fixture.h"

namespace anabranch {
namespace {

class Plugins : public Cli {
 protected:
  std::string RunWith(const std::string& op, const std::string& plugin) {
    WriteNpy(folder_ / "x.npy", Tensor::Of<float>({3, 2}, {3, 4, 0, 0.5, -9, 0}));
    const std::string shape =
        "attr { key: 'shape' value { shape { dim { size: -1 } dim { size: 2 } } } }";
    const std::string graph =
        folder_.Write("g.pbtxt", Node("x", "Placeholder", {}, shape) + Node("y", op, {"x"}));
    return "run " + graph + " --input " + folder_ / "x.npy" + " --format csv --plugin " + plugin;
  }
};

TEST_F(Plugins, AnOpRunsInAGraphAndOnReplicas) {
  for (const char* how : {"", " --replicas 2"}) {
    ASSERT_EQ(Call(RunWith("ClipRows", CLIP_ROWS) + how), 0) << err_;
    EXPECT_EQ(out_, "y_0,y_1\n0.6,0.8\n0,0.5\n-1,0\n");
  }
}

TEST_F(Plugins, AnOptimizerRewritesFunctionsAndTurnsFusionOff) {
  ASSERT_EQ(Call("inspect --plan " + kModel + " --plugin " CAP_RELU), 0) << err_;
  EXPECT_TRUE(Has(out_, "Relu6"));
  EXPECT_FALSE(Has(out_, "== fuse"));
}

TEST_F(Plugins, AnOptimizerSeesNodesShapesAndOps) {
  ASSERT_EQ(Call(RunWith("Neg", ODD_PLUGIN), "ODD=describes"), 0) << err_;
  EXPECT_TRUE(Has(out_, "preserve xy, fetch 1\n"));
  EXPECT_TRUE(Has(out_, "y 08011211120b08ffffffffffffffffff0112020802\n")) << out_;  // float[?,2]
  EXPECT_TRUE(Has(out_, "NoOp 0a044e6f4f70\n"));
  EXPECT_TRUE(Has(out_, "fetch y\n"));
  EXPECT_TRUE(Has(out_, "x has 0 inputs and 1 output\n"));
  EXPECT_TRUE(Has(out_, "y reads 08011211120b08ffffffffffffffffff0112020802\n"));
}

TEST_F(Plugins, WhatIsBrokenIsNamed) {
  const std::pair<const char*, const char*> cases[] = {{"fails", "not today"},
                                                       {"garbles", "will not be used again"},
                                                       {"drops", "'x"},
                                                       {"invents", "the op 'Nag'"},
                                                       {"misspells", "'flaot' is neither a type"},
                                                       {"is empty", "optimize_func"},
                                                       {"is small", "struct_size is 8"},
                                                       {"is newer", "version 1"}};
  for (const auto& [oddity, message] : cases) {
    EXPECT_EQ(Call(RunWith("Neg", ODD_PLUGIN), std::string("ODD='") + oddity + "'"), 1) << oddity;
    EXPECT_TRUE(Has(err_, message)) << err_;
  }
  EXPECT_TRUE(Refuses(RunWith("Neg", CLASSES_PLUGIN), 1, "TensorFlow's C++ classes"));
  EXPECT_TRUE(Refuses(RunWith("Neg", "README.md"), 1, "cannot load the plugin"));
}

TEST_F(Plugins, TensorFlowTextsLibrariesNeedNotLoad) {
  const std::string library = folder_ / "_normalize_ops.so";
  EXPECT_TRUE(Refuses(RunWith("Neg", library), 1, "cannot load the plugin"));
  std::filesystem::copy_file(CLASSES_PLUGIN, library);
  EXPECT_EQ(Call(RunWith("Neg", library)), 0) << err_;
}

}  // namespace
}  // namespace anabranch
