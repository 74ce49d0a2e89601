#include "api/helpers.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::Owned;

TEST(CallersMemory, IsUsedInPlaceAndReleased) {
  const auto values = std::make_shared<Floats>(Floats{0, 1, 2});
  {
    const Tensor tensor = Tensor::Over(TF_FLOAT, {2}, values->data() + 1, values);
    EXPECT_EQ(tensor.values<float>().data(), values->data() + 1);
    EXPECT_EQ(values.use_count(), 2);
  }
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "aligned", [&] {
    Tensor::Over(TF_FLOAT, {1}, reinterpret_cast<char*>(values->data()) + 1, values);
  }));
  EXPECT_EQ(values.use_count(), 1);
}

TEST(CallersMemory, BecomesAHandleOnTheDeviceThatIsNamed) {
  const Context context({.cpus = 2});
  alignas(64) float values[] = {1, 2, 3};
  int releases = 0;
  const auto over = [&](int64_t count) {
    const auto release = [](void*, size_t, void* counter) { ++*static_cast<int*>(counter); };
    return Handle(Call(TFE_NewTensorHandleFromDeviceMemory, context.get(), "CPU:1", TF_FLOAT,
                       &count, 1, values, sizeof(values), release, &releases));
  };
  {
    const Handle handle = over(3);
    EXPECT_EQ(Call(TFE_TensorHandleDevicePointer, handle.get()), values);
    EXPECT_STREQ(Call(TFE_TensorHandleDeviceType, handle.get()), "CPU");
    EXPECT_EQ(Call(TFE_TensorHandleDeviceID, handle.get()), 1);
    EXPECT_EQ(releases, 0);
  }
  EXPECT_EQ(releases, 1);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "12 bytes", [&] { over(4); }));
  EXPECT_EQ(releases, 2);
}

TEST(TensorHandles, KnowTheirSizes) {
  const Context context;
  const Tensor tensor = Tensor::Zeros(TF_DOUBLE, {2, 3});
  const Handle handle(Call(TFE_NewTensorHandleFromTensor, context.get(), tensor.get()));
  EXPECT_EQ(handle.Resolve(), tensor);
  EXPECT_EQ(Call(TFE_TensorHandleNumElements, handle.get()), 6);
  EXPECT_EQ(Call(TFE_TensorHandleDeviceMemorySize, handle.get()), 48);
  const Owned<TFE_TensorDebugInfo, TFE_DeleteTensorDebugInfo> info(
      Call(TFE_TensorHandleTensorDebugInfo, handle.get()));
  EXPECT_EQ(TFE_TensorDebugInfoOnDeviceNumDims(info.get()), 2);
  EXPECT_EQ(TFE_TensorDebugInfoOnDeviceDim(info.get(), 1), 3);
}

TEST(TensorHandles, CarryTheErrorOfAnAsynchronousOp) {
  const Context context({.is_async = true});
  Call(TFE_TensorHandleGetStatus, Apply(context, "Neg", {Vector({1})}).get());
  const Handle checked =
      Op(context, "CheckNumerics").Input(Vector({NAN})).Attr("message", "late").Run();
  EXPECT_TRUE(
      Fails(TF_INVALID_ARGUMENT, "late", [&] { Call(TFE_TensorHandleGetStatus, checked.get()); }));
}

TEST(TensorHandles, CopyAScalar) {
  float value = 3;
  const Handle scalar(Call(TFE_NewTensorHandleFromScalar, TF_FLOAT, &value, sizeof(value)));
  value = 4;
  EXPECT_EQ(scalar.Resolve(), Tensor::Scalar(3.F));
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "4 bytes", [&] {
    Call(TFE_NewTensorHandleFromScalar, TF_DOUBLE, &value, sizeof(value));
  }));
}

}  // namespace
}  // namespace anabranch
