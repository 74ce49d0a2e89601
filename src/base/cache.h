// A bound in bytes over several tables of things that are slow to make, such as plans.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/fork.h"
#include "base/function_ref.h"

namespace ab {

// It drops the least recently used items of all its tables once they take more than its bound. An
// item lives on while someone holds it.
//
// Items are made and freed without the cache's lock: the first caller of a key makes its item,
// others of that key wait for it, and the rest go on. A fork waits for all that is being made.
class Cache {
  class Index;

 public:
  // The bound is `bytes` and room for kLargeItems of the largest item, so that a few signatures
  // which each fold a large model's weights do not drive each other out.
  static constexpr size_t kLargeItems = 8;
  explicit Cache(size_t bytes) : base_bound_(bytes) {}

  // For looking at several tables in one go. Free no item while it is held.
  using Lock = std::unique_lock<Mutex>;
  Lock Locked() { return Lock(mutex_); }

  class Item {
   public:
    Item() = default;
    Item(const Item&) = delete;
    Item& operator=(const Item&) = delete;
    virtual ~Item() = default;

    // Whether no one can ever use it again. It is asked with the lock held.
    virtual bool IsStale() const { return false; }

   private:
    friend Cache;

    std::mutex making_;  // Only ever locked within a ScopedForkDelay.
    bool is_made_ = false;
    Index* index_ = nullptr;  // Null once it is dropped.
    size_t hash_ = 0;
    size_t bytes_ = 0;
    uint64_t touched_at_ = 0;
    std::list<Item*>::iterator place_;  // If it is made and not dropped.
  };

  template <class T>
  class Table;

  // Counts more bytes for an item that has grown.
  void Grow(const Lock& lock, Item& item, size_t bytes);
  void Drop(const std::shared_ptr<Item>& item);
  void DropStaleItems();

  size_t bytes(const Lock& /*lock*/) const { return bytes_; }

 private:
  using ItemPtr = std::shared_ptr<Item>;

  // What all tables have in common.
  class Index {
   public:
    explicit Index(std::shared_ptr<Cache> cache) : cache_(std::move(cache)) {}
    Index(const Index&) = delete;
    Index& operator=(const Index&) = delete;
    ~Index() { Clear(); }

    Cache& cache() const { return *cache_; }
    void Clear();

   protected:
    friend Cache;

    const std::shared_ptr<Cache> cache_;
    std::unordered_multimap<size_t, ItemPtr> items_;
    const ItemPtr* latest_ = nullptr;  // Spares the hashing when a key is repeated.
  };

  // Once is enough until the next item is made, so callers of warm items write nothing here.
  void Touch(Item& item) {
    if (item.touched_at_ == items_made_) return;
    item.touched_at_ = items_made_;
    by_use_.splice(by_use_.begin(), by_use_, item.place_);
  }
  void Make(const ItemPtr& item, FunctionRef<size_t()> make);
  ItemPtr Unlink(Item& item);

  const size_t base_bound_;
  Mutex mutex_;
  std::list<Item*> by_use_;  // The latest first.
  std::multiset<size_t> sizes_;
  size_t bytes_ = 0;
  uint64_t items_made_ = 0;
};

// T is an Item that is constructed from its key, and has `bool Matches(key)` and
// `static size_t Hash(key)`. An item may own tables, whose items then go with it.
template <class T>
class Cache::Table : public Cache::Index {
 public:
  using Index::Index;

  // Null unless the item has been made. Valid while the lock is held.
  template <class Key>
  T* Find(const Lock& /*lock*/, const Key& key) {
    const ItemPtr* found = Lookup(key);
    if (found == nullptr || !(*found)->is_made_) return nullptr;
    cache_->Touch(**found);
    return static_cast<T*>(found->get());
  }

  // The same, but it lasts.
  template <class Key>
  std::shared_ptr<T> Share(const Lock& lock, const Key& key) {
    return Find(lock, key) == nullptr ? nullptr : std::static_pointer_cast<T>(*latest_);
  }

  // `make` completes a new item, and returns its bytes. Tensors and arrays that it allocates are
  // counted without that: see ScopedMemoryMeter.
  template <class Key>
  std::shared_ptr<T> FindOrMake(const Key& key, FunctionRef<size_t(T&)> make) {
    if (std::shared_ptr<T> found = Share(cache_->Locked(), key)) return found;
    const ScopedForkDelay delay;
    const std::shared_ptr<T> item = FindOrAdd(key);
    cache_->Make(item, [&] { return make(*item); });
    return item;
  }

 private:
  template <class Key>
  const ItemPtr* Lookup(const Key& key) {
    const auto matches = [&](const ItemPtr& item) { return static_cast<T&>(*item).Matches(key); };
    if (latest_ != nullptr && matches(*latest_)) return latest_;
    for (auto [at, end] = items_.equal_range(T::Hash(key)); at != end; ++at) {
      if (matches(at->second)) return latest_ = &at->second;
    }
    return nullptr;
  }

  template <class Key>
  std::shared_ptr<T> FindOrAdd(const Key& key) {
    auto fresh = std::make_shared<T>(key);
    const Lock lock = cache_->Locked();
    if (const ItemPtr* found = Lookup(key)) return std::static_pointer_cast<T>(*found);
    Item& item = *fresh;
    item.hash_ = T::Hash(key);
    items_.emplace(item.hash_, fresh);
    item.index_ = this;
    return fresh;
  }
};

}  // namespace ab
