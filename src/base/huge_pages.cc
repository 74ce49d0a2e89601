#include "base/huge_pages.h"

#include <algorithm>
#include <cstdint>

#include "base/budget.h"
#include "base/memory.h"
#include "base/os/pages.h"

namespace ab {
namespace {

constexpr size_t kRegionSize = size_t{64} << 20;

// A model whose blocks are all smaller is not worth a huge page. The sanitizer needs the heap.
#ifdef ANABRANCH_ADDRESS_SANITIZER
constexpr size_t kSmallestBlock = SIZE_MAX;
#else
constexpr size_t kSmallestBlock = size_t{128} << 10;
#endif

// Address space that is handed out once, from the bottom up. It lasts as long as any of its blocks.
class Region {
 public:
  Region() : bytes_(os::ReserveHugePages(kRegionSize)) {
    const auto address = reinterpret_cast<uintptr_t>(bytes_.data());
    if (!bytes_.empty()) used_ = RoundUp(address, kHugePage) - address;
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { os::FreeHugePages(bytes_); }

  // Null if there is no room.
  void* Take(size_t bytes) {
    if (bytes > kRegionSize - used_) return nullptr;
    used_ += bytes;
    return bytes_.data() + (used_ - bytes);
  }

 private:
  os::Bytes bytes_;
  size_t used_ = kRegionSize;
};

}  // namespace

std::shared_ptr<void> AllocateOnHugePages(size_t bytes) {
  if (bytes >= kSmallestBlock && bytes <= kRegionSize / 2) {
    thread_local std::weak_ptr<Region> latest;
    const size_t size = RoundUp(bytes, os::PageSize());
    std::shared_ptr<Region> region = latest.lock();
    void* block = region ? region->Take(size) : nullptr;
    if (block == nullptr) {
      latest = region = std::make_shared<Region>();
      block = region->Take(size);
    }
    // A block's pages go back to the system without waiting for its neighbours.
    if (block != nullptr) {
      return {block, [region, size, charged = Charge(size)](void* p) {
                ReleasePages(p, size);
                Refund(charged);
              }};
    }
  }
  return {AllocateAligned(bytes), FreeAligned};
}

}  // namespace ab
