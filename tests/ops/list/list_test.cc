#include "framework/prepared.h"
#include "ops/array/literals.h"
#include "ops/list/containers.h"

namespace ab {
namespace {

constexpr DType kFloat = DType::kFloat;

Attrs OfFloats() { return {{"element_dtype", kFloat}}; }
Tensor AnyShape() { return Int(-1); }

Tensor Reserve(int32_t length) {
  return RunOp("TensorListReserve", {AnyShape(), Int(length)}, OfFloats());
}
Tensor ListOfRows(const Tensor& tensor) {
  return RunOp("TensorListFromTensor", {tensor, AnyShape()});
}
Tensor Stack(const Tensor& list) {
  return RunOp("TensorListStack", {list, AnyShape()}, OfFloats());
}

TEST(TensorList, HoldsATensorsRows) {
  const Tensor list = RunOp("TensorListFromTensor", {Iota({3, 2}), IntVector({-1})});
  EXPECT_TRUE(Equal(RunOp("TensorListLength", {list}), Int(3)));
  EXPECT_TRUE(Equal(RunOp("TensorListElementShape", {list}, {{"shape_type", DType::kInt32}}),
                    IntVector({-1})));
  EXPECT_TRUE(Equal(RunOp("TensorListGetItem", {list, Int(1), AnyShape()}, OfFloats()),
                    FloatVector({2, 3})));
  EXPECT_TRUE(Equal(RunOp("TensorListGather", {list, IntVector({2, 0}), AnyShape()}, OfFloats()),
                    FloatArray({2, 2}, {4, 5, 0, 1})));
  EXPECT_TRUE(Equal(Stack(RunOp("TensorListResize", {list, Int(2)})), Iota({2, 2})));
  EXPECT_TRUE(Equal(Stack(RunOp("ZerosLike", {list})), Tensor::Zeros(kFloat, {3, 2})));
  EXPECT_TRUE(Refuses("no element 3", "TensorListGetItem", {list, Int(3), AnyShape()}, OfFloats()));
  EXPECT_TRUE(Refuses("cannot put float[] in a list of float[?]", "TensorListSetItem",
                      {list, Int(0), Float(1)}));
}

TEST(TensorList, ReadsUnsetItemsAsZerosShapedLikeTheOthers) {
  EXPECT_TRUE(
      Refuses("complete 'element_shape'", "TensorListStack", {Reserve(2), AnyShape()}, OfFloats()));
  const Tensor list = RunOp("TensorListSetItem", {Reserve(2), Int(1), FloatVector({1, 2})});
  EXPECT_TRUE(Equal(Stack(list), FloatArray({2, 2}, {0, 0, 1, 2})));
  const Tensor ragged = RunOp("TensorListSetItem", {list, Int(0), Iota({3})});
  EXPECT_TRUE(Refuses("must share a shape", "TensorListStack", {ragged, AnyShape()}, OfFloats()));
}

TEST(TensorListSetItem, WorksInPlaceOnlyWhenNothingElseSeesTheList) {
  Tensor list = ListOfRows(Iota({2}));
  Tensor index = Int(0);
  Tensor item = Float(7);
  const auto set = [&] {
    Tensor result;
    const std::array inputs = {&list, &index, &item};
    DynamicOp op(Instantiate(GetOp("TensorListSetItem"), OfFloats()));
    op.PrepareFor(inputs).Run(inputs, std::array{&result}, Environment::Sealed(), /*donated=*/1);
    list = std::move(result);
  };
  const Tensor seen = list;
  set();
  EXPECT_TRUE(Equal(Stack(seen), Iota({2})));
  const TensorList* copy = &list.object<TensorList>();
  index = Int(1);
  set();
  EXPECT_EQ(&list.object<TensorList>(), copy);
  EXPECT_TRUE(Equal(Stack(list), FloatVector({7, 7})));
}

TEST(TensorList, IsAStackWithALimit) {
  const Tensor empty = RunOp("EmptyTensorList", {AnyShape(), Int(1)}, OfFloats());
  const Tensor full = RunOp("TensorListPushBack", {empty, Iota({2})});
  EXPECT_TRUE(Refuses("is full", "TensorListPushBack", {full, Iota({2})}));
  const std::vector<Tensor> popped = RunOpAll("TensorListPopBack", {full, AnyShape()}, OfFloats());
  EXPECT_TRUE(Equal(popped[1], Iota({2})));
  EXPECT_TRUE(Refuses("is empty", "TensorListPopBack", {popped[0], AnyShape()}, OfFloats()));
}

TEST(TensorListScatter, GrowsToFitUnlessGivenALength) {
  const Tensor rows = FloatVector({5, 6});
  const Tensor indices = IntVector({2, 0});
  EXPECT_TRUE(Equal(Stack(RunOp("TensorListScatter", {rows, indices, AnyShape()})),
                    FloatVector({6, 0, 5})));
  EXPECT_TRUE(Equal(Stack(RunOp("TensorListScatterV2", {rows, indices, AnyShape(), Int(4)})),
                    FloatVector({6, 0, 5, 0})));
  EXPECT_TRUE(Equal(
      Stack(RunOp("TensorListScatterIntoExistingList", {ListOfRows(Iota({2})), rows, indices})),
      FloatVector({6, 1, 5})));
  EXPECT_TRUE(Refuses("not in [0, 2)", "TensorListScatterV2", {rows, indices, AnyShape(), Int(2)}));
}

TEST(TensorListConcat, UndoesSplit) {
  const Tensor lengths = Tensor::Vector<int64_t>({2, 0, 1});
  const Tensor list = RunOp("TensorListSplit", {Iota({3, 2}), AnyShape(), lengths});
  const std::vector<Tensor> joined = RunOpAll("TensorListConcat", {list}, OfFloats());
  EXPECT_TRUE(Equal(joined[0], Iota({3, 2})));
  EXPECT_TRUE(Equal(joined[1], lengths));
  EXPECT_TRUE(
      Equal(RunOp("TensorListConcatV2", {Reserve(3), IntVector({-1, 2}), lengths}, OfFloats()),
            Tensor::Zeros(kFloat, {3, 2})));
  EXPECT_TRUE(Refuses("add up to 3", "TensorListSplit", {Iota({4}), AnyShape(), lengths}));
}

Fact InferFact(std::string_view op, const std::vector<Fact>& inputs) {
  std::vector<DType> types;
  std::vector<const Fact*> facts;
  for (const Fact& input : inputs) {
    types.push_back(input.dtype);
    facts.push_back(&input);
  }
  return Infer(*InstantiateFor(GetOp(op), types, OfFloats()), facts).outputs[0];
}

TEST(TensorList, RulesLearnShapesFromWhatIsStored) {
  const Fact index = {DType::kInt32, {}};
  const Fact reserved = InferFact("TensorListReserve", {Known(IntVector({-1, 3})), Known(Int(5))});
  const Fact once = InferFact("TensorListSetItem", {reserved, index, {kFloat, {2, 3}}});
  const Fact in_loop = Either(reserved, once);
  EXPECT_EQ(InferFact("TensorListStack", {in_loop, Known(AnyShape())}).shape, (Shape{5, 2, 3}));
  const Fact twice = InferFact("TensorListSetItem", {once, index, {kFloat, {4, 3}}});
  EXPECT_EQ(InferFact("TensorListGetItem", {twice, index, Known(AnyShape())}).shape,
            (Shape{kUnknown, 3}));
}

TEST(Optional, HoldsComponentsOrNothing) {
  const Attrs attrs = {{"output_types", std::vector{kFloat}},
                       {"output_shapes", std::vector{Shape{2}}}};
  const Tensor some = RunOp("OptionalFromValue", {FloatVector({1, 2})});
  const Tensor none = RunOp("OptionalNone", {});
  EXPECT_TRUE(RunOp("OptionalHasValue", {some}).scalar<bool>());
  EXPECT_FALSE(RunOp("OptionalHasValue", {none}).scalar<bool>());
  EXPECT_TRUE(Equal(RunOp("OptionalGetValue", {some}, attrs), FloatVector({1, 2})));
  EXPECT_TRUE(
      Equal(RunOp("OptionalGetValue", {RunOp("ZerosLike", {some})}, attrs), FloatVector({0, 0})));
  EXPECT_TRUE(Refuses("no value", "OptionalGetValue", {none}, attrs));
}

TEST(TensorArray, GrowsAndKeepsElementsIfAskedTo) {
  const Attrs dtype = {{"dtype", kFloat}};
  const Tensor flow = Float(0);
  const Tensor array =
      RunOp("TensorArrayV3", {Int(0)},
            {{"dtype", kFloat}, {"dynamic_size", true}, {"clear_after_read", false}});
  RunOp("TensorArrayScatterV3", {array, IntVector({1, 0}), FloatArray({2, 2}, {2, 3, 0, 1}), flow});
  RunOp("TensorArrayWriteV3", {array, Int(2), FloatVector({4}), flow});
  EXPECT_TRUE(Equal(RunOp("TensorArraySizeV3", {array, flow}), Int(3)));
  EXPECT_TRUE(
      Equal(RunOp("TensorArrayGatherV3", {array, IntVector({0, 1}), flow}, dtype), Iota({2, 2})));
  EXPECT_TRUE(Equal(RunOp("TensorArrayConcatV3", {array, flow}, dtype), Iota({5})));
  EXPECT_TRUE(Refuses("already", "TensorArrayWriteV3", {array, Int(2), Iota({1}), flow}));
}

TEST(TensorArray, ClearsWhatIsReadAndCanBeClosed) {
  const Attrs dtype = {{"dtype", kFloat}};
  const Tensor flow = Float(0);
  const Tensor array = RunOp("TensorArrayV3", {Int(2)}, dtype);
  RunOp("TensorArraySplitV3", {array, Iota({3}), Tensor::Vector<int64_t>({1, 2}), flow});
  EXPECT_TRUE(Equal(RunOp("TensorArrayReadV3", {array, Int(1), flow}, dtype), FloatVector({1, 2})));
  EXPECT_TRUE(Refuses("clear_after_read", "TensorArrayReadV3", {array, Int(1), flow}, dtype));
  EXPECT_TRUE(Refuses("no element 2", "TensorArrayWriteV3", {array, Int(2), Iota({1}), flow}));
  RunOp("TensorArrayCloseV3", {array});
  EXPECT_TRUE(Refuses("closed", "TensorArraySizeV3", {array, flow}));
}

}  // namespace
}  // namespace ab
