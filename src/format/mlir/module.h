// A StableHLO program as plain structs, read from MLIR's bytecode in the versioned dialect VHLO.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace ab::mlir {

// An integer n stands for (n - zero) * scale.
struct Quantization {
  DType expressed = DType::kInvalid;  // Invalid if the type is not quantized.
  std::vector<double> scales{};
  std::vector<int64_t> zeros{};
  int64_t axis = -1;  // Along which they vary, if they do.
  int64_t least = 0;
  int64_t greatest = 0;
};

struct Type {
  enum class Kind : uint8_t { kOther, kElement, kTensor, kToken, kTuple };

  Kind kind = Kind::kOther;
  DType dtype = DType::kInvalid;  // Of a quantized type, that which stores it.
  std::string_view lacking{};     // What it is called, if we have no such type.
  Shape shape{};
  const Quantization* quantization = nullptr;
  std::vector<const Type*> parts{};
  // A small type is one of 8 bits or fewer that we lack. `dtype` is then a wider one, int8, uint8
  // or float.
  int small_bits = 0;
  std::string_view small_float{};  // Its name.
};

struct Attribute {
  enum class Kind : uint8_t {
    kOther,
    kInteger,
    kFloat,
    kString,
    kTensor,
    kArray,
    kDictionary,
    kName
  };

  // Null if it is no dictionary or has no such key.
  const Attribute* Find(std::string_view key) const;

  Kind kind = Kind::kOther;
  int64_t integer = 0;  // Also a boolean, or the value of an enumeration.
  double real = 0;
  std::string_view bytes{};  // A string, a location's name, or a tensor's elements.
  const Type* type = nullptr;
  std::vector<const Attribute*> items{};  // A dictionary has keys and values by turns.
};

// Each value of a module has a number of its own.
struct Definition {
  int id;
  const Type* type;
};

struct Operation;

// It has one block, whose last operation gives its results.
struct Region {
  std::vector<Definition> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  // Null if it has none of that name.
  const Attribute* Find(std::string_view key) const;

  std::string_view name;  // "add" for "vhlo.add_v1". Other dialects' keep their prefix.
  bool is_known = true;   // False for a version of it that is newer than this reader.
  std::string_view location{};
  std::vector<int> operands{};
  std::vector<Definition> results{};
  std::vector<std::pair<std::string_view, const Attribute*>> properties{};
  const Attribute* attributes = nullptr;
  std::vector<Region> regions{};
};

// It points into the bytes that it was read from.
struct Module {
  // Throws INVALID_ARGUMENT if there is none.
  const Region& Function(std::string_view name) const;

  std::string_view producer;
  std::vector<Operation> functions;  // Sorted by name.
  // What the operations point to.
  std::deque<Attribute> attributes;
  std::deque<Type> types;
  std::deque<Quantization> quantizations;
  std::deque<std::string> names;
};

inline constexpr std::string_view kMagic = "ML\xefR";

// Throws INVALID_ARGUMENT if the bytes are damaged, and UNIMPLEMENTED for other forms of MLIR.
Module ReadModule(std::string_view bytes);

// Of a tensor attribute. If all its elements are stored as one, they come as a scalar. Those of
// a small type come as their bits, in uint8.
Tensor ElementsOf(const Attribute& attribute);

// Throws UNIMPLEMENTED, naming the type, unless it is a tensor of a type that we have and of known
// rank.
const Type& TensorType(const Type& type);

}  // namespace ab::mlir
