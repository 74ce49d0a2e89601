// An op with all its attributes chosen.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "framework/op_def.h"

namespace ab {

struct OpInstance {
  const OpDef* op = nullptr;
  std::string name;  // The node's; empty for an eager op.
  Attrs attrs;       // Checked, with defaults filled in.
  // One entry a tensor, with lists spread out. References keep their IsRef types.
  std::vector<DType> input_types{};
  std::vector<DType> output_types{};
  std::vector<bool> const_inputs{};
  // The type that the kernel is dispatched on: the attribute T or dtype, or else the first
  // tensor's.
  DType main_type = DType::kInvalid;

  // "MatMul 'dense/MatMul'".
  std::string Describe() const;
};

using InstancePtr = std::shared_ptr<const OpInstance>;

// Checks `attrs` against the op's signature. Throws INVALID_ARGUMENT.
InstancePtr Instantiate(const OpDef& op, Attrs attrs, std::string name = "");

// The same, taking the attributes that are not set from the types of the inputs. An op with more
// than one list of inputs needs their lengths among `attrs`.
InstancePtr InstantiateFor(const OpDef& op, std::span<const DType> inputs, Attrs attrs,
                           std::string name = "");

// The steps of the above, which functions need too.

// Sets the attributes that `parameter` takes from its tensors' types, unless they are set already.
void InferAttrs(const Parameter& parameter, std::span<const DType> types, Attrs& attrs);
// Fills in defaults and checks kinds, choices and minimums. Attributes that `signature` does not
// name are left alone, as a newer TensorFlow may have written them.
void CompleteAttrs(const Signature& signature, Attrs& attrs);
// How many tensors `parameter` stands for.
int CountOf(const Parameter& parameter, const Attrs& attrs);
std::vector<DType> TypesOf(std::span<const Parameter> parameters, const Attrs& attrs);
// Checks the types of the tensors given as inputs. A reference may stand for a value.
void CheckInputTypes(const Signature& signature, const Attrs& attrs, std::span<const DType> wanted,
                     std::span<const DType> given);

// The type that a tensor of this signature type has at run time: a reference is a resource.
constexpr DType RuntimeType(DType type) { return IsRef(type) ? DType::kResource : type; }

}  // namespace ab
