// Unicode normalization and case folding, with the way back to the original's offsets.
#include <algorithm>
#include <array>
#include <optional>

#include "format/bytes/utf8.h"
#include "format/text/double_array.h"
#include "ops/ragged/splits.h"
#include "ops/string/letter_case.h"
#include "ops/string/strings.h"
#include "ops/text/tokens.h"
#include "ops/text/unicode_module.h"

namespace ab {
namespace {

using NormalForm = UnicodeModule::Form;

NormalForm ParseNormalForm(const Attrs& attrs) {
  constexpr std::array<std::string_view, 4> kNames = {"NFC", "NFD", "NFKC", "NFKD"};
  std::string name;
  AppendAsciiInCase(name, attrs.GetString("normalization_form"), LetterCase::kUpper);
  const auto* found = std::ranges::find(kNames, name);
  Require(found != kNames.end(), "the normalization form '{}' is not NFC, NFD, NFKC or NFKD", name);
  return static_cast<NormalForm>(found - kNames.begin());
}

bool IsAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const uint8_t byte : text) bits |= byte;
  return bits < 0x80;
}

std::string WithMalformedReplaced(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const int32_t point = TakeUtf8(text);
    AppendUtf8(valid, point == kMalformed ? kReplacementCharacter : point);
  }
  return valid;
}

// As in TensorFlow Text, the forms that compose keep malformed bytes and the others replace them.
Kernel NormalizingKernel(NormalForm form) {
  return [form, normalize = Unicode().normalize](Call& call) {
    MapStrings(call, 5, [&](std::string_view text, std::string& out) {
      if (IsAscii(text)) {
        if (form == NormalForm::kNfkcCaseFold)
          return AppendAsciiInCase(out, text, LetterCase::kLower);
        out = text;
      } else if (form == NormalForm::kNfd || form == NormalForm::kNfkd) {
        normalize(form, WithMalformedReplaced(text), out, nullptr);
      } else {
        normalize(form, text, out, nullptr);
      }
    });
  };
}

const Op kCaseFoldUtf8 =
    Define("CaseFoldUTF8(input: string) -> (output: string)")
        .Shape(SameShape)
        .Prepare([](const Site&) { return NormalizingKernel(NormalForm::kNfkcCaseFold); });

const Op kNormalizeUtf8 =
    Define("NormalizeUTF8(input: string) -> (output: string) where normalization_form: string")
        .Shape(SameShape)
        .Prepare([](const Site& site) { return NormalizingKernel(ParseNormalForm(site.attrs())); });

struct OffsetsMap final : Object {
  std::string Describe() const override { return "map of offsets"; }

  // An offset inside a run that has changed maps to the end of its original.
  int64_t SourceOf(int64_t target) const {
    const auto next = std::ranges::upper_bound(runs, target, {}, &UnicodeModule::Run::target);
    if (next == runs.begin()) return 0;
    const UnicodeModule::Run& run = next[-1];
    if (next == runs.end() || target == run.target) return run.source;
    return run.is_changed ? next->source : run.source + (target - run.target);
  }

  std::vector<UnicodeModule::Run> runs;
};

const Op kNormalizeUtf8WithOffsetsMap =
    Define(
        "NormalizeUTF8WithOffsetsMap(input: string) -> (output: string, offsets_map: variant) "
        "where normalization_form: string")
        .Shape([](Inference& c) {
          for (const int output : {0, 1}) c.SetShape(output, c.partial_shape(0));
        })
        .AllocatesOutputs()
        .Prepare([](const Site& site) -> Kernel {
          return
              [form = ParseNormalForm(site.attrs()), normalize = Unicode().normalize](Call& call) {
                String* texts = call.Allocate(0, call.input(0).shape()).data<String>();
                ObjectPtr* maps = call.Allocate(1, call.input(0).shape()).data<ObjectPtr>();
                ForEachString(call.input(0), 10, [&](int64_t i, std::string_view text) {
                  std::string out;
                  auto map = std::make_shared<OffsetsMap>();
                  normalize(form, text, out, &map->runs);
                  texts[i].Assign(out);
                  maps[i] = std::move(map);
                });
              };
        });

