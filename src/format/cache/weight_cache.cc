#include "format/cache/weight_cache.h"

#include <farmhash.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/memory.h"
#include "base/os/names.h"
#include "base/os/process.h"
#include "base/threads.h"
#include "format/bytes/crc32c.h"

namespace ab {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEnding = ".weights";
constexpr size_t kFingerprintDigits = 32;

struct Trailer {
  std::array<char, 8> format = {'a', 'b', 'c', 'a', 'c', 'h', 'e', '1'};
  WeightCache::Sizes sizes{};
  uint32_t crc = 0;    // Of the entry's bytes.
  uint32_t check = 0;  // Of the key and what stands above.
};

std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// What follows an entry's bytes.
std::string TailOf(const std::string& key, const WeightCache::Sizes& sizes, uint32_t crc) {
  Trailer trailer{.sizes = sizes, .crc = crc};
  const std::string_view bytes = AsText(std::as_bytes(std::span(&trailer, 1)));
  trailer.check = Crc32c(bytes.substr(0, offsetof(Trailer, check)), Crc32c(key));
  return key + std::string(bytes);
}

// Nothing if a page cannot be read. On all threads.
std::optional<uint32_t> ChecksumOfMapped(std::span<std::byte> bytes) {
  constexpr size_t kPartBytes = 1 << 20;
  constexpr double kCyclesPerByte = 0.3;
  const auto part = [&](size_t i) {
    return bytes.subspan(i * kPartBytes, std::min(kPartBytes, bytes.size() - i * kPartBytes));
  };
  std::vector<std::optional<uint32_t>> crcs(CeilDiv(bytes.size(), kPartBytes));
  ParallelFor(std::ssize(crcs), kCyclesPerByte * kPartBytes, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (Mapping::Load(part(i))) crcs[i] = Crc32c(AsText(part(i)));
    }
  });
  uint32_t whole = 0;
  for (size_t i = 0; i < crcs.size(); ++i) {
    if (!crcs[i]) return std::nullopt;
    whole = CombineCrc32c(whole, *crcs[i], part(i).size());
  }
  return whole;
}

// An entry, or what a killed writer has left of one. The folder may hold others' files too.
bool IsOfTheCache(const std::string& name) {
  return name.find_first_not_of("0123456789abcdef") == kFingerprintDigits &&
         name.compare(kFingerprintDigits, kEnding.size(), kEnding) == 0;
}

// Not every file system keeps the time of reading, so the time of change stands for it.
void MarkAsUsed(const std::string& path) {
  std::error_code ignored;
  const auto now = fs::file_time_type::clock::now();
  const fs::path file = os::ToPath(path);
  if (now - fs::last_write_time(file) > std::chrono::minutes(1))
    fs::last_write_time(file, now, ignored);
}

std::shared_ptr<WeightCache> CacheIn(const std::string& folder, size_t most_bytes) {
  if (folder.empty()) return nullptr;
  const std::string limit = os::Variable("ANABRANCH_CACHE_LIMIT").value_or("");
  if (most_bytes == 0) most_bytes = std::strtoull(limit.c_str(), nullptr, 10);
  return std::make_shared<WeightCache>(folder, most_bytes == 0 ? size_t{8} << 30 : most_bytes);
}

struct Setting {
  Mutex mutex;
  std::shared_ptr<WeightCache> cache;
};

Setting& TheSetting() {
  static Setting& setting =
      *new Setting{{}, CacheIn(os::Variable("ANABRANCH_CACHE").value_or(""), 0)};
  return setting;
}

}  // namespace

std::string FingerprintOf(std::span<const std::byte> bytes) {
  const auto hash = util::Fingerprint128(AsText(bytes).data(), bytes.size());
  return fmt::format("{:016x}{:016x}", util::Uint128High64(hash), util::Uint128Low64(hash));
}

bool WeightCache::Entry::Verify() const {
  if (ChecksumOfMapped(bytes()) == crc_) return true;
  TryRemove(Path::OfHost(path_));
  mapping_->Detach();
  return false;
}

std::shared_ptr<WeightCache> WeightCache::Current() {
  Setting& setting = TheSetting();
  const std::lock_guard lock(setting.mutex);
  return setting.cache;
}

void WeightCache::SetCurrent(const std::string& folder, size_t most_bytes) {
  std::shared_ptr<WeightCache> cache = CacheIn(folder, most_bytes);
  Setting& setting = TheSetting();
  const std::lock_guard lock(setting.mutex);
  std::swap(setting.cache, cache);
}

WeightCache::WeightCache(const std::string& folder, size_t most_bytes)
    : folder_(AbsolutePath(folder)), most_bytes_(most_bytes) {}

std::string WeightCache::PathOf(const std::string& key) const {
  return fmt::format("{}/{}{}", folder_, FingerprintOf(std::as_bytes(std::span(key))), kEnding);
}

std::optional<WeightCache::Entry> WeightCache::Find(const std::string& key) const try {
  Entry entry;
  entry.path_ = PathOf(key);
  const Path path = Path::OfHost(entry.path_);
  if (!PathExists(path)) return std::nullopt;
  const InputFile file(path);
  const int64_t size = file.size() - static_cast<int64_t>(key.size() + sizeof(Trailer));
  const std::string tail = file.ReadAt(size, file.size() - size);
  Trailer trailer;
  tail.copy(reinterpret_cast<char*>(&trailer), sizeof trailer, key.size());
  if (tail != TailOf(key, trailer.sizes, trailer.crc)) return std::nullopt;
  entry.mapping_ = std::make_shared<const Mapping>(file, size);
  entry.sizes_ = trailer.sizes;
  entry.crc_ = trailer.crc;
  MarkAsUsed(entry.path_);
  return entry;
} catch (const std::exception&) {
  return std::nullopt;
}

std::optional<WeightCache::Entry> WeightCache::Store(const std::string& key,
                                                     std::span<const std::byte> bytes,
                                                     const Sizes& sizes) try {
  const size_t size = bytes.size() + key.size() + sizeof(Trailer);
  const Path path = Path::OfHost(PathOf(key));
  if (size > most_bytes_) return std::nullopt;
  CreateFolders(path.Parent());
  // What stands there is of no use, and a link or a pipe must not be written through.
  TryRemove(path);
  if (PathExists(path)) return std::nullopt;
  AtomicFile file(path);
  file.KeepPrivate();
  MakeRoom(size);
  file.Append(AsText(bytes));
  file.Append(TailOf(key, sizes, Crc32c(AsText(bytes))));
  file.CommitUnsynced();
  return Find(key);
} catch (const std::exception&) {
  return std::nullopt;
}

void WeightCache::MakeRoom(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes > room_) {
    struct Found {
      fs::file_time_type used;
      size_t size;
      fs::path path;
    };
    std::vector<Found> all;
    size_t total = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(os::ToPath(folder_))) {
      std::error_code gone;
      const size_t size = file.file_size(gone);
      if (gone || !IsOfTheCache(os::ToText(file.path().filename()))) continue;
      all.push_back({file.last_write_time(gone), size, file.path()});
      total += size;
    }
    std::ranges::sort(all, {}, &Found::used);
    // Other processes write too, so this one takes only a little at a time.
    room_ = std::max(bytes, most_bytes_ / 16);
    for (auto oldest = all.begin(); total > most_bytes_ - room_; total -= oldest++->size)
      TryRemove(Path::OfHost(os::ToText(oldest->path)));
  }
  room_ -= bytes;
}

}  // namespace ab
