#include "framework/instance.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace ab {
namespace {

void CheckType(const AttrSpec& spec, DType type) {
  // Some files give the type of a reference where they mean the type referred to.
  Require(SizeOf(WithoutRef(type)) != 0, "the attribute '{}' is {}, which is not a type", spec.name,
          type);
  if (!spec.allowed_types.empty() &&
      std::ranges::find(spec.allowed_types, type) == spec.allowed_types.end()) {
    throw InvalidArgument("'{}' cannot be {}. It may be: {}.", spec.name, type,
                          Join(spec.allowed_types));
  }
}

void CheckChoice(const AttrSpec& spec, const std::string& choice) {
  if (!spec.allowed_strings.empty() &&
      std::ranges::find(spec.allowed_strings, choice) == spec.allowed_strings.end()) {
    throw InvalidArgument("the attribute '{}' cannot be '{}'. It may be: {}.", spec.name, choice,
                          Choices(spec.allowed_strings));
  }
}

void CheckAttr(const AttrSpec& spec, const AttrValue& value) {
  const bool is_list = IsList(spec.kind);
  // An empty list may be stored with no value at all.
  const int64_t length = KindOf(value) == AttrKind::kNone ? 0 : ListSize(value);
  Require(KindOf(value) == spec.kind || (is_list && length == 0),
          "the attribute '{}' must be of kind {}, not {}", spec.name, ToString(spec.kind),
          ToString(KindOf(value)));
  if (spec.minimum && (is_list || spec.kind == AttrKind::kInt)) {
    const int64_t amount = is_list ? length : std::get<int64_t>(value);
    Require(amount >= *spec.minimum, "the {}attribute '{}' must be at least {}, not {}",
            is_list ? "length of the " : "", spec.name, *spec.minimum, amount);
  }
  if (const auto* type = std::get_if<DType>(&value)) CheckType(spec, *type);
  if (const auto* choice = std::get_if<std::string>(&value)) CheckChoice(spec, *choice);
  if (const auto* types = std::get_if<std::vector<DType>>(&value)) {
    for (const DType type : *types) CheckType(spec, type);
  }
  if (const auto* choices = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& choice : *choices) CheckChoice(spec, choice);
  }
}

// The length of the one list whose attributes are not set, given the total.
size_t LengthOfOpenList(const Signature& signature, size_t total, const Attrs& attrs,
                        const auto& is_open) {
  size_t open = 0;
  size_t closed = 0;
  for (const Parameter& input : signature.inputs) {
    if (is_open(input)) {
      ++open;
    } else {
      closed += CountOf(input, attrs);
    }
  }
  return open == 0 || total < closed ? 0 : (total - closed) / open;
}

void InferAllAttrs(const Signature& signature, std::span<const DType> inputs, Attrs& attrs) {
  const auto is_open = [&](const Parameter& input) {
    return input.is_list() &&
           !attrs.Has(input.number_attr.empty() ? input.type_list_attr : input.number_attr);
  };
  const size_t open_length = LengthOfOpenList(signature, inputs.size(), attrs, is_open);
  const size_t total = inputs.size();
  for (const Parameter& input : signature.inputs) {
    const size_t count = is_open(input) ? open_length : CountOf(input, attrs);
    Require(count <= inputs.size(), "the input '{}' is missing: only {} were given", input.name,
            total);
    InferAttrs(input, inputs.first(count), attrs);
    inputs = inputs.subspan(count);
  }
}

DType MainType(const OpInstance& instance) {
  for (const std::string_view name : {"T", "dtype"}) {
    const auto* type = std::get_if<DType>(instance.attrs.Find(name));
    if (type != nullptr && instance.op->signature().FindAttr(name) != nullptr) return *type;
  }
  if (!instance.input_types.empty()) return instance.input_types.front();
  return instance.output_types.empty() ? DType::kInvalid : instance.output_types.front();
}

