// anabranch/c_api.h
#include <array>

#include "anabranch/c_api.h"
#include "base/budget.h"
#include "base/memory.h"
#include "capi/eager/types.h"
#include "capi/graph/types.h"
#include "format/bytes/crc32c.h"
#include "format/cache/weight_cache.h"
#include "format/media/npy.h"
#include "pjrt/device/plugins.h"

using namespace ab;
using namespace ab::capi;

const char* AB_DataTypeName(TF_DataType type) {
  return Guard(
      nullptr,
      [&] {
        static const auto names = [] {
          std::array<std::string, kNumDTypes> all;
          for (int i = 1; i < kNumDTypes; ++i) all[i] = ToString(DType{i});
          return all;
        }();
        return type > 0 && type < kNumDTypes ? names[type].c_str() : "unknown";
      },
      "unknown");
}

void AB_SessionOptionsSetThreads(TF_SessionOptions* options, int threads) {
  options->config.SetThreads(threads);
}

void AB_ContextOptionsSetThreads(TFE_ContextOptions* options, int threads) {
  options->config.SetThreads(threads);
}

void AB_SessionOptionsSetRestricted(TF_SessionOptions* options, bool is_restricted) {
  options->config.is_restricted = is_restricted;
}

void AB_SetMemoryLimit(size_t bytes) { SetMemoryLimit(bytes); }

void AB_SetWeightCache(const char* folder, size_t most_bytes) {
  Guard(nullptr, [&] { WeightCache::SetCurrent(std::string(Text(folder)), most_bytes); });
}

void AB_LoadPjrtPlugin(const char* plugin, TF_Status* status) {
  Guard(status, [&] { pjrt::LoadPlugin(std::string(Text(plugin))); });
}

TF_Tensor* AB_NewTensorOver(TF_DataType c_type, const int64_t* dims, int num_dims, void* data,
                            void (*release)(void* argument), void* argument, TF_Status* status) {
  return Guard(status, [&] {
    const std::shared_ptr<void> owner(argument, release == nullptr ? [](void*) {} : release);
    const DType type = ToDType(c_type);
    const Shape shape = ToShape(dims, num_dims);
    Require(IsPlain(type) && SizeOf(type) != 0 && shape.is_complete(),
            "a {}{} cannot lie in the caller's memory", type, shape);
    if (BytesOf(data, ByteCount(shape.num_elements(), SizeOf(type))).empty())
      return Wrap(Tensor(type, shape));
    RequireAligned(data, type);
    return Wrap(Tensor::Adopt(type, shape, data, [owner] {}));
  });
}

uint32_t AB_Crc32c(const void* bytes, size_t length) {
  return Crc32c({static_cast<const char*>(bytes), length});
}

TF_Tensor* AB_ReadNpy(const char* path, TF_Status* status) {
  return Guard(status, [&] { return Wrap(ReadNpy(std::string(Text(path)))); });
}

TF_Tensor* AB_ParseNpy(const void* bytes, size_t length, const char* name, TF_Status* status) {
  return Guard(status,
               [&] { return Wrap(ParseNpy(BytesOf(bytes, length), std::string(Text(name)))); });
}

void AB_WriteNpy(const char* path, const TF_Tensor* tensor, TF_Status* status) {
  Guard(status, [&] { WriteNpy(std::string(Text(path)), Unwrap(tensor)); });
}
