#include <atomic>
#include <thread>

#include "capi/plugin/define.h"

namespace anabranch {
namespace {

using detail::Call;

TEST(Plugin, ReadsEveryKindOfAttribute) {
  DefineOp("Attributes", {"xs: N * T"}, {"out: string"},
           {"N: int >= 2", "T: {float32, realnumbertype}", "mode: {'a', \"b c\"} = 'b c'",
            "sizes: list(int) >= 1 = [3, 4]", "flag: bool = true",
            "kinds: list({half, int32}) = [DT_HALF]", "form: shape = { dim { size: 5 } }",
            "words: list(string) = ['x', 'yz']"});
  const auto create = [](TF_OpKernelConstruction* context) -> void* {
    int32_t count = 0, total = 0, sizes[2] = {};
    Call(TF_OpKernelConstruction_GetAttrSize, context, "words", &count, &total);
    Call(TF_OpKernelConstruction_GetAttrInt32List, context, "sizes", sizes, 2);
    char mode[8] = {};
    Call(TF_OpKernelConstruction_GetAttrString, context, "mode", mode, 7);
    int64_t form = 0;
    Call(TF_OpKernelConstruction_GetAttrTensorShape, context, "form", &form, 1);
    TF_DataType kind{};
    Call(TF_OpKernelConstruction_GetAttrTypeList, context, "kinds", &kind, 1);
    EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "flag",
                      [&] { Call(TF_OpKernelConstruction_GetAttrInt64, context, "flag", &form); }));
    return new std::string(mode + ToString(Shape{count, total, sizes[0], sizes[1], form, kind}));
  };
  DefineKernel(
      "Attributes",
      [](void* text, TF_OpKernelContext* context) {
        Give(context, Tensor::Scalar(*static_cast<std::string*>(text)));
      },
      create, [](void* text) { delete static_cast<std::string*>(text); });
  const Context context;
  EXPECT_EQ(
      Op(context, "Attributes").InputList({Vector({1}), Vector({2})}).Run().Resolve().strings()[0],
      "b c[2,3,3,4,5,19]");
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "at least 2",
                    [&] { Op(context, "Attributes").InputList({Vector({1})}).Run(); }));
}

TEST(Plugin, RefusesWrongDefinitions) {
  EXPECT_TRUE(Fails(TF_ALREADY_EXISTS, "MatMul", [] { DefineOp("MatMul", {}, {}); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "no int attribute 'N'",
                    [] { DefineOp("A", {"x: N * float"}, {}); }));
  EXPECT_TRUE(
      Fails(TF_INVALID_ARGUMENT, "n: int = 'x'", [] { DefineOp("A", {}, {}, {"n: int = 'x'"}); }));
  EXPECT_TRUE(
      Fails(TF_INVALID_ARGUMENT, "used twice", [] { DefineOp("A", {"x: float"}, {"x: float"}); }));
  EXPECT_TRUE(Fails(TF_UNIMPLEMENTED, "built-in",
                    [] { DefineKernel("Neg", [](void*, TF_OpKernelContext*) {}); }));
}

TEST(Plugin, EachDeviceHasItsOwnStateUntilItsContextGoes) {
  static std::atomic<int> alive = 0;
  DefineOp("Count", {"x: float"}, {"count: float"});
  DefineKernel(
      "Count",
      [](void* count, TF_OpKernelContext* context) {
        Give(context,
             Vector({++*static_cast<float*>(count), static_cast<float>(TF_GetDeviceId(context))}));
      },
      [](TF_OpKernelConstruction*) -> void* { return ++alive, new float(0); },
      [](void* count) { --alive, delete static_cast<float*>(count); });
  {
    const Context context({.cpus = 2});
    const ParallelDevice device(context);
    Apply(context, "Count", {Vector({0})});
    EXPECT_EQ(
        ComponentValues(Apply(context, "Count", {device.Pack({Vector({0, 0}), Vector({0})})})),
        (std::vector<Floats>{{2, 0}, {1, 1}}));
    EXPECT_EQ(alive, 2);
  }
  EXPECT_EQ(alive, 0);
}

TEST(Plugin, TypesAndPrioritiesChooseTheKernel) {
  DefineOp("Which", {"x: T"}, {"out: float"}, {"T: type"});
  const auto add = [](TF_DataType type, int priority, void (*compute)(void*, TF_OpKernelContext*)) {
    TF_KernelBuilder* builder = TF_NewKernelBuilder("Which", "CPU", nullptr, compute, nullptr);
    Call(TF_KernelBuilder_TypeConstraint, builder, "T", type);
    TF_KernelBuilder_Priority(builder, priority);
    Call(TF_RegisterKernelBuilder, "Which", builder);
  };
  add(TF_FLOAT, 0, [](void*, TF_OpKernelContext* context) { Give(context, Vector({1})); });
  add(TF_FLOAT, 1, [](void*, TF_OpKernelContext* context) { Give(context, Vector({2})); });
  add(TF_INT32, 0, [](void*, TF_OpKernelContext*) {});
  const Context context;
  EXPECT_EQ(Values(Apply(context, "Which", {Vector({0})})), Floats{2});
  EXPECT_TRUE(Fails(TF_INTERNAL, "did not set output 0",
                    [&] { Apply(context, "Which", {Tensor::Scalar(0)}); }));
  EXPECT_TRUE(
      Fails(TF_NOT_FOUND, "T=bool", [&] { Apply(context, "Which", {Tensor::Scalar(true)}); }));
}

TEST(Plugin, ARunWaitsForAnAsynchronousKernel) {
  static std::thread helper;
  DefineOp("Later", {}, {"out: float"});
  const auto compute = [](void*, TF_OpKernelContext* context, TF_AsyncOpKernelDoneCallback* done) {
    helper = std::thread([=] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      Give(context, Vector({7}));
      TF_RunAsyncOpKernelDoneCallback(done);
    });
  };
  Call(TF_RegisterKernelBuilder, "Later",
       TF_NewAsyncKernelBuilder("Later", "CPU", nullptr, compute, nullptr));
  EXPECT_EQ(Values(Apply(Context(), "Later", {})), Floats{7});
  helper.join();
}

