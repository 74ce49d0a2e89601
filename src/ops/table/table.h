#pragma once

#include <cstdint>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/fork.h"
#include "framework/instance.h"
#include "framework/resources.h"
#include "tensor/tensor.h"

namespace ab {

// A lookup table from integers or strings to values of one dtype and shape. A static table is
// filled once; a mutable one changes at any time. Many threads may use it at once.
//
// Each method throws INVALID_ARGUMENT for tensors that do not suit the table.
class Table final : public Resource {
 public:
  static constexpr std::string_view kKind = "table";

  struct Type {
    DType key;
    DType value;
    Shape value_shape;
    bool is_mutable;

    friend bool operator==(const Type&, const Type&) = default;
  };

  // A table from strings to ids, for looking up one key at a time. It cannot change meanwhile.
  class Vocabulary {
   public:
    explicit Vocabulary(const Table& table);

    // A key whose id is -1 counts as absent.
    bool Has(std::string_view key) const;
    // No key has more bytes.
    size_t longest() const { return table_.entries_.longest_key; }

   private:
    const Table& table_;
    std::shared_lock<SharedMutex> lock_;
  };

  Table(std::string name, Type type);

  const Type& type() const { return type_; }
  int64_t size() const;
  bool is_initialized() const;

  // `fallback` is one value for every key that is absent, or one for each key.
  Tensor Find(const Tensor& keys, const Tensor& fallback) const;
  // The keys and the values, in an order that depends only on the table's history.
  std::pair<Tensor, Tensor> Export() const;

  // Replaces a mutable table's entries, or gives a static table its own. Models initialize their
  // tables more than once, so doing it again with as many entries is allowed, and does nothing.
  void Import(const Tensor& keys, const Tensor& values);
  // These throw UNIMPLEMENTED for a static table.
  void Insert(const Tensor& keys, const Tensor& values);
  void Remove(const Tensor& keys);

  std::string Describe() const override;
  std::shared_ptr<Resource> Mirror() const override;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  // Keys are held as their bytes and values as rows of a tensor, so one class serves every dtype.
  struct Entries {
    std::unordered_map<std::string, int64_t, Hash, std::equal_to<>> row_of;
    Tensor keys;  // This and `values` may have spare rows.
    Tensor values;
    size_t longest_key = 0;
  };

  Entries EmptyEntries() const;
  static void Reserve(Entries& entries, int64_t rows);
  void Add(Entries& entries, const Tensor& keys, const Tensor& values) const;

  Shape ShapeOfValues(const Shape& keys) const { return Concat(keys, type_.value_shape); }
  void CheckKeys(const Tensor& keys) const;
  void CheckEntries(const Tensor& keys, const Tensor& values) const;
  void RequireInitialized() const;
  void RequireMutable() const;

  const std::string name_;
  const Type type_;
  const int64_t width_;  // Elements in one value.
  mutable SharedMutex mutex_;
  Entries entries_;
};

// The name of the resource that an op with `shared_name` and `use_node_name_sharing` makes.
std::string SharedOrNodeNameOf(const OpInstance& instance);

}  // namespace ab
