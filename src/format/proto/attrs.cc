#include "format/proto/attrs.h"

#include <algorithm>
#include <array>
#include <bit>

namespace ab {
namespace {

template <class T>
constexpr bool kIsVector = false;
template <class T>
constexpr bool kIsVector<std::vector<T>> = true;

template <class T>
std::string Text(const T& value) {
  if constexpr (kIsVector<T>) {
    std::string text;
    for (const auto& item : value) text += (text.empty() ? "" : ", ") + Text(item);
    return fmt::format("[{}]", text);
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    return "none";
  } else if constexpr (std::is_same_v<T, EmptyList>) {
    return "[]";
  } else if constexpr (std::is_same_v<T, std::string>) {
    return fmt::format("'{}'", value);
  } else if constexpr (std::is_same_v<T, AttrPlaceholder>) {
    return "$" + value.name;
  } else if constexpr (std::is_same_v<T, FunctionName>) {
    return value.attrs ? value.name + ToString(*value.attrs) : value.name;
  } else {
    return fmt::format("{}", value);
  }
}

template <class T>
bool Same(const T& a, const T& b) {
  if constexpr (kIsVector<T>) {
    return std::ranges::equal(a, b, Same<typename T::value_type>);
  } else if constexpr (std::is_empty_v<T>) {
    return true;
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return Identical(a, b);
  } else if constexpr (std::is_same_v<T, AttrPlaceholder>) {
    return a.name == b.name;
  } else if constexpr (std::is_same_v<T, FunctionName>) {
    const Attrs none;
    return a.name == b.name && Identical(a.attrs ? *a.attrs : none, b.attrs ? *b.attrs : none);
  } else {
    return a == b;
  }
}

}  // namespace

std::string_view ToString(AttrKind kind) {
  constexpr std::array<std::string_view, std::variant_size_v<AttrValue>> kNames = {
      "none",         "string",      "int",        "float",      "bool",
      "type",         "shape",       "tensor",     "func",       "list(string)",
      "list(int)",    "list(float)", "list(bool)", "list(type)", "list(shape)",
      "list(tensor)", "list(func)",  "list",       "placeholder"};
  return kNames[static_cast<size_t>(kind)];
}

std::string ToString(const AttrValue& value) {
  return std::visit([](const auto& held) { return Text(held); }, value);
}

int64_t ListSize(const AttrValue& value) {
  return std::visit(
      []<class T>(const T& held) -> int64_t {
        if constexpr (kIsVector<T>) {
          return std::ssize(held);
        } else {
          return std::is_same_v<T, EmptyList> ? 0 : -1;
        }
      },
      value);
}

bool Identical(const AttrValue& a, const AttrValue& b) {
  if (a.index() != b.index()) return ListSize(a) == 0 && ListSize(b) == 0;
  return std::visit([&]<class T>(const T& held) { return Same(held, std::get<T>(b)); }, a);
}

Attrs::Attrs() = default;
Attrs::Attrs(const Attrs& other) = default;
Attrs::Attrs(Attrs&& other) noexcept = default;
Attrs& Attrs::operator=(const Attrs& other) = default;
Attrs& Attrs::operator=(Attrs&& other) noexcept = default;
Attrs::~Attrs() = default;

Attrs::Attrs(std::initializer_list<Entry> entries) {
  entries_.reserve(entries.size());
  for (const auto& [name, value] : entries) Set(name, value);
}

void Attrs::Set(std::string_view name, AttrValue value) {
  const auto at = std::ranges::find_if(entries_, [&](const Entry& e) { return e.first >= name; });
  if (at != entries_.end() && at->first == name) {
    at->second = std::move(value);
  } else {
    entries_.emplace(at, name, std::move(value));
  }
}

void Attrs::Erase(std::string_view name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
}

void Attrs::clear() { entries_.clear(); }

const AttrValue* Attrs::Find(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (key == name) return &value;
  }
  return nullptr;
}

template <class T>
const T& Attrs::Get(std::string_view name) const {
  const AttrValue* value = Find(name);
  Require(value != nullptr, "the attribute '{}' is not set", name);
  if (const T* held = std::get_if<T>(value)) return *held;
  if constexpr (kIsVector<T>) {
    static const T none;
    if (ListSize(*value) == 0) return none;
  }
  throw InvalidArgument("the attribute '{}' must be of kind {}, not {}", name,
                        ToString(KindOf(AttrValue(std::in_place_type<T>))),
                        ToString(KindOf(*value)));
}

const std::string& Attrs::GetString(std::string_view name) const { return Get<std::string>(name); }
int64_t Attrs::GetInt(std::string_view name) const { return Get<int64_t>(name); }
float Attrs::GetFloat(std::string_view name) const { return Get<float>(name); }
bool Attrs::GetBool(std::string_view name) const { return Get<bool>(name); }
DType Attrs::GetType(std::string_view name) const { return Get<DType>(name); }
const Shape& Attrs::GetShape(std::string_view name) const { return Get<Shape>(name); }
const Tensor& Attrs::GetTensor(std::string_view name) const { return Get<Tensor>(name); }
const FunctionName& Attrs::GetFunction(std::string_view name) const {
  return Get<FunctionName>(name);
}
const std::vector<std::string>& Attrs::GetStrings(std::string_view name) const {
  return Get<std::vector<std::string>>(name);
}
const std::vector<int64_t>& Attrs::GetInts(std::string_view name) const {
  return Get<std::vector<int64_t>>(name);
}
const std::vector<float>& Attrs::GetFloats(std::string_view name) const {
  return Get<std::vector<float>>(name);
}
const std::vector<bool>& Attrs::GetBools(std::string_view name) const {
  return Get<std::vector<bool>>(name);
}
const std::vector<DType>& Attrs::GetTypes(std::string_view name) const {
  return Get<std::vector<DType>>(name);
}
const std::vector<Shape>& Attrs::GetShapes(std::string_view name) const {
  return Get<std::vector<Shape>>(name);
}
const std::vector<Tensor>& Attrs::GetTensors(std::string_view name) const {
  return Get<std::vector<Tensor>>(name);
}
const std::vector<FunctionName>& Attrs::GetFunctions(std::string_view name) const {
  return Get<std::vector<FunctionName>>(name);
}

bool Identical(const Attrs& a, const Attrs& b) {
  return std::ranges::equal(a, b, [](const Attrs::Entry& x, const Attrs::Entry& y) {
    return x.first == y.first && Identical(x.second, y.second);
  });
}

std::string ToString(const Attrs& attrs) {
  std::string text;
  for (const auto& [name, value] : attrs) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, ToString(value));
  }
  return "{" + text + "}";
}

}  // namespace ab
