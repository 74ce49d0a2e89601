#include "framework/definition.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

namespace ab {
namespace {

constexpr std::array<std::pair<std::string_view, DTypeSet>, 9> kGroups = {{
    {"floating", kFloating},
    {"signed", kSigned},
    {"unsigned", kUnsigned},
    {"integer", kInteger},
    {"index", {DType::kInt32, DType::kInt64}},
    {"real", kFloating | kInteger},
    {"complex", kComplex},
    {"quantized", kQuantized},
    {"number", kFloating | kInteger | kComplex | kQuantized},
}};

constexpr int kListKindOffset =
    static_cast<int>(AttrKind::kStringList) - static_cast<int>(AttrKind::kString);

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Signature Definition() {
    Signature signature{std::string(Word())};
    while (Accept(">")) signature.name.append(">").append(Word());
    signature.inputs = Parameters();
    Expect("->");
    signature.outputs = Parameters();
    if (Accept("where")) {
      do signature.attrs.push_back(Attr());
      while (Accept(";"));
    }
    Check(Peek() == '\0', "the end");
    for (Parameter& input : signature.inputs) Resolve(input, signature);
    for (Parameter& output : signature.outputs) Resolve(output, signature);
    return signature;
  }

 private:
  std::vector<Parameter> Parameters() {
    return Sequence("(", ")", [&] {
      Parameter parameter;
      parameter.is_const = Accept("const ");
      parameter.name = Word();
      Expect(":");
      parameter.is_ref = Accept("ref ");
      parameter.type_attr = Word();
      if (Accept("*")) parameter.number_attr = std::exchange(parameter.type_attr, Word());
      return parameter;
    });
  }

  // Until the attributes are read, the word after the colon waits in `type_attr`.
  void Resolve(Parameter& parameter, const Signature& signature) const {
    if (!parameter.number_attr.empty()) {
      const AttrSpec* count = signature.FindAttr(parameter.number_attr);
      Check(count != nullptr && count->kind == AttrKind::kInt,
            "an int attribute " + parameter.number_attr);
    }
    const AttrSpec* attr = signature.FindAttr(parameter.type_attr);
    if (attr != nullptr && attr->kind == AttrKind::kType) return;
    const std::string word = std::exchange(parameter.type_attr, "");
    if (attr != nullptr && attr->kind == AttrKind::kTypeList) {
      parameter.type_list_attr = word;
    } else {
      parameter.type = Type(word);
    }
  }

  AttrSpec Attr() {
    AttrSpec attr{std::string(Word())};
    Expect(":");
    const bool is_list = Accept("list(");
    attr.kind = Kind(attr);
    if (is_list) {
      Expect(")");
      attr.kind = static_cast<AttrKind>(static_cast<int>(attr.kind) + kListKindOffset);
    }
    if (Accept(">=")) attr.minimum = Number<int64_t>();
    if (Accept("=")) attr.default_value = Default(attr.kind);
    return attr;
  }

  AttrKind Kind(AttrSpec& attr) {
    if (Accept("{")) {
      do {
        if (Peek() == '\'') {
          attr.allowed_strings.push_back(Quoted());
        } else {
          AllowTypes(Word(), attr);
        }
      } while (Accept(","));
      Expect("}");
      return attr.allowed_strings.empty() ? AttrKind::kType : AttrKind::kString;
    }
    const std::string_view word = Word();
    for (int kind = 1; kind <= static_cast<int>(AttrKind::kFunction); ++kind) {
      if (ToString(static_cast<AttrKind>(kind)) == word) return static_cast<AttrKind>(kind);
    }
    AllowTypes(word, attr);
    return AttrKind::kType;
  }

  void AllowTypes(std::string_view word, AttrSpec& attr) const {
    const auto* group = std::ranges::find(kGroups, word, [](const auto& g) { return g.first; });
    if (group == kGroups.end()) return attr.allowed_types.push_back(Type(word));
    for (int type = 0; type < kNumDTypes; ++type) {
      if (group->second.contains(DType{type})) attr.allowed_types.push_back(DType{type});
    }
  }

  AttrValue Default(AttrKind kind) {
    switch (kind) {
      case AttrKind::kString:
        return Quoted();
      case AttrKind::kInt:
        return Number<int64_t>();
      case AttrKind::kFloat:
        return Number<float>();
      case AttrKind::kBool:
        return Bool();
      case AttrKind::kType:
        return Type(Word());
      case AttrKind::kShape:
        return Accept("unknown") ? Shape::UnknownRank() : Shape(Numbers<int64_t>());
      case AttrKind::kTensor: {
        const DType type = Type(Word());
        const std::vector<int64_t> values = Numbers<int64_t>();
        Check(type == DType::kUInt8, "a tensor of uint8");
        return Tensor::Vector(std::vector<uint8_t>(values.begin(), values.end()));
      }
      case AttrKind::kStringList:
        return Sequence("[", "]", [&] { return Quoted(); });
      case AttrKind::kIntList:
        return Numbers<int64_t>();
      case AttrKind::kFloatList:
        return Numbers<float>();
      case AttrKind::kTypeList:
        return Sequence("[", "]", [&] { return Type(Word()); });
      default:
        Expect("[]");
        return EmptyList{};
    }
  }

  template <class F>
  auto Sequence(std::string_view open, std::string_view close, const F& item)
      -> std::vector<decltype(item())> {
    std::vector<decltype(item())> items;
    Expect(open);
    while (!Accept(close)) {
      if (!items.empty()) Expect(",");
      items.push_back(item());
    }
    return items;
  }

  template <class T>
  std::vector<T> Numbers() {
    return Sequence("[", "]", [&] { return Number<T>(); });
  }

  template <class T>
  T Number() {
    Peek();
    T value{};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    Check(error == std::errc(), "a number");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool Bool() {
    if (Accept("true")) return true;
    Expect("false");
    return false;
  }

  DType Type(std::string_view word) const {
    const std::optional<DType> type = ParseDType(word);
    Check(type.has_value(), fmt::format("a type in place of '{}'", word));
    return type.value_or(DType::kInvalid);
  }

  std::string Quoted() {
    Expect("'");
    const std::string_view text = rest_.substr(0, rest_.find('\''));
    rest_.remove_prefix(text.size());
    Expect("'");
    return std::string(text);
  }

  std::string_view Word() {
    Peek();
    const auto* end = std::ranges::find_if_not(
        rest_, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    const std::string_view word(rest_.begin(), end);
    Check(!word.empty(), "a name");
    rest_.remove_prefix(word.size());
    return word;
  }

  char Peek() {
    while (rest_.starts_with(' ') || rest_.starts_with('\n')) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool Accept(std::string_view token) {
    Peek();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) { Check(Accept(token), token); }

  void Check(bool condition, std::string_view wanted) const {
    Require(condition, "in the definition \"{}\": expected {} at \"{}\"", whole_, wanted, rest_);
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Signature ParseDefinition(std::string_view text) { return Parser(text).Definition(); }

}  // namespace ab
