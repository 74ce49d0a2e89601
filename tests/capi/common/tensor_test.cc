#include "capi/fixture.h"

namespace capi_test {
namespace {

using Tensors = Fixture;

TEST_F(Tensors, UseAlignedMemoryInPlaceAndCopyTheRest) {
  alignas(64) float values[] = {1, 2, 3};
  int releases = 0;
  const auto over = [&](float* data) {
    const auto release = [](void*, size_t, void* count) { ++*static_cast<int*>(count); };
    return Tensor(TF_NewTensor(TF_FLOAT, Shape{2}.data(), 1, data, 8, release, &releases));
  };
  Tensor shared = over(values);
  EXPECT_EQ(TF_TensorData(shared), values);
  EXPECT_EQ(releases, 0);
  shared.reset();
  EXPECT_EQ(releases, 1);
  const Tensor copied = over(values + 1);
  EXPECT_EQ(releases, 2);
  EXPECT_EQ(ValuesOf(copied), (Floats{2, 3}));
  EXPECT_EQ(TF_AllocateTensor(TF_FLOAT, Shape{3}.data(), 1, 8), nullptr);
}

TEST_F(Tensors, AreViewedAsAnotherType) {
  const Tensor one = MakeTensor({}, {1});
  const Tensor bits(TF_AllocateTensor(TF_UINT32, nullptr, 0, 4));
  TF_TensorBitcastFrom(one, TF_UINT32, bits, nullptr, 0, status_);
  EXPECT_EQ(*static_cast<uint32_t*>(TF_TensorData(bits)), 0x3f800000);
  TF_TensorBitcastFrom(one, TF_DOUBLE, bits, nullptr, 0, status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT));
}

TEST_F(Tensors, HoldStringsInTheLayoutThatClientsInline) {
  static_assert(sizeof(TF_TString) == 24);
  for (const std::string& text : {std::string(22, 's'), std::string(23, 'l')}) {
    TF_TString string;
    TF_StringInit(&string);
    TF_StringCopy(&string, text.data(), text.size());
    EXPECT_EQ(std::string(TF_StringGetDataPointer(&string), TF_StringGetSize(&string)), text);
    const bool is_small = text.size() <= 22;
    EXPECT_EQ(*reinterpret_cast<uint8_t*>(&string), text.size() << 2 | (is_small ? 0 : 1));
    TF_StringDealloc(&string);
  }
}

TEST_F(Tensors, AreReadFromACheckpoint) {
  EXPECT_EQ(TF_NewCheckpointReader("examples/digits/absent", status_), nullptr);
  EXPECT_TRUE(Is(TF_NOT_FOUND, "absent"));
  const Owned<TF_CheckpointReader, TF_DeleteCheckpointReader> reader(
      TF_NewCheckpointReader("examples/digits/model/variables/variables", status_));
  ASSERT_TRUE(Is(TF_OK));
  int64_t weights = 0;
  for (int i = 0; i < TF_CheckpointReaderSize(reader); ++i) {
    const char* name = TF_CheckpointReaderGetVariable(reader, i);
    if (TF_CheckpointReaderGetVariableDataType(reader, name) != TF_FLOAT) continue;
    const Tensor tensor(TF_CheckpointReaderGetTensor(reader, name, status_));
    EXPECT_EQ(TF_NumDims(tensor), TF_CheckpointReaderGetVariableNumDims(reader, name));
    weights = std::max(weights, TF_TensorElementCount(tensor));
  }
  EXPECT_EQ(weights, 512 * 10);
  EXPECT_EQ(TF_CheckpointReaderGetTensor(reader, "absent", status_), nullptr);
  EXPECT_TRUE(Is(TF_NOT_FOUND, "absent"));
}

}  // namespace
}  // namespace capi_test
