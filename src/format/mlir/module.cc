#include "format/mlir/module.h"

#include <algorithm>
#include <cstring>

namespace ab::mlir {

const Attribute* Attribute::Find(std::string_view key) const {
  for (size_t i = 0; kind == Kind::kDictionary && i < items.size(); i += 2) {
    if (items[i]->bytes == key) return items[i + 1];
  }
  return nullptr;
}

const Attribute* Operation::Find(std::string_view key) const {
  for (const auto& [property, value] : properties) {
    if (property == key) return value;
  }
  return attributes == nullptr ? nullptr : attributes->Find(key);
}

const Region& Module::Function(std::string_view name) const {
  const auto name_of = [](const Operation& function) { return function.Find("sym_name")->bytes; };
  const auto found = std::ranges::lower_bound(functions, name, {}, name_of);
  Require(found != functions.end() && name_of(*found) == name, "the module has no function '{}'",
          name);
  return found->regions.front();
}

const Type& TensorType(const Type& type) {
  if (!type.lacking.empty())
    throw Unimplemented("StableHLO's type {} is not supported", type.lacking);
  Require(type.kind == Type::Kind::kTensor, "a value is no tensor");
  return type;  // NOLINT(bugprone-return-const-ref-from-parameter): the module owns its types.
}

Tensor ElementsOf(const Attribute& attribute) {
  Require(attribute.kind == Attribute::Kind::kTensor, "an attribute is no tensor");
  const Type& type = TensorType(*attribute.type);
  Require(type.shape.is_complete(), "a constant has the shape {}", type.shape);
  const std::string_view bytes = attribute.bytes;
  const int64_t count = type.shape.num_elements();
  const DType stored = type.small_bits > 0 ? DType::kUInt8 : type.dtype;
  if (count == 0) return {stored, type.shape};
  const auto size = static_cast<int64_t>(SizeOf(stored));
  const bool has_bits =
      type.dtype == DType::kBool && count > 1 && std::ssize(bytes) == (count - 1) / 8 + 1;
  const bool is_splat = !has_bits && std::ssize(bytes) == size;
  Require(has_bits || is_splat || std::ssize(bytes) == CheckedMultiply(count, size),
          "{} bytes do not hold a {}{}", bytes.size(), type.dtype, type.shape);
  Tensor tensor(stored, is_splat && count > 1 ? Shape() : type.shape);
  if (type.dtype != DType::kBool) {
    std::memcpy(tensor.bytes(), bytes.data(), bytes.size());
    return tensor;
  }
  for (int64_t i = 0; bool& element : tensor.values<bool>()) {
    element = has_bits ? (bytes[i / 8] >> i % 8 & 1) != 0 : bytes[i] != 0;
    ++i;
  }
  return tensor;
}

}  // namespace ab::mlir
