// Ops between encoded text and code points.
#include <algorithm>
#include <array>
#include <bit>

#include "format/bytes/utf8.h"
#include "ops/string/letter_case.h"
#include "ops/string/strings.h"

namespace ab {
namespace {

constexpr int32_t kByteOrderMark = 0xfeff;

struct Encoding {
  enum class Form : uint8_t { kUtf8, kUtf16, kUtf32, kLatin1, kAscii };

  Form form;
  std::endian order = std::endian::big;
  bool has_mark = false;  // Text may start with a byte order mark, which then sets the order.
};

Encoding ParseEncoding(const std::string& name) {
  using enum Encoding::Form;
  constexpr std::array<std::pair<std::string_view, Encoding>, 11> kEncodings = {{
      {"utf8", {kUtf8}},
      {"utf16", {kUtf16, std::endian::big, true}},
      {"utf16be", {kUtf16}},
      {"utf16le", {kUtf16, std::endian::little}},
      {"utf32", {kUtf32, std::endian::big, true}},
      {"utf32be", {kUtf32}},
      {"utf32le", {kUtf32, std::endian::little}},
      {"iso88591", {kLatin1}},
      {"latin1", {kLatin1}},
      {"usascii", {kAscii}},
      {"ascii", {kAscii}},
  }};
  std::string key;
  AppendAsciiInCase(key, name, LetterCase::kLower);
  std::erase_if(key, [](char c) { return c == '-' || c == '_' || c == ' '; });
  for (const auto& [known, encoding] : kEncodings) {
    if (known == key) return encoding;
  }
  throw InvalidArgument(
      "the encoding '{}' is not one of UTF-8, UTF-16, UTF-32, ISO-8859-1 and US-ASCII", name);
}

// Removes one code unit, or what is left of one and then returns kMalformed.
int64_t TakeUnit(std::string_view& text, size_t size, std::endian order) {
  const std::string_view bytes = text.substr(0, size);
  text.remove_prefix(bytes.size());
  if (bytes.size() < size) return kMalformed;
  int64_t unit = 0;
  for (size_t i = 0; i < size; ++i) {
    unit = unit << 8 | static_cast<uint8_t>(bytes[order == std::endian::big ? i : size - 1 - i]);
  }
  return unit;
}

int64_t TakeUtf16(std::string_view& text, std::endian order) {
  const int64_t high = TakeUnit(text, 2, order);
  std::string_view rest = text;
  const int64_t low = TakeUnit(rest, 2, order);
  if ((high & 0xfc00) != 0xd800) return high;
  if (low == kMalformed) text = rest;  // A pair that is cut short is one error.
  if ((low & 0xfc00) != 0xdc00) return high;
  text = rest;
  return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

// Removes a character. If it is malformed, the result is not a scalar value.
int64_t TakeCharacter(std::string_view& text, const Encoding& encoding) {
  switch (encoding.form) {
    case Encoding::Form::kUtf8:
      return TakeUtf8(text);
    case Encoding::Form::kUtf16:
      return TakeUtf16(text, encoding.order);
    case Encoding::Form::kUtf32:
      return TakeUnit(text, 4, encoding.order);
    default:
      const int64_t byte = TakeUnit(text, 1, encoding.order);
      return encoding.form == Encoding::Form::kAscii && byte >= 0x80 ? kMalformed : byte;
  }
}

// Removes the byte order mark, if there is one, and returns the encoding of the rest.
Encoding TakeMark(std::string_view& text, const Encoding& encoding) {
  if (!encoding.has_mark) return encoding;
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    const Encoding marked = {encoding.form, order};
    if (std::string_view rest = text; TakeCharacter(rest, marked) == kByteOrderMark) {
      text = rest;
      return marked;
    }
  }
  return encoding;
}

// What to do with a character that is not valid.
struct Policy {
  explicit Policy(const Attrs& attrs)
      : fail(attrs.GetString("errors") == "strict"),
        skip(attrs.GetString("errors") == "ignore"),
        replacement(attrs.GetInt("replacement_char")) {
    Require(replacement >= 0 && replacement <= 0x10ffff, "replacement_char {} is not a code point",
            replacement);
  }

