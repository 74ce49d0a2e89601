#include "format/checkpoint/cached_tensor.h"

#include "format/bytes/crc32c.h"

namespace ab {

CachedTensor::CachedTensor(std::shared_ptr<const InputFile> file, int64_t offset, uint32_t crc,
                           DType dtype, Shape shape)
    : file_(std::move(file)),
      offset_(offset),
      crc_(crc),
      dtype_(dtype),
      shape_(std::move(shape)),
      key_(fmt::format("{}{} at {} of {}, sum {}", dtype_, shape_, offset_, file_->Identity(),
                       crc_)) {}

Tensor CachedTensor::Store(WeightCache& cache, const Tensor& value) const {
  // Asking for the elements would keep them from being shelved.
  return Over(
      cache.Store(key_, {static_cast<const std::byte*>(value.address()), value.byte_size()}));
}

Tensor CachedTensor::Over(const std::optional<WeightCache::Entry>& entry) const {
  if (!entry || entry->bytes().size() != shape_.num_elements() * SizeOf(dtype_)) return {};
  auto fill = [entry = *entry, file = file_, offset = offset_,
               crc = crc_](std::span<std::byte> bytes) {
    if (entry.Verify()) return;
    file->ReadAt(offset, bytes);
    if (MaskCrc(Crc32c({reinterpret_cast<const char*>(bytes.data()), bytes.size()})) != crc) {
      throw DataLoss(
          "the weight cache was damaged, and '{}' has changed since it was loaded. Load it again.",
          file->path());
    }
  };
  return Tensor::Deferred(dtype_, shape_, {std::move(fill), entry->memory(), key_});
}

}  // namespace ab
