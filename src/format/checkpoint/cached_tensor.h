// A checkpoint's tensor as an entry of the weight cache.
#pragma once

#include "format/cache/weight_cache.h"
#include "tensor/tensor.h"

namespace ab {

class CachedTensor {
 public:
  // `crc` is the masked checksum that the index gives the bytes at `offset`.
  CachedTensor(std::shared_ptr<const InputFile> file, int64_t offset, uint32_t crc, DType dtype,
               Shape shape);

  // Each gives a deferred tensor, or none. If its entry proves damaged, it is read from the file
  // after all, which so stays open.
  Tensor Find(const WeightCache& cache) const { return Over(cache.Find(key_)); }
  Tensor Store(WeightCache& cache, const Tensor& value) const;

 private:
  Tensor Over(const std::optional<WeightCache::Entry>& entry) const;

  std::shared_ptr<const InputFile> file_;
  int64_t offset_;
  uint32_t crc_;
  DType dtype_;
  Shape shape_;
  std::string key_;
};

}  // namespace ab
