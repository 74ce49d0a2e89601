#include "base/cache.h"

#include <algorithm>

#include "base/memory.h"

namespace ab {

void Cache::Index::Clear() {
  std::vector<ItemPtr> dropped;
  const Lock lock = cache_->Locked();
  dropped.reserve(items_.size());
  while (!items_.empty()) dropped.push_back(cache_->Unlink(*items_.begin()->second));
}

void Cache::Grow(const Lock& /*lock*/, Item& item, size_t bytes) {
  if (item.index_ == nullptr) return;
  auto size = sizes_.extract(item.bytes_);
  size.value() = item.bytes_ += bytes;
  sizes_.insert(std::move(size));
  bytes_ += bytes;
}

void Cache::Drop(const ItemPtr& item) {
  const Lock lock = Locked();
  if (item->index_ != nullptr) Unlink(*item);
}

void Cache::DropStaleItems() {
  std::vector<ItemPtr> dropped;
  const Lock lock = Locked();
  for (auto at = by_use_.begin(); at != by_use_.end();) {
    Item& item = **at++;
    if (item.IsStale()) dropped.push_back(Unlink(item));
  }
}

void Cache::Make(const ItemPtr& item, FunctionRef<size_t()> make) try {
  std::vector<ItemPtr> dropped;
  const std::lock_guard making(item->making_);
  if (item->is_made_) return;
  const ScopedMemoryMeter meter;
  const size_t declared = make();
  item->bytes_ = declared + meter.bytes();
  // Allocated first, so that nothing fails half way.
  std::list<Item*> place = {item.get()};
  std::multiset<size_t> size = {item->bytes_};

  const Lock lock = Locked();
  item->is_made_ = true;
  ++items_made_;
  if (item->index_ == nullptr) return;
  item->place_ = place.begin();
  by_use_.splice(by_use_.begin(), place);
  sizes_.merge(size);
  bytes_ += item->bytes_;
  while (bytes_ > base_bound_ + kLargeItems * *sizes_.rbegin())
    dropped.push_back(Unlink(*by_use_.back()));
} catch (...) {
  Drop(item);
  throw;
}

Cache::ItemPtr Cache::Unlink(Item& item) {
  Index& index = *std::exchange(item.index_, nullptr);
  if (item.is_made_) {
    by_use_.erase(item.place_);
    sizes_.erase(sizes_.find(item.bytes_));
    bytes_ -= item.bytes_;
  }
  auto entry = index.items_.equal_range(item.hash_).first;
  while (entry->second.get() != &item) ++entry;
  if (index.latest_ == &entry->second) index.latest_ = nullptr;
  return std::move(index.items_.extract(entry).mapped());
}

}  // namespace ab
