#include "capi/common/values.h"

#include <cstdlib>
#include <memory>

#include "base/limits.h"

namespace ab::capi {

void Fill(TF_Buffer* buffer, std::string_view bytes) {
  Require(NotNull(buffer, "the buffer").data == nullptr,
          "the buffer must be empty. Pass a new one from TF_NewBuffer.");
  auto* data = static_cast<char*>(std::malloc(bytes.size() + 1));
  if (data == nullptr) throw std::bad_alloc();
  data[bytes.copy(data, bytes.size())] = '\0';
  *buffer = {data, bytes.size(), [](void* owned, size_t /*length*/) { std::free(owned); }};
}

TF_Buffer* NewBuffer(std::string_view bytes) {
  auto buffer = std::make_unique<TF_Buffer>();
  Fill(buffer.get(), bytes);
  return buffer.release();
}

Shape ToShape(const int64_t* dims, int num_dims) {
  if (num_dims < 0) return Shape::UnknownRank();
  Require(num_dims <= kMaxRank, "a tensor has at most {} dimensions, not {}", kMaxRank, num_dims);
  Shape shape;
  for (const int64_t dim : Items(dims, num_dims)) shape.push_back(std::max(dim, kUnknown));
  return shape;
}

void WrapResults(std::span<Tensor> tensors, std::span<TF_Tensor*> results) {
  try {
    for (size_t i = 0; i < tensors.size(); ++i) {
      results[i] = Wrap(tensors[i].is_unique() ? std::move(tensors[i]) : tensors[i].Clone());
    }
  } catch (...) {
    for (TF_Tensor*& result : results) delete std::exchange(result, nullptr);
    throw;
  }
}

AttrValue StringList(const void* const* values, const size_t* lengths, int count) {
  std::vector<std::string> list;
  for (const void* value : Items(values, count)) {
    list.emplace_back(BytesOf(value, Items(lengths, count)[list.size()]));
  }
  return list;
}

AttrValue IntList(const int64_t* values, int count) {
  const auto items = Items(values, count);
  return std::vector(items.begin(), items.end());
}

AttrValue FloatList(const float* values, int count) {
  const auto items = Items(values, count);
  return std::vector(items.begin(), items.end());
}

AttrValue BoolList(const unsigned char* values, int count) {
  const auto items = Items(values, count);
  return std::vector<bool>(items.begin(), items.end());
}

AttrValue TypeList(const TF_DataType* values, int count) {
  std::vector<DType> list;
  for (const TF_DataType type : Items(values, count)) list.push_back(ToDType(type));
  return list;
}

AttrValue ShapeList(const int64_t* const* dims, const int* num_dims, int count) {
  std::vector<Shape> list;
  for (const int rank : Items(num_dims, count)) {
    list.push_back(ToShape(Items(dims, count)[list.size()], rank));
  }
  return list;
}

TF_AttrType ToC(AttrKind kind) {
  switch (kind) {
    case AttrKind::kString:
    case AttrKind::kStringList:
      return TF_ATTR_STRING;
    case AttrKind::kFloat:
    case AttrKind::kFloatList:
      return TF_ATTR_FLOAT;
    case AttrKind::kBool:
    case AttrKind::kBoolList:
      return TF_ATTR_BOOL;
    case AttrKind::kType:
    case AttrKind::kTypeList:
      return TF_ATTR_TYPE;
    case AttrKind::kShape:
    case AttrKind::kShapeList:
      return TF_ATTR_SHAPE;
    case AttrKind::kTensor:
    case AttrKind::kTensorList:
      return TF_ATTR_TENSOR;
    case AttrKind::kFunction:
    case AttrKind::kFunctionList:
      return TF_ATTR_FUNC;
    case AttrKind::kPlaceholder:
      return TF_ATTR_PLACEHOLDER;
    default:
      return TF_ATTR_INT;
  }
}

}  // namespace ab::capi
