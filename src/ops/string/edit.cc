// Ops that measure, trim or recode each string on its own.
#include <algorithm>
#include <array>

#include "format/bytes/utf8.h"
#include "ops/string/letter_case.h"
#include "ops/string/strings.h"

namespace ab {
namespace {

bool CountsCharacters(const Call& call) { return call.attrs().GetString("unit") == "UTF8_CHAR"; }

const Op kStringLength =
    Define(
        "StringLength(input: string) -> (output: int32) "
        "where unit: {'BYTE', 'UTF8_CHAR'} = 'BYTE'")
        .Shape(SameShape)
        .Kernel([](Call& call) {
          const bool characters = CountsCharacters(call);
          ForEachString(call.input(0), characters ? 0.5 : 0, [&](int64_t i, std::string_view text) {
            const int64_t uncounted =
                characters ? std::ranges::count_if(text, IsContinuationByte) : 0;
            call.output(0).data<int32_t>()[i] = static_cast<int32_t>(text.size() - uncounted);
          });
        });

const Op kStringStrip = Define("StringStrip(input: string) -> (output: string)")
                            .Shape(SameShape)
                            .Kernel([](Call& call) {
                              MapStrings(call, 0.2, [](std::string_view text, std::string& out) {
                                out = StripAsciiSpace(text);
                              });
                            });

Op DefineCaseChange(const std::string& name, LetterCase wanted) {
  return Define(name + "(input: string) -> (output: string) where encoding: string = ''")
      .Shape([](Inference& c) {
        const std::string& encoding = c.attrs().GetString("encoding");
        Require(encoding.empty() || encoding == "utf-8",
                "the encoding must be 'utf-8', or empty for ASCII, not '{}'", encoding);
        SameShape(c);
      })
      .Kernel([wanted](Call& call) {
        const bool is_ascii = call.attrs().GetString("encoding").empty();
        MapStrings(call, is_ascii ? 1 : 10, [&](std::string_view text, std::string& out) {
          (is_ascii ? AppendAsciiInCase : AppendUtf8InCase)(out, text, wanted);
        });
      });
}

const Op kStringLower = DefineCaseChange("StringLower", LetterCase::kLower);
const Op kStringUpper = DefineCaseChange("StringUpper", LetterCase::kUpper);

// Moves the byte offset `at` over `count` characters, backwards if that is negative. False if the
// text runs out first.
bool StepCharacters(std::string_view text, int64_t count, size_t& at) {
  for (; count > 0 && at < text.size(); --count) {
    ++at;
    while (at < text.size() && IsContinuationByte(text[at])) ++at;
  }
  for (; count < 0 && at > 0; ++count) {
    --at;
    while (at > 0 && IsContinuationByte(text[at])) --at;
  }
  return count == 0;
}

// A negative length means the rest in bytes but nothing in characters, as it does in TensorFlow.
std::string_view Substring(std::string_view text, int64_t position, int64_t length,
                           bool characters) {
  if (characters) {
    size_t begin = position < 0 ? text.size() : 0;
    if (StepCharacters(text, position, begin)) {
      size_t end = begin;
      StepCharacters(text, std::max<int64_t>(length, 0), end);
      return text.substr(begin, end - begin);
    }
  } else if (const int64_t size = std::ssize(text); position >= -size && position <= size) {
    return text.substr(position < 0 ? size + position : position, static_cast<size_t>(length));
  }
  throw InvalidArgument("position {} is out of range for {}", position, Quoted(text));
}

// The element of `from` that is broadcast to element `index` of `to`.
int64_t BroadcastSource(int64_t index, const Shape& from, const Shape& to) {
  int64_t source = 0;
  int64_t stride = 1;
  for (int i = from.rank() - 1, j = to.rank() - 1; i >= 0; index /= to[j--], stride *= from[i--]) {
    if (from[i] != 1) source += index % to[j] * stride;
  }
  return source;
}

const Op kSubstr =
    Define(
        "Substr(input: string, pos: T, len: T) -> (output: string) "
        "where T: index; unit: {'BYTE', 'UTF8_CHAR'} = 'BYTE'")
        .Shape([](Inference& c) {
          c.SetShape(0,
                     Broadcast(c.partial_shape(0), Merge(c.partial_shape(1), c.partial_shape(2))));
        })
        .Kernel([](Call& call) {
          const Tensor& strings = call.input(0);
          const Dims positions = call.input(1).ToIntegers();
          const Dims lengths = call.input(2).ToIntegers();
          const bool characters = CountsCharacters(call);
          Tensor& output = call.output(0);
          for (int64_t i = 0; i < output.size(); ++i) {
            const int64_t text = BroadcastSource(i, strings.shape(), output.shape());
            const int64_t range = BroadcastSource(i, call.input(1).shape(), output.shape());
            output.data<String>()[i].Assign(Substring(
                strings.data<String>()[text], positions[range], lengths[range], characters));
          }
        });

// The URL-safe alphabet of RFC 4648.
constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

constexpr auto kBase64Values = [] {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (int8_t value = 0; const uint8_t digit : kBase64Digits) values[digit] = value++;
  return values;
}();

void EncodeBase64(std::string_view bytes, bool pad, std::string& out) {
  uint32_t bits = 0;
  int count = 0;
  for (const uint8_t byte : bytes) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6; count -= 6) out += kBase64Digits[bits >> (count - 6) & 63];
  }
  if (count > 0) out += kBase64Digits[bits << (6 - count) & 63];
  while (pad && out.size() % 4 != 0) out += '=';
}

void DecodeBase64(std::string_view text, std::string& out) {
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  Require(text.size() % 4 != 1, "base64 text cannot have {} digits", text.size());
  uint32_t bits = 0;
  int count = 0;
  for (const char& digit : text) {
    const int8_t value = kBase64Values[static_cast<uint8_t>(digit)];
    if (value < 0) {
      throw InvalidArgument(
          "{} is not a digit of URL-safe base64, which has '-' and '_' in place of '+' and '/'",
          Quoted({&digit, 1}));
    }
    bits = bits << 6 | value;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    out += static_cast<char>(bits >> count);
  }
}

const Op kEncodeBase64 =
    Define("EncodeBase64(input: string) -> (output: string) where pad: bool = false")
        .Shape(SameShape)
        .Kernel([](Call& call) {
          const bool pad = call.attrs().GetBool("pad");
          MapStrings(call, 4, [&](std::string_view bytes, std::string& out) {
            EncodeBase64(bytes, pad, out);
          });
        });

const Op kDecodeBase64 = Define("DecodeBase64(input: string) -> (output: string)")
                             .Shape(SameShape)
                             .Kernel([](Call& call) { MapStrings(call, 4, &DecodeBase64); });

}  // namespace
}  // namespace ab