TEST(Plugin, KernelsChangeVariablesButNotWhatWasReadFromThem) {
  DefineOp("Double", {"variable: resource"}, {});
  DefineKernel("Double", [](void*, TF_OpKernelContext* context) {
    const int input = 0;
    TF_VariableInputLockHolder* lock = nullptr;
    Call(TF_MaybeLockVariableInputMutexesInOrder, context, true, false, &input, 1, nullptr, &lock);
    TF_Tensor* elements = nullptr;
    Call(TF_GetInputTensorFromVariable, context, 0, true, false, false, nullptr, &elements);
    for (const Tensor owned(elements); float& x : owned.values<float>()) x *= 2;
    TF_ReleaseVariableInputLockHolder(lock);
  });
  DefineOp("Replace", {"variable: resource", "value: float"}, {});
  DefineKernel("Replace", [](void*, TF_OpKernelContext* context) {
    Call(TF_AssignVariable, context, 0, 1, false, nullptr);
  });

  const Context context;
  const Variable variable(context, Vector({1, 2}));
  const Trace twice(context, {}, [&](const Handles&) -> Handles {
    const Handle before = variable.Read();
    Op(context, "Double").Input(variable.handle()).RunAll(0);
    const Handle after = variable.Read();
    Op(context, "Replace").Input(variable.handle()).Input(Vector({5, 6, 7})).RunAll(0);
    return {before, after, variable.Read()};
  });
  const Handles values = twice({});
  EXPECT_EQ(Values(values[0]), (Floats{1, 2}));
  EXPECT_EQ(Values(values[1]), (Floats{2, 4}));
  EXPECT_EQ(Values(values[2]), (Floats{5, 6, 7}));
}

TEST(Plugin, ALibraryListsItsOpsAndMayBeLoadedTwice) {
  for (int i = 0; i < 2; ++i) {
    const detail::Owned<TF_Library, TF_DeleteLibraryHandle> library(
        Call(TF_LoadLibrary, CLIP_ROWS));
    const TF_Buffer ops = TF_GetOpList(library.get());
    EXPECT_EQ(std::string_view(static_cast<const char*>(ops.data), ops.length).find("ClipRows"), 4);
  }
  const Context context;
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "rank must be 2",
                    [&] { Apply(context, "ClipRows", {Vector({1})}); }));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "must be positive", [&] {
    Op(context, "ClipRows").Input(Tensor::Zeros(TF_FLOAT, {1, 1})).Attr("limit", 0.F).Run();
  }));
}

TEST(Plugin, AfterABrokenOptimizerTheProcessGoesOn) {
  setenv("ODD", "garbles", 1);
  LoadPlugin(ODD_PLUGIN);
  EXPECT_TRUE(
      Fails(TF_INVALID_ARGUMENT, "will not be used again", [] { Model(kDigits + "model"); }));
  EXPECT_TRUE(Near(Model(kDigits + "model")
                       .signature()
                       .Run({{"pixels", ReadNpy(kDigits + "pixels.npy")}})
                       .at("probabilities"),
                   ReadNpy(kDigits + "probabilities.npy"), 1e-5));
}

}  // namespace
}  // namespace anabranch
