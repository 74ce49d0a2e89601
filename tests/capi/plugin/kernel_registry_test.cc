#include "capi/plugin/define.h"
#include "capi/proto.h"

namespace anabranch {
namespace {

using detail::Call;

template <int kValue>
TF_KernelBuilder* KernelThatGives(const char* op) {
  const auto compute = [](void*, TF_OpKernelContext* context) { Give(context, Vector({kValue})); };
  return TF_NewKernelBuilder(op, "CPU", nullptr, compute, nullptr);
}

TEST(KernelRegistry, ALabelledKernelRunsOnlyForItsLabel) {
  DefineOp("Labelled", {}, {"out: float"});
  TF_KernelBuilder* labelled = KernelThatGives<1>("Labelled");
  TF_KernelBuilder_Label(labelled, "special");
  TF_KernelBuilder_HostMemory(labelled, "out");
  Call(TF_RegisterKernelBuilder, "Labelled", labelled);
  Call(TF_RegisterKernelBuilder, "Labelled", KernelThatGives<2>("Labelled"));
  const Context context;
  EXPECT_EQ(Values(Op(context, "Labelled").Attr("_kernel", "special").Run()), Floats{1});
  EXPECT_EQ(Values(Op(context, "Labelled").Run()), Floats{2});
}

TEST(KernelRegistry, AKernelDefReplacesWhatTheBuilderWasTold) {
  using proto::Bytes;
  DefineOp("ByDefinition", {"x: T"}, {"out: float"}, {"T: type"});
  const std::string only_ints = Bytes(1, "T") + Bytes(2, Bytes(1, Bytes(6, {TF_INT32})));
  const std::string def = Bytes(1, "ByDefinition") + Bytes(2, "CPU") + Bytes(3, only_ints);
  Call(TF_RegisterKernelBuilderWithKernelDef, def.c_str(), "kernel", KernelThatGives<3>("Other"));
  const Context context;
  EXPECT_EQ(Values(Apply(context, "ByDefinition", {Tensor::Scalar(0)})), Floats{3});
  EXPECT_TRUE(
      Fails(TF_NOT_FOUND, "T=float", [&] { Apply(context, "ByDefinition", {Vector({0})}); }));
}

TEST(KernelRegistry, ADeletedBuilderRegistersNothing) {
  DefineOp("Abandoned", {}, {"out: float"});
  TF_DeleteKernelBuilder(KernelThatGives<4>("Abandoned"));
  EXPECT_TRUE(
      Fails(TF_NOT_FOUND, "no plugin has registered", [] { Apply(Context(), "Abandoned", {}); }));
}

}  // namespace
}  // namespace anabranch
