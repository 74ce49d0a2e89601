// The attributes of a node, as plain values.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tensor/tensor.h"

namespace ab {

class Attrs;

// A function, by name, with values for its own attributes.
struct FunctionName {
  std::string name;
  std::shared_ptr<const Attrs> attrs{};  // Null if it has none.
};

// Inside a function: "the value of the function's attribute of this name".
struct AttrPlaceholder {
  std::string name;
};

// Files do not say what an empty list is a list of. It reads as a list of any kind.
struct EmptyList {};

// std::monostate is an attribute that a file names but gives no value.
using AttrValue =
    std::variant<std::monostate, std::string, int64_t, float, bool, DType, Shape, Tensor,
                 FunctionName, std::vector<std::string>, std::vector<int64_t>, std::vector<float>,
                 std::vector<bool>, std::vector<DType>, std::vector<Shape>, std::vector<Tensor>,
                 std::vector<FunctionName>, EmptyList, AttrPlaceholder>;

// In the order of AttrValue's alternatives.
enum class AttrKind : uint8_t {
  kNone,
  kString,
  kInt,
  kFloat,
  kBool,
  kType,
  kShape,
  kTensor,
  kFunction,
  kStringList,
  kIntList,
  kFloatList,
  kBoolList,
  kTypeList,
  kShapeList,
  kTensorList,
  kFunctionList,
  kEmptyList,
  kPlaceholder,
};

inline AttrKind KindOf(const AttrValue& value) { return static_cast<AttrKind>(value.index()); }
constexpr bool IsList(AttrKind kind) {
  return kind >= AttrKind::kStringList && kind <= AttrKind::kEmptyList;
}

// TensorFlow's name: "int", "list(type)".
std::string_view ToString(AttrKind kind);
std::string ToString(const AttrValue& value);

// The length of a list, or -1 if `value` is not one.
int64_t ListSize(const AttrValue& value);

// Equality of bits: NaN equals itself, and empty lists of all kinds equal each other.
bool Identical(const AttrValue& a, const AttrValue& b);

// A small map from names to values, sorted by name.
class Attrs {
 public:
  using Entry = std::pair<std::string, AttrValue>;

  // These are out of line because a variant of this size is slow to compile.
  Attrs();
  Attrs(std::initializer_list<Entry> entries);
  Attrs(const Attrs& other);
  Attrs(Attrs&& other) noexcept;
  Attrs& operator=(const Attrs& other);
  Attrs& operator=(Attrs&& other) noexcept;
  ~Attrs();

  void Set(std::string_view name, AttrValue value);
  void Erase(std::string_view name);
  void clear();

  const AttrValue* Find(std::string_view name) const;
  bool Has(std::string_view name) const { return Find(name) != nullptr; }

  // Each throws INVALID_ARGUMENT if the attribute is absent or of another kind.
  const std::string& GetString(std::string_view name) const;
  int64_t GetInt(std::string_view name) const;
  float GetFloat(std::string_view name) const;
  bool GetBool(std::string_view name) const;
  DType GetType(std::string_view name) const;
  const Shape& GetShape(std::string_view name) const;
  const Tensor& GetTensor(std::string_view name) const;
  const FunctionName& GetFunction(std::string_view name) const;
  const std::vector<std::string>& GetStrings(std::string_view name) const;
  const std::vector<int64_t>& GetInts(std::string_view name) const;
  const std::vector<float>& GetFloats(std::string_view name) const;
  const std::vector<bool>& GetBools(std::string_view name) const;
  const std::vector<DType>& GetTypes(std::string_view name) const;
  const std::vector<Shape>& GetShapes(std::string_view name) const;
  const std::vector<Tensor>& GetTensors(std::string_view name) const;
  const std::vector<FunctionName>& GetFunctions(std::string_view name) const;

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  std::vector<Entry>::const_iterator begin() const { return entries_.begin(); }
  std::vector<Entry>::const_iterator end() const { return entries_.end(); }

 private:
  template <class T>
  const T& Get(std::string_view name) const;

  std::vector<Entry> entries_;
};

bool Identical(const Attrs& a, const Attrs& b);

// "{T=float, axis=1}".
std::string ToString(const Attrs& attrs);

}  // namespace ab