InstancePtr MakeInstance(const OpDef& op, const std::span<const DType>* inputs, Attrs attrs,
                         std::string name) {
  auto instance = std::make_shared<OpInstance>(OpInstance{&op, std::move(name), std::move(attrs)});
  try {
    const Signature& signature = op.signature();
    if (inputs != nullptr) InferAllAttrs(signature, *inputs, instance->attrs);
    CompleteAttrs(signature, instance->attrs);
    instance->input_types = TypesOf(signature.inputs, instance->attrs);
    instance->output_types = TypesOf(signature.outputs, instance->attrs);
    for (const Parameter& input : signature.inputs) {
      instance->const_inputs.insert(instance->const_inputs.end(), CountOf(input, instance->attrs),
                                    input.is_const);
    }
    instance->main_type = MainType(*instance);
    if (inputs != nullptr) {
      CheckInputTypes(signature, instance->attrs, instance->input_types, *inputs);
    }
  } catch (const Error& error) {
    throw error.Within(instance->Describe());
  }
  return instance;
}

}  // namespace

std::string OpInstance::Describe() const {
  return name.empty() ? std::string(op->name()) : fmt::format("{} '{}'", op->name(), name);
}

InstancePtr Instantiate(const OpDef& op, Attrs attrs, std::string name) {
  return MakeInstance(op, nullptr, std::move(attrs), std::move(name));
}

InstancePtr InstantiateFor(const OpDef& op, std::span<const DType> inputs, Attrs attrs,
                           std::string name) {
  return MakeInstance(op, &inputs, std::move(attrs), std::move(name));
}

void InferAttrs(const Parameter& parameter, std::span<const DType> types, Attrs& attrs) {
  const auto is_unset = [&](const std::string& name) { return !name.empty() && !attrs.Has(name); };
  if (is_unset(parameter.number_attr)) attrs.Set(parameter.number_attr, std::ssize(types));
  if (is_unset(parameter.type_attr) && !types.empty()) {
    attrs.Set(parameter.type_attr, WithoutRef(types.front()));
  }
  if (is_unset(parameter.type_list_attr)) {
    std::vector<DType> list(types.size());
    std::ranges::transform(types, list.begin(), WithoutRef);
    attrs.Set(parameter.type_list_attr, std::move(list));
  }
}

void CompleteAttrs(const Signature& signature, Attrs& attrs) {
  for (const AttrSpec& spec : signature.attrs) {
    if (const AttrValue* value = attrs.Find(spec.name)) {
      CheckAttr(spec, *value);
      if (KindOf(*value) == AttrKind::kNone) attrs.Set(spec.name, EmptyList{});
    } else if (spec.default_value) {
      attrs.Set(spec.name, *spec.default_value);
    } else {
      throw InvalidArgument("the attribute '{}' ({}) must be set", spec.name, ToString(spec.kind));
    }
  }
}

int CountOf(const Parameter& parameter, const Attrs& attrs) {
  if (!parameter.is_list()) return 1;
  const int64_t count = parameter.number_attr.empty()
                            ? std::ssize(attrs.GetTypes(parameter.type_list_attr))
                            : attrs.GetInt(parameter.number_attr);
  Require(count >= 0 && count <= kMaxArity, "'{}' cannot be a list of {} tensors: the most is {}",
          parameter.name, count, kMaxArity);
  return static_cast<int>(count);
}

std::vector<DType> TypesOf(std::span<const Parameter> parameters, const Attrs& attrs) {
  std::vector<DType> types;
  types.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    const auto add = [&](DType type) {
      types.push_back(parameter.is_ref ? RefTo(type) : WithoutRef(type));
    };
    if (!parameter.type_list_attr.empty()) {
      std::ranges::for_each(attrs.GetTypes(parameter.type_list_attr), add);
      continue;
    }
    for (int i = CountOf(parameter, attrs); i > 0; --i) {
      add(parameter.type_attr.empty() ? parameter.type : attrs.GetType(parameter.type_attr));
    }
  }
  return types;
}

void CheckInputTypes(const Signature& signature, const Attrs& attrs, std::span<const DType> wanted,
                     std::span<const DType> given) {
  Require(given.size() == wanted.size(), "it takes {} inputs, but {} were given", wanted.size(),
          given.size());
  size_t index = 0;
  for (const Parameter& input : signature.inputs) {
    for (const size_t end = index + CountOf(input, attrs); index < end; ++index) {
      Require(given[index] == wanted[index] || WithoutRef(given[index]) == wanted[index],
              "input {} ('{}') must be {}, but is {}", index, input.name, wanted[index],
              given[index]);
    }
  }
}

}  // namespace ab