const Op kFindSourceOffsets =
    Define(
        "FindSourceOffsets(offsets_map: variant, input_offsets_values: int64, "
        "input_offsets_splits: Tsplits) -> (output_offsets_values: int64) "
        "where Tsplits: index = int64")
        .Shape([](Inference& c) {
          c.shape(2, 1);
          c.SetShape(0, c.partial_shape(1));
        })
        .Kernel([](Call& call) {
          const std::span<const ObjectPtr> maps = call.input(0).values<ObjectPtr>();
          const Splits splits(call.input(2));
          splits.RequireTotal(call.input(1).size());
          Require(splits.rows() <= std::ssize(maps), "there are {} rows of offsets, but {} maps",
                  splits.rows(), maps.size());
          for (int64_t row = 0; row < splits.rows(); ++row) {
            const auto* map = dynamic_cast<const OffsetsMap*>(maps[row].get());
            Require(map != nullptr, "offsets_map must come from NormalizeUTF8WithOffsetsMap");
            for (int64_t i = splits[row]; i < splits[row + 1]; ++i)
              call.output(0).data<int64_t>()[i] = map->SourceOf(call.input(1).data<int64_t>()[i]);
          }
        });

// A replacement for each character that has one. A value in its trie is
//
//   bit 30 whether the character changes, 29-6 where its replacement starts, 5-0 its size
class CharacterMap {
 public:
  explicit CharacterMap(const FlatTable& model)
      : trie_(model.Vector<uint32_t>(1)),
        value_of_zero_(model.Scalar<uint32_t>(2)),
        replacements_(model.Text(3)) {
    for (size_t i = 0; i < ascii_.size(); ++i) {
      const auto byte = static_cast<char>(i);
      const std::string_view result =
          ReplacementOf({&byte, 1}).value_or(std::string_view(&byte, 1));
      maps_ascii_to_bytes_ &= result.size() == 1;
      ascii_[i] = result.empty() ? byte : result[0];
    }
  }

  void Apply(std::string_view text, std::string& out) const {
    if (!maps_ascii_to_bytes_ || !IsAscii(text)) return Apply(text, out, nullptr);
    out = text;
    for (char& byte : out) byte = ascii_[static_cast<uint8_t>(byte)];
  }

  // Unless `sources` is null, it gets the offset in `text` of each byte and of the end.
  void Apply(std::string_view text, std::string& out, std::vector<int64_t>* sources) const {
    for (std::string_view rest = text; !rest.empty();) {
      const size_t start = text.size() - rest.size();
      TakeUtf8(rest);
      const std::string_view character = text.substr(start, text.size() - rest.size() - start);
      const std::optional<std::string_view> replacement = ReplacementOf(character);
      const std::string_view result = replacement.value_or(character);
      for (size_t i = 0; i < result.size(); ++i) {
        out += result[i];
        if (sources != nullptr)
          sources->push_back(static_cast<int64_t>(start + (replacement ? 0 : i)));
      }
    }
    if (sources != nullptr) sources->push_back(std::ssize(text));
  }

 private:
  uint32_t ValueOf(std::string_view character) const {
    if (character[0] == '\0') return value_of_zero_;
    uint32_t node = DoubleArray::kRoot;
    return trie_.Walk(node, character) ? trie_.Value(node).value_or(0) : 0;
  }

  std::optional<std::string_view> ReplacementOf(std::string_view character) const {
    const uint32_t value = ValueOf(character);
    if ((value >> 30 & 1) == 0) return std::nullopt;
    const size_t size = value & 0x3f;
    const size_t start = size == 0 ? 0 : value >> 6 & 0xffffff;
    if (start + size > replacements_.size()) throw DamagedTokenizer("a replacement is missing");
    return replacements_.substr(start, size);
  }

  DoubleArray trie_;
  uint32_t value_of_zero_;
  std::string_view replacements_;
  std::array<char, 128> ascii_{};
  bool maps_ascii_to_bytes_ = true;
};

const Op kFastBertNormalize =
    Define(
        "FastBertNormalize(input_values: string, fast_bert_normalizer_model: uint8) "
        "-> (output_values: string, output_offsets: int64, output_row_splits: int64) "
        "where get_offsets: bool = false")
        .Shape([](Inference& c) {
          c.shape(1, 1);
          TokensShape(c, 0, 2);
          c.SetShape(0, c.shape(0, 1));
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const FlatTable model(call.input(1));
          const CharacterMap map(model);
          call.Allocate(0, call.input(0).shape());
          std::vector<int64_t> sources;
          std::vector<int64_t> splits(call.input(0).size() + 1);
          if (call.attrs().GetBool("get_offsets")) {
            for (int64_t i = 0; i < call.input(0).size(); ++i) {
              std::string out;
              map.Apply(call.input(0).data<String>()[i], out, &sources);
              call.output(0).data<String>()[i].Assign(out);
              splits[i + 1] = std::ssize(sources);
            }
          } else {
            MapStrings(call, 15,
                       [&](std::string_view text, std::string& out) { map.Apply(text, out); });
          }
          call.SetOutput(1, Tensor::Vector(sources));
          call.SetOutput(2, Tensor::Vector(splits));
        });

}  // namespace
}  // namespace ab
