#include "api/helpers.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::Owned;

using ShapeList = Owned<TF_ShapeAndTypeList, TF_DeleteShapeAndTypeList>;

Shape DimsOf(const TF_ShapeAndType& item) { return {item.dims, item.dims + item.num_dims}; }

TEST(InferShapes, UsesShapesAndValues) {
  const Context context;
  Op fill(context, "Fill");
  const ShapeList inputs(TF_NewShapeAndTypeList(2));
  const Tensor sizes = Tensor::Of<int32_t>({2}, {3, 4});
  TF_Tensor* values[] = {sizes.get(), nullptr};
  TF_ShapeAndTypeList* outputs = nullptr;
  Call(TFE_InferShapes, fill.get(), inputs.get(), values, nullptr, nullptr, &outputs, nullptr);
  EXPECT_EQ(DimsOf(outputs->items[0]), (Shape{3, 4}));
  TF_DeleteShapeAndTypeList(outputs);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "rank 2", [&] {
    Call(TFE_InferShapes, Op(context, "MatMul").get(), inputs.get(), nullptr, nullptr, nullptr,
         &outputs, nullptr);
  }));
}

TEST(InferShapes, AListKeepsTheLastShapeOfEachItem) {
  const ShapeList list(TF_NewShapeAndTypeList(2));
  for (const int i : {0, 1}) TF_ShapeAndTypeListSetShape(list.get(), i, Shape{2, -1}.data(), 2);
  TF_ShapeAndTypeListSetUnknownShape(list.get(), 0);
  TF_ShapeAndTypeListSetDtype(list.get(), 1, TF_INT64);
  EXPECT_EQ(list->items[0].num_dims, -1);
  EXPECT_EQ(DimsOf(list->items[1]), (Shape{2, -1}));
  EXPECT_EQ(list->items[1].dtype, TF_INT64);
}

TEST(InferShapes, TellsWhatAHandleHolds) {
  Op variable(Context(), "VarHandleOp");
  variable.Attr("dtype", TF_INT32).ShapeAttr("shape", {5, 6});
  TF_ShapeAndTypeList* outputs = nullptr;
  TF_ShapeAndTypeList** contents = nullptr;
  Call(TFE_InferShapes, variable.get(), ShapeList(TF_NewShapeAndTypeList(0)).get(), nullptr,
       nullptr, nullptr, &outputs, &contents);
  EXPECT_EQ(ShapeList(outputs)->items[0].dtype, TF_RESOURCE);
  EXPECT_EQ(DimsOf(contents[0]->items[0]), (Shape{5, 6}));
  EXPECT_EQ(contents[0]->items[0].dtype, TF_INT32);
  TF_DeleteShapeAndTypeListArray(contents, 1);
}

}  // namespace
}  // namespace anabranch