  bool fail;
  bool skip;
  int64_t replacement;
};

void Decode(Call& call, const Encoding& declared, const Policy& policy, bool replace_controls) {
  std::vector<int64_t> splits = {0};
  std::vector<int32_t> points;
  std::vector<int64_t> starts;
  for (const std::string_view text : call.input(0).values<String>()) {
    std::string_view rest = text;
    const Encoding encoding = TakeMark(rest, declared);
    // A mark counts as part of the first character.
    for (size_t start = 0; !rest.empty(); start = text.size() - rest.size()) {
      const int64_t point = TakeCharacter(rest, encoding);
      if (policy.fail && !IsScalarValue(point)) {
        throw InvalidArgument("{} is not valid {} at byte {}", Quoted(text),
                              call.attrs().GetString("input_encoding"), start);
      }
      const bool is_bad = !IsScalarValue(point) || (replace_controls && point < ' ');
      if (is_bad && policy.skip) continue;
      points.push_back(static_cast<int32_t>(is_bad ? policy.replacement : point));
      if (call.num_outputs() > 2) starts.push_back(static_cast<int64_t>(start));
    }
    splits.push_back(std::ssize(points));
  }
  call.SetOutput(0,
                 Tensor::OfIntegers(call.instance().output_types[0], {std::ssize(splits)}, splits));
  call.SetOutput(1, Tensor::Vector(points));
  if (call.num_outputs() > 2) call.SetOutput(2, Tensor::Vector(starts));
}

Op DefineDecode(const std::string& name, const std::string& more_outputs) {
  return Define(name + "(input: string) -> (row_splits: Tsplits, char_values: int32" +
                more_outputs +
                ") where input_encoding: string; "
                "errors: {'strict', 'replace', 'ignore'} = 'replace'; "
                "replacement_char: int = 65533; replace_control_characters: bool = false; "
                "Tsplits: index = int64")
      .Shape([](Inference& c) {
        c.SetShape(0, {AddDims(c.partial_shape(0).num_elements(), 1)});
        for (int i = 1; i < c.num_outputs(); ++i) c.SetShape(i, {kUnknown});
      })
      .AllocatesOutputs()
      .Prepare([](const Site& site) -> Kernel {
        const Attrs& attrs = site.attrs();
        return [encoding = ParseEncoding(attrs.GetString("input_encoding")), policy = Policy(attrs),
                controls = attrs.GetBool("replace_control_characters")](Call& call) {
          Decode(call, encoding, policy, controls);
        };
      });
}

const Op kUnicodeDecode = DefineDecode("UnicodeDecode", "");
const Op kUnicodeDecodeWithOffsets =
    DefineDecode("UnicodeDecodeWithOffsets", ", char_to_byte_starts: int64");

void AppendBigEndian(std::string& out, int32_t unit, int size) {
  for (int i = size - 1; i >= 0; --i) out += static_cast<char>(unit >> (8 * i));
}

void AppendCharacter(std::string& out, int32_t point, Encoding::Form form) {
  if (form == Encoding::Form::kUtf8) return AppendUtf8(out, point);
  if (form == Encoding::Form::kUtf32) return AppendBigEndian(out, point, 4);
  if (point < 0x10000) return AppendBigEndian(out, point, 2);
  AppendBigEndian(out, 0xd800 | (point - 0x10000) >> 10, 2);
  AppendBigEndian(out, 0xdc00 | (point & 0x3ff), 2);
}

bool IsNoncharacter(int32_t point) {
  return (point >= 0xfdd0 && point <= 0xfdef) || (point & 0xfffe) == 0xfffe;
}

// As in TensorFlow, 'ignore' drops only what is out of range.
void AppendEncoded(std::string& out, int32_t point, Encoding::Form form, const Policy& policy) {
  if (!IsScalarValue(point) || IsNoncharacter(point)) {
    Require(!policy.fail, "{} is not the code point of a character", point);
    if (!policy.skip) point = static_cast<int32_t>(policy.replacement);
    if (point < 0 || point > 0x10ffff) return;
  }
  AppendCharacter(out, IsScalarValue(point) ? point : kReplacementCharacter, form);
}

const Op kUnicodeEncode =
    Define(
        "UnicodeEncode(input_values: int32, input_splits: Tsplits) -> (output: string) "
        "where errors: {'ignore', 'replace', 'strict'} = 'replace'; "
        "output_encoding: {'UTF-8', 'UTF-16-BE', 'UTF-32-BE'}; replacement_char: int = 65533; "
        "Tsplits: index = int64")
        .Shape([](Inference& c) {
          c.shape(0, 1);
          const int64_t splits = c.shape(1, 1)[0];
          Require(splits != 0, "input_splits cannot be empty");
          c.SetShape(0, {splits == kUnknown ? kUnknown : splits - 1});
        })
        .Kernel([](Call& call) {
          const Encoding::Form form = ParseEncoding(call.attrs().GetString("output_encoding")).form;
          const Policy policy(call.attrs());
          const Dims splits = call.input(1).ToIntegers();
          CheckRowSplits(splits, call.input(0).size());
          std::string text;
          for (int64_t row = 0; row < call.output(0).size(); ++row) {
            text.clear();
            for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
              AppendEncoded(text, call.input(0).data<int32_t>()[i], form, policy);
            }
            call.output(0).data<String>()[row].Assign(text);
          }
        });

// Unlike UnicodeDecode, 'strict' also refuses the control characters that are to be replaced.
const Op kUnicodeTranscode =
    Define(
        "UnicodeTranscode(input: string) -> (output: string) where input_encoding: string; "
        "output_encoding: {'UTF-8', 'UTF-16-BE', 'UTF-32-BE'}; "
        "errors: {'strict', 'replace', 'ignore'} = 'replace'; replacement_char: int = 65533; "
        "replace_control_characters: bool = false")
        .Shape(SameShape)
        .Kernel([](Call& call) {
          const Attrs& attrs = call.attrs();
          const Encoding declared = ParseEncoding(attrs.GetString("input_encoding"));
          const Encoding::Form form = ParseEncoding(attrs.GetString("output_encoding")).form;
          const Policy policy(attrs);
          const bool replaces_controls = attrs.GetBool("replace_control_characters");
          // Only UTF-16 can hold a lone surrogate.
          const int64_t replacement =
              IsScalarValue(policy.replacement) || form == Encoding::Form::kUtf16
                  ? policy.replacement
                  : kReplacementCharacter;
          MapStrings(call, 15, [&](std::string_view text, std::string& out) {
            std::string_view rest = text;
            for (const Encoding encoding = TakeMark(rest, declared); !rest.empty();) {
              const size_t start = text.size() - rest.size();
              const int64_t point = TakeCharacter(rest, encoding);
              const bool is_bad = !IsScalarValue(point) || (replaces_controls && point < ' ');
              if (is_bad && policy.fail) {
                throw InvalidArgument("{} is not valid {} at byte {}", Quoted(text),
                                      attrs.GetString("input_encoding"), start);
              }
              if (is_bad && policy.skip) continue;
              AppendCharacter(out, static_cast<int32_t>(is_bad ? replacement : point), form);
            }
          });
        });

}  // namespace
}  // namespace ab
