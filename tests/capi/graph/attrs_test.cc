#include <set>

#include "capi/fixture.h"
#include "capi/proto.h"

namespace capi_test {
namespace {

class Attributes : public Fixture {
 protected:
  // Any op may have attributes whose names start with an underscore.
  TF_Operation* With(const SetAttrs& set_attrs) {
    return Add(graph_, "NoOp", "node", {}, set_attrs).oper;
  }

  template <class T>
  T Get(void (*get)(TF_Operation*, const char*, T*, TF_Status*), TF_Operation* node,
        const char* name) {
    T value{};
    get(node, name, &value, status_);
    return value;
  }

  template <class T>
  std::vector<T> Get(void (*get)(TF_Operation*, const char*, T*, int, TF_Status*),
                     TF_Operation* node, const char* name, int room) {
    std::vector<T> values(room);
    get(node, name, values.data(), room, status_);
    return values;
  }
};

TEST_F(Attributes, AreScalars) {
  TF_Operation* node = With([](auto* d) {
    TF_SetAttrBool(d, "_bool", 1);
    TF_SetAttrInt(d, "_int", INT64_MIN);
    TF_SetAttrType(d, "_type", TF_HALF);
  });
  EXPECT_EQ(Get(TF_OperationGetAttrBool, node, "_bool"), 1);
  EXPECT_EQ(Get(TF_OperationGetAttrInt, node, "_int"), INT64_MIN);
  EXPECT_EQ(Get(TF_OperationGetAttrType, node, "_type"), TF_HALF);
  Get(TF_OperationGetAttrInt, node, "_absent");
  EXPECT_TRUE(Is(TF_NOT_FOUND, "_absent"));
}

TEST_F(Attributes, AreLists) {
  const std::vector<unsigned char> bools = {1, 0, 1};
  const std::vector<TF_DataType> types = {TF_INT8, TF_STRING};
  TF_Operation* node = With([&](auto* d) {
    TF_SetAttrBoolList(d, "_bools", bools.data(), 3);
    TF_SetAttrFloatList(d, "_floats", Floats{1, 2, 3}.data(), 3);
    TF_SetAttrTypeList(d, "_types", types.data(), 2);
  });
  EXPECT_EQ(Get(TF_OperationGetAttrBoolList, node, "_bools", 3), bools);
  EXPECT_EQ(Get(TF_OperationGetAttrFloatList, node, "_floats", 2), (Floats{1, 2}));
  EXPECT_EQ(Get(TF_OperationGetAttrTypeList, node, "_types", 2), types);
}

TEST_F(Attributes, AreStringsInTheCallersStorage) {
  TF_Operation* node = With([](auto* d) {
    const void* values[] = {"ab", "c\0d"};
    const size_t sizes[] = {2, 3};
    TF_SetAttrStringList(d, "_strings", values, sizes, 2);
  });
  void* strings[2] = {};
  size_t lengths[2] = {};
  char storage[5] = {};
  TF_OperationGetAttrStringList(node, "_strings", strings, lengths, 2, storage, 4, status_);
  EXPECT_TRUE(Is(TF_INVALID_ARGUMENT, "too small"));
  TF_OperationGetAttrStringList(node, "_strings", strings, lengths, 2, storage, 5, status_);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(std::string(static_cast<char*>(strings[0]), lengths[0]), "ab");
  EXPECT_EQ(std::string(static_cast<char*>(strings[1]), lengths[1]), std::string("c\0d", 3));
}

TEST_F(Attributes, AreShapesThatAreGivenAsProtos) {
  const std::string matrix = proto::Shape({2, -1}), vector = proto::Shape({7});
  TF_Operation* node = With([&](auto* d) {
    const void* protos[] = {matrix.data(), vector.data()};
    const size_t sizes[] = {matrix.size(), vector.size()};
    TF_SetAttrTensorShapeProto(d, "_shape", protos[0], sizes[0], status_);
    TF_SetAttrTensorShapeProtoList(d, "_shapes", protos, sizes, 2, status_);
  });
  EXPECT_EQ(Get(TF_OperationGetAttrShape, node, "_shape", 2), (Shape{2, -1}));
  int64_t* dims[2] = {};
  int ranks[2] = {};
  int64_t storage[3] = {};
  TF_OperationGetAttrShapeList(node, "_shapes", dims, ranks, 2, storage, 3, status_);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(Shape(dims[0], dims[0] + ranks[0]), (Shape{2, -1}));
  EXPECT_EQ(Shape(dims[1], dims[1] + ranks[1]), Shape{7});
}

TEST_F(Attributes, AreShapesThatAreReadAsProtos) {
  TF_Operation* node = With([](auto* d) {
    const int64_t matrix[] = {2, -1};
    const int64_t* dims[] = {matrix, nullptr};
    const int ranks[] = {2, -1};
    TF_SetAttrShape(d, "_shape", matrix, 2);
    TF_SetAttrShapeList(d, "_shapes", dims, ranks, 2);
  });
  EXPECT_EQ(Filled(TF_OperationGetAttrTensorShapeProto, node, "_shape"), proto::Shape({2, -1}));
  const auto protos = Get(TF_OperationGetAttrTensorShapeProtoList, node, "_shapes", 2);
  ASSERT_TRUE(Is(TF_OK));
  EXPECT_EQ(BytesOf(Buffer(protos[0])), proto::Shape({2, -1}));
  EXPECT_EQ(BytesOf(Buffer(protos[1])), proto::Int(3, 1));  // unknown_rank
}

TEST_F(Attributes, AreTensors) {
  TF_Operation* node = With([&](auto* d) {
    const Tensor one = MakeTensor({}, {1}), two = MakeTensor({2}, {2, 3});
    TF_Tensor* both[] = {one, two};
    TF_SetAttrTensor(d, "_tensor", two, status_);
    TF_SetAttrTensorList(d, "_tensors", both, 2, status_);
  });
  EXPECT_EQ(ValuesOf(Tensor(Get(TF_OperationGetAttrTensor, node, "_tensor"))), (Floats{2, 3}));
  const auto tensors = Get(TF_OperationGetAttrTensorList, node, "_tensors", 2);
  EXPECT_EQ(ValuesOf(Tensor(tensors[0])), Floats{1});
  EXPECT_EQ(ValuesOf(Tensor(tensors[1])), (Floats{2, 3}));
}

TEST_F(Attributes, AreAnyAttrValue) {
  const std::string seven = proto::Int(3, 7);
  TF_Operation* node = With([&](auto* d) {
    TF_SetAttrValueProto(d, "_int", seven.data(), seven.size(), status_);
    TF_SetAttrFuncName(d, "_function", "fg", 1);
    TF_SetAttrPlaceholder(d, "_placeholder", "T");
  });
  EXPECT_EQ(Get(TF_OperationGetAttrInt, node, "_int"), 7);
  EXPECT_EQ(Filled(TF_OperationGetAttrValueProto, node, "_function"),
            proto::Bytes(10, proto::Bytes(1, "f")));
  EXPECT_EQ(Filled(TF_OperationGetAttrValueProto, node, "_placeholder"), proto::Bytes(9, "T"));
}

TEST_F(Attributes, AreListedByName) {
  TF_Operation* node = Placeholder(graph_, "x").oper;
  std::set<std::string> names;
  for (int i = 0; i < TF_OperationGetNumAttrs(node); ++i) {
    std::string name(TF_OperationGetAttrNameLength(node, i), ' ');
    TF_OperationGetAttrName(node, i, name.data(), status_);
    names.insert(name);
  }
  EXPECT_EQ(names, (std::set<std::string>{"dtype", "shape"}));
  EXPECT_EQ(TF_OperationGetAttrNameLength(node, 2), -1);
  TF_OperationGetAttrName(node, 2, std::string(8, ' ').data(), status_);
  EXPECT_TRUE(Is(TF_OUT_OF_RANGE));
}

TEST_F(Attributes, RecordAColocation) {
  TF_Operation* other = Placeholder(graph_, "x").oper;
  TF_Operation* node = With([&](auto* d) { TF_ColocateWith(d, other); });
  EXPECT_EQ(Filled(TF_OperationGetAttrValueProto, node, "_class"),
            proto::Bytes(1, proto::Bytes(2, "loc:@x")));
}

}  // namespace
}  // namespace capi_test
