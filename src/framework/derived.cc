#include "framework/derived.h"

#include <map>
#include <tuple>

#include "base/fork.h"
#include "base/memory.h"

namespace ab::detail {
namespace {

using Key = std::tuple<const void*, std::type_index, std::string>;

struct Entry;

struct Table {
  Mutex mutex;
  std::map<Key, std::weak_ptr<Entry>> entries;
};

// Never destroyed, because a host may free its models while it exits.
Table& TheTable() {
  static Table& table = *new Table;
  return table;
}

struct Entry {
  Entry(Key entry_key, Tensor source) : key(std::move(entry_key)), constant(std::move(source)) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  ~Entry() {
    Table& table = TheTable();
    const std::lock_guard lock(table.mutex);
    const auto found = table.entries.find(key);
    if (found != table.entries.end() && found->second.expired()) table.entries.erase(found);
  }

  Key key;
  Tensor constant;  // While it is held, its address means these elements and no others.
  Mutex making;
  std::shared_ptr<const void> result;
};

}  // namespace

std::shared_ptr<const void> Derive(const Tensor& constant, std::type_index type, std::string recipe,
                                   FunctionRef<std::shared_ptr<const void>()> make) {
  recipe += ToString(constant);
  const Key key(constant.address(), type, std::move(recipe));
  std::shared_ptr<Entry> entry;
  {
    Table& table = TheTable();
    const std::lock_guard lock(table.mutex);
    std::weak_ptr<Entry>& slot = table.entries[key];
    entry = slot.lock();
    if (!entry) slot = entry = std::make_shared<Entry>(key, constant);
  }
  const std::lock_guard lock(entry->making);
  const ScopedMemoryMeter of_the_constant;  // It does not count towards the plan that asked first.
  if (!entry->result) entry->result = make();
  return {entry, entry->result.get()};
}

}  // namespace ab::detail
