#include <cstdlib>

#include "api/models.h"

namespace anabranch {
namespace {

class PrecisionOfAModel : public testing::Test {
 protected:
  Tensor Run(const std::string& precision, const Tensor& x) const {
    return Model(path_, {.precision = precision}).signature().Run({{"x", x}}).at("y");
  }

  const Folder folder_;
  const std::string path_ = WriteLinearModel(folder_, Waves({256, 200}));
  const Tensor x_ = Waves({9, 256});
};

TEST_F(PrecisionOfAModel, IsExactUnlessAnotherIsAskedFor) {
  const Tensor exact = Run("", x_);
  EXPECT_EQ(Run("f32", x_), exact);
  EXPECT_EQ(Run("int8", x_) != exact, HasFastInt8());
  for (const char* precision : {"int8", "bf16"}) {
    const Tensor narrow = Run(precision, x_);
    EXPECT_TRUE(Near(narrow, exact, 0.3F));
    EXPECT_TRUE(Near(Run(precision, SliceRows(x_, 4, 5)), SliceRows(narrow, 4, 5), 1e-4F));
    EXPECT_EQ(Run(precision, SliceRows(x_, 0, 0)).size(), 0);
  }
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "f32, bf16 or int8", [&] { Run("int4", x_); }));
}

TEST_F(PrecisionOfAModel, ComesFromTheEnvironmentUnlessTheProgramChooses) {
  const Tensor exact = Run("f32", x_);
  setenv("ANABRANCH_PRECISION", "int8", 1);
  EXPECT_EQ(Run("", x_), Run("int8", x_));
  EXPECT_EQ(Run("f32", x_), exact);
  setenv("ANABRANCH_PRECISION", "fast", 1);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "ANABRANCH_PRECISION", [&] { Run("", x_); }));
  unsetenv("ANABRANCH_PRECISION");
}

TEST_F(PrecisionOfAModel, FollowsItsWeightsAndItsReplicas) {
  const Model model(path_, {.precision = "int8"});
  const Context context({.cpus = 2});
  EXPECT_TRUE(Near(ParallelDevice(context).Run(model.signature(), {{"x", x_}}).at("y"),
                   Run("int8", x_), 1e-4F));
  model.signature().Run({{"x", x_}});
  EXPECT_EQ(model.ReadVariable(0), Waves({256, 200}));
  model.WriteVariable(0, Filled({256, 200}, 0));
  EXPECT_EQ(model.signature().Run({{"x", x_}}).at("y"), Filled({9, 200}, 0));
}

}  // namespace
}  // namespace anabranch
