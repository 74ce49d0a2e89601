#include "capi/fixture.h"
#include "capi/plugin/define.h"
#include "capi/proto.h"

namespace anabranch {
namespace {

using detail::Call;
using KernelConstruction = capi_test::Fixture;

// `create` runs before the kernel, whose output shows that it has.
void DefineConstructed(const char* op, const Specs& attrs,
                       void* (*create)(TF_OpKernelConstruction*)) {
  DefineOp(op, {}, {"out: float"}, attrs);
  DefineKernel(
      op,
      [](void* state, TF_OpKernelContext* context) {
        Give(context, Vector({state == nullptr ? 0.F : 1.F}));
      },
      create);
}

TEST_F(KernelConstruction, ReadsScalars) {
  DefineConstructed(
      "Scalars",
      {"flag: bool = true", "small: int = -7", "large: int = 4294967296", "kind: type = DT_HALF"},
      [](TF_OpKernelConstruction* node) -> void* {
        TF_Bool flag = 0;
        Call(TF_OpKernelConstruction_GetAttrBool, node, "flag", &flag);
        EXPECT_EQ(flag, 1);
        int32_t number = 0;
        Call(TF_OpKernelConstruction_GetAttrInt32, node, "small", &number);
        EXPECT_EQ(number, -7);
        EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "does not fit", [&] {
          Call(TF_OpKernelConstruction_GetAttrInt32, node, "large", &number);
        }));
        TF_DataType kind{};
        Call(TF_OpKernelConstruction_GetAttrType, node, "kind", &kind);
        EXPECT_EQ(kind, TF_HALF);
        EXPECT_TRUE(Call(TF_OpKernelConstruction_HasAttr, node, "kind"));
        EXPECT_FALSE(Call(TF_OpKernelConstruction_HasAttr, node, "absent"));
        return node;
      });
  EXPECT_EQ(Fetch(Add(graph_, "Scalars", "node")), Floats{1});
}

TEST_F(KernelConstruction, ReadsAsMuchOfAListAsThereIsRoomFor) {
  DefineConstructed(
      "Lists",
      {"flags: list(bool) = [false, true]", "sizes: list(int) = [4294967296, 2, 3]",
       "rates: list(float) = [0.5]", "words: list(string) = ['x', 'yz']"},
      [](TF_OpKernelConstruction* node) -> void* {
        std::vector<TF_Bool> flags(2, 9);
        Call(TF_OpKernelConstruction_GetAttrBoolList, node, "flags", flags.data(), 2);
        EXPECT_EQ(flags, (std::vector<TF_Bool>{0, 1}));
        Shape sizes(3);
        Call(TF_OpKernelConstruction_GetAttrInt64List, node, "sizes", sizes.data(), 2);
        EXPECT_EQ(sizes, (Shape{4294967296, 2, 0}));
        Floats rates(2);
        Call(TF_OpKernelConstruction_GetAttrFloatList, node, "rates", rates.data(), 2);
        EXPECT_EQ(rates, (Floats{0.5, 0}));
        char* words[2] = {};
        size_t lengths[2] = {};
        char storage[3] = {};
        const auto read = [&](size_t room) {
          Call(TF_OpKernelConstruction_GetAttrStringList, node, "words", words, lengths, 2, storage,
               room);
        };
        EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "2 bytes", [&] { read(2); }));
        read(3);
        EXPECT_EQ(std::string(words[0], lengths[0]) + "," + std::string(words[1], lengths[1]),
                  "x,yz");
        return node;
      });
  EXPECT_EQ(Fetch(Add(graph_, "Lists", "node")), Floats{1});
}

TEST_F(KernelConstruction, ReadsTensors) {
  DefineConstructed("Tables", {"one: tensor", "many: list(tensor)"},
                    [](TF_OpKernelConstruction* node) -> void* {
                      TF_Tensor* tensors[2] = {};
                      Call(TF_OpKernelConstruction_GetAttrTensor, node, "one", tensors);
                      EXPECT_EQ(Tensor(tensors[0]), Vector({1}));
                      Call(TF_OpKernelConstruction_GetAttrTensorList, node, "many", tensors, 2);
                      EXPECT_EQ(Tensor(tensors[0]), Vector({2, 3}));
                      EXPECT_EQ(Tensor(tensors[1]), Vector({1}));
                      return node;
                    });
  const auto set_attrs = [](TF_OperationDescription* node) {
    const Tensor one = Vector({1}), two = Vector({2, 3});
    TF_Tensor* many[] = {two.get(), one.get()};
    Call(TF_SetAttrTensor, node, "one", one.get());
    Call(TF_SetAttrTensorList, node, "many", many, 2);
  };
  EXPECT_EQ(Fetch(Add(graph_, "Tables", "node", {}, set_attrs)), Floats{1});
}

TEST_F(KernelConstruction, SeesItsNodeAndTheFunctionThatItNames) {
  DefineConstructed("Caller", {"f: func"}, [](TF_OpKernelConstruction* node) -> void* {
    using capi_test::Buffer;
    using proto::Bytes;
    EXPECT_EQ(TextOf(TF_OpKernelConstruction_GetName(node)), "node");
    EXPECT_EQ(BytesOf(Buffer(Call(TF_OpKernelConstruction_GetAttrFunction, node, "f"))),
              Bytes(1, "callee"));
    EXPECT_EQ(
        BytesOf(Buffer(Call(TF_OpKernelConstruction_GetNodeDef, node))),
        Bytes(1, "node") + Bytes(2, "Caller") + proto::Attr(5, "f", Bytes(10, Bytes(1, "callee"))));
    return node;
  });
  const auto set_attrs = [](auto* node) { TF_SetAttrFuncName(node, "f", "callee", 6); };
  EXPECT_EQ(Fetch(Add(graph_, "Caller", "node", {}, set_attrs)), Floats{1});
}

TEST_F(KernelConstruction, MayRefuseAnAttribute) {
  DefineConstructed("Choosy", {"rate: float"}, [](TF_OpKernelConstruction* node) -> void* {
    float rate = 0;
    Call(TF_OpKernelConstruction_GetAttrFloat, node, "rate", &rate);
    const detail::Owned<TF_Status, TF_DeleteStatus> status(TF_NewStatus());
    TF_SetStatus(status.get(), TF_OUT_OF_RANGE, "too fast");
    if (rate > 1) TF_OpKernelConstruction_Failure(node, status.get());
    return node;
  });
  const auto run = [&](const char* name, float rate) {
    return Fetch(
        Add(graph_, "Choosy", name, {}, [&](auto* node) { TF_SetAttrFloat(node, "rate", rate); }));
  };
  EXPECT_EQ(run("slow", 0.5), Floats{1});
  run("fast", 1.5);
  EXPECT_TRUE(Is(TF_OUT_OF_RANGE, "too fast"));
}

}  // namespace
}  // namespace anabranch
