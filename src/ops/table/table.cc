#include "ops/table/table.h"

#include <mutex>

#include "framework/shared_name.h"

namespace ab {
namespace {

std::string_view KeyBytes(const Tensor& keys, int64_t index) {
  if (keys.dtype() == DType::kString) return keys.data<String>()[index];
  const size_t size = SizeOf(keys.dtype());
  return {reinterpret_cast<const char*>(keys.bytes()) + index * size, size};
}

// The first `rows` rows of `tensor`, in a new one of `capacity` rows.
Tensor Resized(const Tensor& tensor, int64_t rows, int64_t capacity) {
  Shape shape = tensor.shape();
  shape[0] = capacity;
  Tensor resized(tensor.dtype(), shape);
  CopyElements(tensor, 0, resized, 0, rows * shape.num_elements(1, shape.rank()));
  return resized;
}

}  // namespace

Table::Vocabulary::Vocabulary(const Table& table) : table_(table) {
  const Type& type = table.type_;
  Require(type.key == DType::kString && type.value == DType::kInt64 && table.width_ == 1,
          "a vocabulary maps string to int64, but the table '{}' maps {} to {}{}", table.name_,
          type.key, type.value, type.value_shape);
  table.RequireInitialized();
  lock_ = std::shared_lock(table.mutex_);
}

bool Table::Vocabulary::Has(std::string_view key) const {
  const Entries& entries = table_.entries_;
  const auto found = entries.row_of.find(key);
  return found != entries.row_of.end() && entries.values.data<int64_t>()[found->second] != -1;
}

Table::Table(std::string name, Type type)
    : name_(std::move(name)),
      type_(std::move(type)),
      width_(type_.value_shape.num_elements()),
      entries_(EmptyEntries()) {}

int64_t Table::size() const {
  const std::shared_lock lock(mutex_);
  return std::ssize(entries_.row_of);
}

// A static table cannot be given no entries.
bool Table::is_initialized() const { return type_.is_mutable || size() > 0; }

Tensor Table::Find(const Tensor& keys, const Tensor& fallback) const {
  CheckKeys(keys);
  Tensor values(type_.value, ShapeOfValues(keys.shape()));
  Require(fallback.dtype() == type_.value &&
              (fallback.shape() == type_.value_shape || fallback.shape() == values.shape()),
          "the default must be {}{} or {}, not {}", type_.value, type_.value_shape, values,
          fallback);
  RequireInitialized();
  // TensorFlow's static tables use only the first of several defaults.
  const int64_t fallback_step = type_.is_mutable && fallback.size() != width_ ? width_ : 0;
  const std::shared_lock lock(mutex_);
  for (int64_t i = 0; i < keys.size(); ++i) {
    if (const auto found = entries_.row_of.find(KeyBytes(keys, i));
        found != entries_.row_of.end()) {
      CopyElements(entries_.values, found->second * width_, values, i * width_, width_);
    } else {
      CopyElements(fallback, i * fallback_step, values, i * width_, width_);
    }
  }
  return values;
}

std::pair<Tensor, Tensor> Table::Export() const {
  if (!is_initialized()) throw Aborted("the table '{}' is not initialized", name_);
  const std::shared_lock lock(mutex_);
  const int64_t rows = std::ssize(entries_.row_of);
  return {Resized(entries_.keys, rows, rows), Resized(entries_.values, rows, rows)};
}

void Table::Import(const Tensor& keys, const Tensor& values) {
  CheckEntries(keys, values);
  Require(type_.is_mutable || keys.size() > 0, "a static table needs at least one key");
  Entries entries = EmptyEntries();
  entries.row_of.reserve(keys.size());
  Add(entries, keys, values);
  const std::lock_guard lock(mutex_);
  if (type_.is_mutable || entries_.row_of.empty()) {
    entries_ = std::move(entries);
  } else if (entries.row_of.size() != entries_.row_of.size()) {
    throw FailedPrecondition("the table '{}' was initialized already, with {} keys and not {}",
                             name_, entries_.row_of.size(), entries.row_of.size());
  }
}

void Table::Insert(const Tensor& keys, const Tensor& values) {
  CheckEntries(keys, values);
  RequireMutable();
  const std::lock_guard lock(mutex_);
  Add(entries_, keys, values);
}

void Table::Remove(const Tensor& keys) {
  CheckKeys(keys);
  RequireMutable();
  const std::lock_guard lock(mutex_);
  auto& [row_of, held_keys, held_values, longest_key] = entries_;
  for (int64_t i = 0; i < keys.size(); ++i) {
    const auto found = row_of.find(KeyBytes(keys, i));
    if (found == row_of.end()) continue;
    // The last row fills the hole.
    const int64_t hole = found->second;
    const int64_t last = std::ssize(row_of) - 1;
    if (hole != last) {
      CopyElements(held_keys, last, held_keys, hole, 1);
      CopyElements(held_values, last * width_, held_values, hole * width_, width_);
      row_of.find(KeyBytes(held_keys, last))->second = hole;
    }
    row_of.erase(found);
  }
}

std::string Table::Describe() const { return fmt::format("table '{}'", name_); }

std::shared_ptr<Resource> Table::Mirror() const {
  if (!type_.is_mutable) return nullptr;
  auto mirror = std::make_shared<Table>(name_, type_);
  const auto [keys, values] = Export();
  mirror->Import(keys, values);
  return mirror;
}

Table::Entries Table::EmptyEntries() const {
  return {{}, Tensor(type_.key, {0}), Tensor(type_.value, ShapeOfValues({0}))};
}

void Table::Reserve(Entries& entries, int64_t rows) {
  if (rows <= entries.keys.size()) return;
  const int64_t capacity = std::max(rows, 2 * entries.keys.size());
  entries.values = Resized(entries.values, std::ssize(entries.row_of), capacity);
  entries.keys = Resized(entries.keys, std::ssize(entries.row_of), capacity);
}

void Table::Add(Entries& entries, const Tensor& keys, const Tensor& values) const {
  Reserve(entries, std::ssize(entries.row_of) + keys.size());
  for (int64_t i = 0; i < keys.size(); ++i) {
    // The key goes to the spare row first, so that running out of memory leaves none half added.
    const int64_t spare = std::ssize(entries.row_of);
    CopyElements(keys, i, entries.keys, spare, 1);
    const int64_t row = entries.row_of.emplace(KeyBytes(keys, i), spare).first->second;
    entries.longest_key = std::max(entries.longest_key, KeyBytes(keys, i).size());
    if (row != spare && !type_.is_mutable &&
        !Identical(entries.values.Row(row), values.Part(i, {}))) {
      throw FailedPrecondition("the key '{}' is given both the values {} and {}",
                               Summarize(keys.Part(i, {})), Summarize(entries.values.Row(row)),
                               Summarize(values.Part(i, {})));
    }
    CopyElements(values, i * width_, entries.values, row * width_, width_);
  }
}

void Table::CheckKeys(const Tensor& keys) const {
  Require(keys.dtype() == type_.key, "the keys of the table '{}' are {}, not {}", name_, type_.key,
          keys.dtype());
}

void Table::CheckEntries(const Tensor& keys, const Tensor& values) const {
  CheckKeys(keys);
  const Shape shape = ShapeOfValues(keys.shape());
  Require(values.dtype() == type_.value && values.shape() == shape,
          "keys of shape {} need the values {}{}, not {}", keys.shape(), type_.value, shape,
          values);
}

void Table::RequireInitialized() const {
  if (!is_initialized()) {
    throw FailedPrecondition(
        "the table '{}' is not initialized. Run the graph's table initializer, often named "
        "'init_all_tables', first.",
        name_);
  }
}

void Table::RequireMutable() const {
  if (!type_.is_mutable) {
    throw Unimplemented("the table '{}' is static. Use a MutableHashTable.", name_);
  }
}

// A resource without a shared name belongs to its node, and an eager op has no node.
std::string SharedOrNodeNameOf(const OpInstance& instance) {
  const bool shares_by_node = instance.attrs.GetBool("use_node_name_sharing") &&
                              instance.attrs.GetString("shared_name").empty();
  return shares_by_node && !instance.name.empty() ? instance.name : SharedNameOf(instance);
}

}  // namespace ab
