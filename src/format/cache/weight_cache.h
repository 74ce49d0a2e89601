// A folder of weights in the form in which they are used, for processes to map. It is only ever a
// short cut: whatever is wrong with it, nothing here throws, and an entry is simply not found.
//
// An entry is a file that never changes: its bytes, its key, and a trailer with the format's
// version and a checksum. Its name is a hash of the key.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/fork.h"
#include "base/mapping.h"

namespace ab {

class WeightCache {
 public:
  // Smaller things are made sooner than they are found.
  static constexpr size_t kFewestBytes = 128 << 10;

  using Sizes = std::array<int64_t, 4>;

  class Entry {
   public:
    std::span<std::byte> bytes() const { return mapping_->bytes(); }
    // The bytes, which stay for as long as this does.
    std::shared_ptr<void> memory() const { return {mapping_, bytes().data()}; }
    const Sizes& sizes() const { return sizes_; }

    // Nothing may read the bytes before this has. If they are damaged, it removes the file and
    // leaves zeros, for the caller to write over.
    bool Verify() const;

   private:
    friend class WeightCache;

    std::string path_;
    std::shared_ptr<const Mapping> mapping_;
    Sizes sizes_{};
    uint32_t crc_ = 0;
  };

  // The process's, or null. It starts as ANABRANCH_CACHE says.
  static std::shared_ptr<WeightCache> Current();
  // An empty folder means none. Zero bytes means ANABRANCH_CACHE_LIMIT, or else 8 GiB.
  static void SetCurrent(const std::string& folder, size_t most_bytes);

  WeightCache(const std::string& folder, size_t most_bytes);

  std::optional<Entry> Find(const std::string& key) const;
  // It makes room by removing the entries that were used longest ago. `sizes` are the caller's.
  std::optional<Entry> Store(const std::string& key, std::span<const std::byte> bytes,
                             const Sizes& sizes = {});

 private:
  std::string PathOf(const std::string& key) const;
  void MakeRoom(size_t bytes);

  const std::string folder_;
  const size_t most_bytes_;
  Mutex mutex_;
  size_t room_ = 0;  // What may be written before the folder is looked at again.
};

// 128 bits in hexadecimal, which differ for any other bytes that were not made to match.
std::string FingerprintOf(std::span<const std::byte> bytes);

}  // namespace ab
