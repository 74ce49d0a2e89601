#include "framework/packed_constant.h"

#include "base/cpu.h"
#include "base/os/libraries.h"
#include "format/cache/weight_cache.h"
#include "framework/derived.h"

namespace ab {
namespace {

using compute::PackedBlock;

// One packing of one constant, in the weight cache.
class CachedPacking {
 public:
  CachedPacking(const Tensor& constant, const std::string& recipe) {
    if (constant.byte_size() < WeightCache::kFewestBytes) return;
    std::shared_ptr<WeightCache> cache = WeightCache::Current();
    if (!cache) return;
    static const std::string& build = *new std::string(os::OwnBuildId());
    if (build.empty()) return;
    cache_ = std::move(cache);
    key_ = fmt::format("{} of {}, by build {} for instruction set {}, from ", recipe, constant,
                       build, static_cast<int>(ActiveIsa()));
  }

  bool is_possible() const { return cache_ != nullptr; }

  // `source` names the constant's elements.
  std::optional<PackedBlock> Find(std::string_view source) const {
    return BlockOf(cache_->Find(key_ + std::string(source)));
  }

  // The cache's copy, which other processes will share, or else the block itself.
  PackedBlock Store(std::string_view source, const PackedBlock& block) const {
    const std::span bytes(static_cast<const std::byte*>(block.memory.get()), block.bytes);
    return BlockOf(cache_->Store(key_ + std::string(source), bytes, block.sizes)).value_or(block);
  }

 private:
  static std::optional<PackedBlock> BlockOf(const std::optional<WeightCache::Entry>& entry) {
    if (!entry || !entry->Verify()) return std::nullopt;
    return PackedBlock{entry->memory(), entry->bytes().size(), entry->sizes()};
  }

  std::shared_ptr<WeightCache> cache_;
  std::string key_;
};

PackedBlock FindOrPack(const Tensor& constant, const CachedPacking& cached,
                       FunctionRef<PackedBlock()> pack,
                       const std::function<void(PackedBlock)>& unpack) {
  // With a name for them, the elements need not even be read.
  std::string source(constant.source_name());
  std::optional<PackedBlock> block;
  if (cached.is_possible() && !source.empty()) block = cached.Find(source);
  if (block) return *block;
  constant.Shelve([&]() -> Buffer::Restore {
    if (cached.is_possible() && source.empty()) {
      source =
          FingerprintOf({static_cast<const std::byte*>(constant.address()), constant.byte_size()});
      block = cached.Find(source);
    }
    if (!block) block = cached.is_possible() ? cached.Store(source, pack()) : pack();
    if (!unpack) return nullptr;
    return [unpack, packed = *block] { unpack(packed); };
  });
  return *block;
}

}  // namespace

PackedBlock PackConstant(const Tensor& constant, const std::string& recipe,
                         FunctionRef<PackedBlock()> pack,
                         const std::function<void(PackedBlock)>& unpack) {
  const auto derived = Derive<PackedBlock>(constant, recipe, [&] {
    return FindOrPack(constant, CachedPacking(constant, recipe), pack, unpack);
  });
  return {{derived, derived->memory.get()}, derived->bytes, derived->sizes};
}

}  // namespace ab
