#include "api/helpers.h"
#include "capi/proto.h"

namespace anabranch {
namespace {

using detail::Call;

TEST(EagerOp, SerializesTheAttributesThatItWasGiven) {
  using proto::Bytes;
  const Context context;
  const Op op(context, "NoOp");
  const unsigned char bools[] = {1, 0};
  TFE_OpSetAttrBoolList(op.get(), "bools", bools, 2);
  TFE_OpSetAttrFloatList(op.get(), "floats", Floats{1, 2}.data(), 2);
  const void* strings[] = {"a", "bcd"};
  const size_t lengths[] = {1, 2};
  TFE_OpSetAttrStringList(op.get(), "strings", strings, lengths, 2);
  const int64_t matrix[] = {2, 3};
  const int64_t* shapes[] = {matrix, nullptr};
  const int ranks[] = {2, 0};
  Call(TFE_OpSetAttrShapeList, op.get(), "shapes", shapes, ranks, 2);
  const std::string seven = proto::Int(3, 7);
  Call(TFE_OpSetAttrValueProto, op.get(), "proto", seven.data(), seven.size());
  TFE_OpSetAttrFunctionName(op.get(), "name", "fg", 1);
  Op neg(context, "Neg");
  const TFE_Op* functions[] = {neg.Attr("T", TF_HALF).get(), neg.get()};
  TFE_OpSetAttrFunction(op.get(), "function", neg.get());
  TFE_OpSetAttrFunctionList(op.get(), "functions", functions, 2);

  const std::string function = Bytes(1, "Neg") + proto::Attr(2, "T", proto::Int(6, TF_HALF));
  const std::string serialized =
      detail::CallForText(TFE_OpAttrsSerialize, TFE_OpGetAttrs(op.get()));
  for (const auto& [name, value] : std::map<std::string, std::string>{
           {"bools", Bytes(1, Bytes(5, {1, 0}))},
           {"floats", Bytes(1, Bytes(4, proto::Packed<float>({1, 2})))},
           {"strings", Bytes(1, Bytes(2, "a") + Bytes(2, "bc"))},
           {"shapes", Bytes(1, Bytes(7, proto::Shape({2, 3})) + Bytes(7, ""))},
           {"proto", seven},
           {"name", Bytes(10, Bytes(1, "f"))},
           {"function", Bytes(10, function)},
           {"functions", Bytes(1, Bytes(9, function) + Bytes(9, function))},
       }) {
    EXPECT_TRUE(proto::Has(serialized, proto::Attr(2, name, value)));
  }
}

TEST(EagerOp, KnowsTheKindsOfItsAttributes) {
  const Context context;
  const Op pool(context, "MaxPool");
  unsigned char is_list = 0;
  EXPECT_EQ(Call(TFE_OpGetAttrType, pool.get(), "ksize", &is_list), TF_ATTR_INT);
  EXPECT_EQ(is_list, 1);
  EXPECT_EQ(Call(TFE_OpNameGetAttrType, context.get(), "MaxPool", "padding", &is_list),
            TF_ATTR_STRING);
  EXPECT_EQ(is_list, 0);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "absent",
                    [&] { Call(TFE_OpGetAttrType, pool.get(), "absent", &is_list); }));
}

TEST(EagerOp, KnowsTheLengthsOfItsLists) {
  Op op(Context(), "ShapeN");
  op.InputList({Vector({1}), Vector({2}), Vector({3})});
  EXPECT_EQ(Call(TFE_OpGetInputLength, op.get(), "input"), 3);
  EXPECT_EQ(Call(TFE_OpGetOutputLength, op.get(), "output"), 3);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "'output'",
                    [&] { Call(TFE_OpGetInputLength, op.get(), "output"); }));
}

TEST(EagerOp, IsResetToAnotherOnAnotherDevice) {
  Op op(Context({.cpus = 2}), "Neg");
  op.Input(Tensor::Scalar(1));
  EXPECT_STREQ(Call(TFE_OpGetDevice, op.get()), "");
  Call(TFE_OpReset, op.get(), "Square", "/device:CPU:1");
  EXPECT_STREQ(Call(TFE_OpGetDevice, op.get()), "/device:CPU:1");
  const Handle square = op.Input(Vector({3})).Run();
  EXPECT_EQ(Values(square), Floats{9});
  EXPECT_EQ(square.device(), op.context().devices()[1]);
}

}  // namespace
}  // namespace anabranch
