// What needs no plugin. tests/pjrt has the rest.
#include "api/helpers.h"

namespace anabranch {
namespace {

TEST(Pjrt, AFailedLoadLeavesTheCpu) {
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "/no/plugin.so", [] { LoadPjrtPlugin("/no/plugin.so,a=1"); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "no device 'GPU:0'",
                    [] { Model(kDigits + "model", {.device = "GPU"}); }));
  EXPECT_TRUE(Context().accelerators().empty());
  EXPECT_EQ(Model(kDigits + "model").device(), Context().devices()[0]);
}

TEST(Pjrt, StableHloHasTheInputsShapeAndTheWeights) {
  const std::string text = Model(kDigits + "model")
                               .signature()
                               .ToStableHlo({{"pixels", ReadNpy(kDigits + "pixels.npy")}});
  EXPECT_NE(text.find("-> (tensor<359x10xf32>) {"), std::string::npos);
  EXPECT_NE(text.find("dense<\"0x"), std::string::npos);
}

}  // namespace
}  // namespace anabranch
