// The functions of the C interface that take a tensor alone. They have no reporter.
#include <algorithm>
#include <cstdlib>

#include "lite/port.h"
#include "lite/reporter.h"
#include "lite/strings.h"
#include "tensorflow/lite/c/c_api_opaque.h"

using namespace anabranch::lite;

namespace {

const TfLiteTensor& Opened(const TfLiteOpaqueTensor* tensor) {
  return *reinterpret_cast<const TfLiteTensor*>(tensor);
}

bool HasBytes(const TfLiteTensor* tensor, const void* other, size_t length) {
  return tensor != nullptr && tensor->bytes == length &&
         (length == 0 || (tensor->data.raw != nullptr && other != nullptr));
}

}  // namespace

TfLiteIntArray* TfLiteIntArrayCreate(int size) {
  if (size < 0) return nullptr;
  auto* array = static_cast<TfLiteIntArray*>(std::calloc(size_t{1} + size, sizeof(int)));
  if (array != nullptr) array->size = size;
  return array;
}

void TfLiteIntArrayFree(TfLiteIntArray* array) { std::free(array); }

const char* TfLiteTypeGetName(TfLiteType type) {
  constexpr const char* kNames[] = {"NOTYPE",  "FLOAT32", "INT32",      "UINT8",     "INT64",
                                    "STRING",  "BOOL",    "INT16",      "COMPLEX64", "INT8",
                                    "FLOAT16", "FLOAT64", "COMPLEX128", "UINT64",    "RESOURCE",
                                    "VARIANT", "UINT32",  "UINT16",     "INT4",      "BFLOAT16"};
  return static_cast<size_t>(type) < std::size(kNames) ? kNames[type] : "Unknown type";
}

TfLiteType TfLiteTensorType(const TfLiteTensor* tensor) { return tensor->type; }

int32_t TfLiteTensorNumDims(const TfLiteTensor* tensor) {
  return tensor->dims == nullptr ? -1 : tensor->dims->size;
}

int32_t TfLiteTensorDim(const TfLiteTensor* tensor, int32_t axis) {
  return axis >= 0 && axis < TfLiteTensorNumDims(tensor) ? tensor->dims->data[axis] : -1;
}

size_t TfLiteTensorByteSize(const TfLiteTensor* tensor) { return tensor->bytes; }

void* TfLiteTensorData(const TfLiteTensor* tensor) { return tensor->data.data; }

const char* TfLiteTensorName(const TfLiteTensor* tensor) { return tensor->name; }

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor* tensor) {
  return tensor->params;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor* tensor, const void* bytes, size_t length) {
  if (!HasBytes(tensor, bytes, length)) return kTfLiteError;
  std::copy_n(static_cast<const char*>(bytes), length, tensor->data.raw);
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor* tensor, void* bytes, size_t length) {
  if (!HasBytes(tensor, bytes, length)) return kTfLiteError;
  std::copy_n(tensor->data.raw, length, static_cast<char*>(bytes));
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor* tensor) {
  if (tensor->allocation_type != kTfLiteDynamic) return kTfLiteOk;
  void* data = std::realloc(tensor->data.data, std::max<size_t>(bytes, 1));
  if (data == nullptr) return kTfLiteError;
  tensor->data.data = data;
  tensor->bytes = bytes;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor* tensor,
                                                   int32_t* num_dims) {
  *num_dims = static_cast<int32_t>(DeclaredDims(Opened(tensor)).size());
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor* tensor, int32_t axis,
                                               int32_t* size) {
  const std::span<const int> dims = DeclaredDims(Opened(tensor));
  if (axis < 0 || axis >= std::ssize(dims)) return kTfLiteError;
  *size = dims[axis];
  return kTfLiteOk;
}

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor) {
  return Reporter().Guard([&] { return StringCount(Opened(tensor)); });
}

TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index,
                                         const char** text, int* length) {
  return Reporter().Guard([&] {
    const std::string_view found = StringAt(Opened(tensor), index);
    *text = found.data();
    *length = static_cast<int>(found.size());
  });
}

TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor, const char* const* texts,
                                            int count, const int* lengths) {
  if (count < 0 || std::any_of(lengths, lengths + count, [](int length) { return length < 0; }))
    return kTfLiteError;
  return Reporter().Guard([&] {
    std::vector<std::string_view> views(count);
    for (int i = 0; i < count; ++i) views[i] = {texts[i], static_cast<size_t>(lengths[i])};
    auto& opened = *reinterpret_cast<TfLiteTensor*>(tensor);
    PackStrings(views, opened);
    SetDims({&count, 1}, opened);
  });
}

TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text,
                                           int length) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &text, 1, &length);
}
