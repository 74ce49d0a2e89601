#include "format/proto/op_spec.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "format/proto/graph_def.h"
#include "format/proto/text_format.h"

namespace ab {
namespace {

std::optional<DType> SpecType(const std::string& word) {
  static const std::map<std::string, std::string> aliases = {
      {"float16", "half"}, {"float32", "float"}, {"float64", "double"}};
  const auto alias = aliases.find(word);
  return ParseDType(alias == aliases.end() ? word : alias->second);
}

// False unless the word names a type or a group of them.
bool AllowSpecTypes(const std::string& word, AttrSpec& attr) {
  static const std::map<std::string, DTypeSet> groups = {
      {"realnumbertype", kFloating | kInteger},
      {"realnumerictype", kFloating | kInteger},
      {"quantizedtype", kQuantized},
      {"numbertype", kFloating | kInteger | kComplex | kQuantized},
      {"numerictype", kFloating | kInteger | kComplex | kQuantized}};
  const auto group = groups.find(word);
  const size_t before = attr.allowed_types.size();
  for (int i = 1; i < kNumDTypes; ++i) {
    if (group == groups.end() ? SpecType(word) == DType{i} : group->second.contains(DType{i}))
      attr.allowed_types.push_back(DType{i});
  }
  return attr.allowed_types.size() > before;
}

AttrKind ParseChoices(re2::StringPiece choices, AttrSpec& attr) {
  static const RE2 choice(R"re(\s*(?:(\w+)|'([^']*)'|"([^"]*)")\s*,?\s*)re");
  for (std::string word, single, twin; RE2::Consume(&choices, choice, &word, &single, &twin);) {
    if (word.empty()) attr.allowed_strings.push_back(single + twin);
    Require(word.empty() || AllowSpecTypes(word, attr), "'{}' is not a type", word);
  }
  Require(choices.empty() && attr.allowed_strings.empty() != attr.allowed_types.empty(),
          "the choices must be all types or all quoted strings");
  return attr.allowed_types.empty() ? AttrKind::kString : AttrKind::kType;
}

AttrKind ParseKind(const std::string& text, AttrSpec& attr) {
  if (text.starts_with('{'))
    return ParseChoices(re2::StringPiece(text).substr(1, text.size() - 2), attr);
  for (int kind = 1; kind <= static_cast<int>(AttrKind::kFunction); ++kind) {
    if (ToString(static_cast<AttrKind>(kind)) == text) return static_cast<AttrKind>(kind);
  }
  Require(!SpecType(text) && AllowSpecTypes(text, attr), "'{}' is not a kind of attribute", text);
  return AttrKind::kType;
}

AttrSpec ParseAttrSpec(const std::string& text) {
  static const RE2 form(
      R"((?s)\s*([a-zA-Z]\w*)\s*:\s*(?:list\s*\(\s*(\w+|\{[^}]*\})\s*\)|(\w+|\{[^}]*\})))"
      R"(\s*(?:>=\s*(-?\d{1,18}))?\s*(?:=\s*(.+))?)");
  AttrSpec attr;
  std::string item, single, minimum, value;
  Require(RE2::FullMatch(text, form, &attr.name, &item, &single, &minimum, &value),
          "write it as 'name: kind', 'name: int >= 1' or 'name: kind = default'");
  const auto kind = static_cast<int>(ParseKind(item + single, attr));
  constexpr int kToList =
      static_cast<int>(AttrKind::kStringList) - static_cast<int>(AttrKind::kString);
  attr.kind = static_cast<AttrKind>(item.empty() ? kind : kind + kToList);
  if (!minimum.empty()) {
    Require(IsList(attr.kind) || attr.kind == AttrKind::kInt,
            "only an int or a list has a minimum");
    attr.minimum = std::stoll(minimum);
  }
  if (!value.empty()) {
    constexpr std::string_view kFields[] = {"",     "s",     "i",      "f",   "b",
                                            "type", "shape", "tensor", "func"};
    const std::string field = fmt::format("{}: {}", kFields[kind], value);
    attr.default_value =
        ParseAttrValue(AttrValueTextToBinary(item.empty() ? field : "list {" + field + "}"));
  }
  return attr;
}

// An attribute that gives a list its length is at least one, unless it says otherwise.
Parameter ParseParameterSpec(const std::string& text, Signature& signature) {
  static const RE2 form(
      R"(\s*([a-z][a-z0-9_]*)\s*:\s*(Ref\s*\()?\s*(?:(\w+)\s*\*)?\s*(\w+)\s*(\))?\s*)");
  Parameter parameter;
  std::string opening, type, closing;
  Require(RE2::FullMatch(text, form, &parameter.name, &opening, &parameter.number_attr, &type,
                         &closing) &&
              opening.empty() == closing.empty(),
          "write it as 'name: T', 'name: N * T' or 'name: Ref(T)', with the name in lower case");
  parameter.is_ref = !opening.empty();
  const auto find = [&](const std::string& name, AttrKind kind) -> AttrSpec* {
    const auto found = std::ranges::find(signature.attrs, name, &AttrSpec::name);
    return found != signature.attrs.end() && found->kind == kind ? &*found : nullptr;
  };
  AttrSpec* length = nullptr;
  if (!parameter.number_attr.empty()) {
    length = find(parameter.number_attr, AttrKind::kInt);
    Require(length != nullptr, "there is no int attribute '{}'", parameter.number_attr);
  }
  if (const std::optional<DType> dtype = SpecType(type)) {
    parameter.type = *dtype;
  } else if (find(type, AttrKind::kType) != nullptr) {
    parameter.type_attr = type;
  } else {
    length = length == nullptr ? find(type, AttrKind::kTypeList) : nullptr;
    Require(length != nullptr, "'{}' is neither a type nor an attribute that gives one", type);
    parameter.type_list_attr = type;
  }
  if (length != nullptr && !length->minimum) length->minimum = 1;
  signature.is_stateful |= parameter.type == DType::kResource;
  return parameter;
}

}  // namespace

Signature ParseOpSpec(const OpSpec& spec) {
  static const RE2 op_name(R"(_.*|[A-Z][a-zA-Z0-9_]*(>[A-Z][a-zA-Z0-9_]*)*)");
  Require(RE2::FullMatch(spec.name, op_name), "'{}' cannot name an op. Write it like MyOp.",
          spec.name);
  Signature signature{spec.name};
  std::set<std::string> names;
  const auto parse_all = [&](const std::vector<std::string>& texts, auto& parsed,
                             const auto& parse) {
    for (const std::string& text : texts) {
      try {
        auto item = parse(text);
        Require(names.insert(item.name).second, "the name is used twice");
        parsed.push_back(std::move(item));
      } catch (const Error& error) {
        throw error.Within(fmt::format("in \"{}\" of the op {}", text, spec.name));
      }
    }
  };
  const auto parameter = [&](const std::string& text) {
    return ParseParameterSpec(text, signature);
  };
  parse_all(spec.attrs, signature.attrs, ParseAttrSpec);
  parse_all(spec.inputs, signature.inputs, parameter);
  parse_all(spec.outputs, signature.outputs, parameter);
  return signature;
}

}  // namespace ab
