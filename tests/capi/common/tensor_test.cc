#include "capi/fixture.h"
#include "capi/proto.h"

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

TEST_F(Tensors, AreDescribedByACheckpoint) {
  const Owned<TF_CheckpointReader, TF_DeleteCheckpointReader> reader(
      TF_NewCheckpointReader("examples/digits/model/variables/variables", status_));
  EXPECT_EQ(TF_CheckpointReaderHasTensor(reader, "absent"), 0);
  std::vector<Shape> shapes;
  for (int i = 0; i < TF_CheckpointReaderSize(reader); ++i) {
    const char* name = TF_CheckpointReaderGetVariable(reader, i);
    EXPECT_EQ(TF_CheckpointReaderHasTensor(reader, name), 1);
    Shape shape(2);
    TF_CheckpointReaderGetVariableShape(reader, name, shape.data(), 2, status_);
    const bool is_matrix = TF_CheckpointReaderGetVariableNumDims(reader, name) == 2;
    EXPECT_TRUE(Is(is_matrix ? TF_OK : TF_INVALID_ARGUMENT));
    shapes.push_back(shape);
  }
  EXPECT_NE(std::ranges::find(shapes, Shape{512, 10}), shapes.end());
}

TEST_F(Tensors, AreAlignedAndKeepTheirElementsInANewShape) {
  const Tensor tensor = MakeTensor({4}, {1, 2, 3, 4});
  EXPECT_EQ(TF_TensorDefaultAlignment(), 64);
  EXPECT_TRUE(TF_TensorIsAligned(tensor));
  TF_SetShape(tensor, Shape{1, 4}.data(), 2);
  EXPECT_EQ((Shape{TF_Dim(tensor, 0), TF_Dim(tensor, 1)}), (Shape{1, 4}));
  EXPECT_EQ(ValuesOf(tensor), (Floats{1, 2, 3, 4}));
}

TEST_F(Tensors, AreParsedFromAProto) {
  const std::string bytes = proto::Int(1, TF_FLOAT) + proto::Bytes(2, proto::Shape({2})) +
                            proto::Bytes(4, proto::Packed<float>({3, 4}));
  const Tensor tensor = MakeTensor({}, {0});
  TF_TensorFromProto(Buffer(TF_NewBufferFromString(bytes.data(), bytes.size())), tensor, status_);
  EXPECT_EQ(ValuesOf(tensor), (Floats{3, 4}));
  TF_TensorFromProto(Buffer(TF_NewBufferFromString(bytes.data(), bytes.size() - 1)), tensor,
                     status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT));
}

TEST(TStrings, OwnOrViewTheirCharacters) {
  const std::string text(40, 'x');
  TF_TString string;
  TF_StringInit(&string);
  EXPECT_EQ(TF_StringGetType(&string), TF_TSTR_SMALL);
  EXPECT_EQ(TF_StringGetCapacity(&string), 22);
  TF_StringCopy(&string, text.data(), text.size());
  EXPECT_EQ(TF_StringGetType(&string), TF_TSTR_LARGE);
  EXPECT_GE(TF_StringGetCapacity(&string), text.size());
  TF_StringAssignView(&string, text.data(), 30);
  EXPECT_EQ(TF_StringGetType(&string), TF_TSTR_VIEW);
  EXPECT_EQ(TF_StringGetCapacity(&string), 0);
  EXPECT_EQ(static_cast<const void*>(TF_StringGetDataPointer(&string)), text.data());
  EXPECT_EQ(TF_StringGetSize(&string), 30);
  TF_StringDealloc(&string);
}

TEST(Buffers, AreReadByValue) {
  const Buffer buffer(TF_NewBufferFromString("abc", 3));
  const TF_Buffer copy = TF_GetBuffer(buffer);
  EXPECT_EQ(copy.data, buffer->data);
  EXPECT_EQ(BytesOf(&copy), "abc");
}

}  // namespace
}  // namespace capi_test
