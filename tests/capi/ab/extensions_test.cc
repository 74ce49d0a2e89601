#include "api/models.h"

namespace anabranch {
namespace {

TEST(Extensions, ASignatureCountsItsPortsAndKnowsItsProbabilities) {
  const Signature digits = Model(kDigits + "model").signature();
  EXPECT_EQ(AB_SignatureNumInputs(digits.get()), 1);
  EXPECT_EQ(AB_SignatureNumOutputs(digits.get()), 1);
  EXPECT_TRUE(detail::Call(AB_SignatureGivesProbabilities, digits.get(), 0));
  const Folder folder;
  const Signature linear = Model(WriteLinearModel(folder, Diagonal(1, 1))).signature();
  EXPECT_FALSE(detail::Call(AB_SignatureGivesProbabilities, linear.get(), 0));
}

TEST(Extensions, ATrainableFunctionWorksOnTheVariablesThatItIsGiven) {
  const Folder folder;
  const Model model(WriteLinearModel(folder, Diagonal(1, 1)));
  const Context context;
  const Variable own(context, Diagonal(1, 7));
  const std::string name =
      detail::Call(AB_ContextAddTrainableSignature, context.get(), model.signature().get());
  EXPECT_EQ(Values(Apply(context, name, {Filled({1, 1}, 2), own.handle()})), Floats{14});
}

TEST(Extensions, ALinkedFunctionGoesWithItsModel) {
  const Folder folder;
  const Context context;
  std::optional<Model> model(WriteLinearModel(folder, Diagonal(1, 3)));
  const std::string name = context.Link(model->signature());
  EXPECT_EQ(Values(Apply(context, name, {Filled({1, 1}, 2)})), Floats{6});
  model.reset();
  EXPECT_TRUE(Fails(TF_NOT_FOUND, name, [&] { Apply(context, name, {Filled({1, 1}, 2)}); }));
}

TEST(Extensions, ParseArraysAndChecksumBytes) {
  const Folder folder;
  WriteNpy(folder / "a.npy", Vector({1, 2}));
  std::ifstream file(folder / "a.npy");
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  EXPECT_EQ(Tensor(detail::Call(AB_ParseNpy, bytes.data(), bytes.size(), "a")), Vector({1, 2}));
  EXPECT_EQ(AB_Crc32c("123456789", 9), 0xe3069283U);
}

TEST(Extensions, WithoutALauncherAProcessIsItsOwnMpiWorld) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto is_alone = [] {
    setenv("OMPI_MCA_btl", "self", 1);
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
    int rank = -1;
    int size = -1;
    detail::Call(AB_MpiWorld, &rank, &size);
    return rank == 0 && size == 1;
  };
  EXPECT_EXIT(_exit(is_alone() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(Extensions, OnlyATensorWhoseMemoryIsTheLibrarysMayMove) {
  alignas(64) float own[16] = {};
  const int64_t size = 16;
  const Tensor borrowed(TF_NewTensor(
      TF_FLOAT, &size, 1, own, sizeof own, [](void*, size_t, void*) {}, nullptr));
  EXPECT_EQ(TF_TensorMaybeMove(borrowed.get()), nullptr);
  const Tensor allocated(TF_AllocateTensor(TF_FLOAT, &size, 1, sizeof own));
  EXPECT_EQ(TF_TensorMaybeMove(allocated.get()), allocated.get());
  const Handle sharer = allocated;
  EXPECT_EQ(TF_TensorMaybeMove(allocated.get()), nullptr);
}

}  // namespace
}  // namespace anabranch
