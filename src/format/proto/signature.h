// What an op or a function takes and gives: TensorFlow's OpDef, as plain values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/proto/attrs.h"

namespace ab {

// One named input or output, which may stand for several tensors. Exactly one of `type`,
// `type_attr` and `type_list_attr` is set.
struct Parameter {
  std::string name;
  DType type = DType::kInvalid;
  std::string type_attr{};
  std::string type_list_attr{};
  std::string number_attr{};  // If set, this many tensors of the one type.
  bool is_ref = false;
  // Ours, not in files: the kernel is prepared for this input's value, not only for its shape.
  bool is_const = false;
  std::string other_fields{};  // Serialized fields that we keep but do not read.

  bool is_list() const { return !number_attr.empty() || !type_list_attr.empty(); }
};

struct AttrSpec {
  std::string name;
  AttrKind kind = AttrKind::kNone;
  std::optional<AttrValue> default_value{};
  std::optional<int64_t> minimum{};    // Of an int, or of a list's length.
  std::vector<DType> allowed_types{};  // Empty: any.
  std::vector<std::string> allowed_strings{};
  std::string other_fields{};
};

struct Signature {
  std::string name;
  std::vector<Parameter> inputs{};
  std::vector<Parameter> outputs{};
  std::vector<AttrSpec> attrs{};
  std::vector<std::string> control_outputs{};
  bool is_stateful = false;
  std::string other_fields{};

  const AttrSpec* FindAttr(std::string_view attr_name) const {
    for (const AttrSpec& attr : attrs) {
      if (attr.name == attr_name) return &attr;
    }
    return nullptr;
  }
};

}  // namespace ab
