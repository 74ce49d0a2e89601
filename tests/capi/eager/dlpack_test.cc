#include "tensorflow/c/eager/dlpack.h"

#include <dlpack/dlpack.h>

#include <optional>

#include "api/helpers.h"

// What the header declares for a C program.
extern "C" {
void* TFE_HandleToDLPack(TFE_TensorHandle*, TF_Status*);
TFE_TensorHandle* TFE_HandleFromDLPack(void*, TF_Status*, TFE_Context*);
void TFE_CallDLManagedTensorDeleter(void*);
}

namespace anabranch {
namespace {

using detail::Call;

TEST(Dlpack, AnExportOutlivesItsHandle) {
  std::optional<Tensor> tensor = Tensor::Of<float>({2, 1}, {1, 2});
  const void* address = tensor->values<float>().data();
  auto* exported =
      static_cast<DLManagedTensor*>(Call(tensorflow::TFE_HandleToDLPack, Handle(*tensor).get()));
  tensor.reset();
  EXPECT_EQ(exported->dl_tensor.data, address);
  EXPECT_EQ(exported->dl_tensor.shape[0], 2);
  EXPECT_EQ(static_cast<float*>(exported->dl_tensor.data)[1], 2);
  tensorflow::TFE_CallDLManagedTensorDeleter(exported);
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "string", [] {
    Call(tensorflow::TFE_HandleToDLPack, Handle(Tensor::Scalar(std::string())).get());
  }));
}

TEST(Dlpack, AnImportSharesOrCopiesAndReleasesOnce) {
  float data[] = {0, 1, 2, 3, 4};
  int64_t shape[] = {2, 2};
  int64_t transposed[] = {1, 2};
  int released = 0;
  DLManagedTensor given{{data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, sizeof(float)},
                        &released,
                        [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  const auto import = [&] {
    return Handle(Call([&](TF_Status* status) {
      return tensorflow::TFE_HandleFromDLPack(&given, status, nullptr);
    }));
  };
  {
    const Tensor shared = import().Resolve();
    EXPECT_EQ(shared.values<float>().data(), data + 1);
    EXPECT_EQ(released, 0);
  }
  EXPECT_EQ(released, 1);
  given.dl_tensor.strides = transposed;
  EXPECT_EQ(Values(import()), (Floats{1, 3, 2, 4}));
  given.dl_tensor.device.device_type = kDLCUDA;
  EXPECT_TRUE(Fails(TF_INVALID_ARGUMENT, "CPU", import));
  EXPECT_EQ(released, 2);
}

TEST(Dlpack, ACProgramHasTheSameFunctions) {
  const auto values = std::make_shared<Floats>(Floats{1, 2});
  const auto exported = [&] {
    return Call(::TFE_HandleToDLPack,
                Handle(Tensor::Over(TF_FLOAT, {2}, values->data(), values)).get());
  };
  void* unused = exported();
  EXPECT_EQ(values.use_count(), 2);
  ::TFE_CallDLManagedTensorDeleter(unused);
  EXPECT_EQ(values.use_count(), 1);
  const Handle imported(
      Call([&](TF_Status* status) { return ::TFE_HandleFromDLPack(exported(), status, nullptr); }));
  EXPECT_EQ(Values(imported), *values);
}

}  // namespace
}  // namespace anabranch
