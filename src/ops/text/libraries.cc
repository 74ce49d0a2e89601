#include "ops/text/libraries.h"

#include <algorithm>
#include <array>

#include "base/os/names.h"
#include "framework/op_def.h"

namespace ab {
namespace {

struct TextLibrary {
  std::string_view file;
  std::array<std::string_view, 3> op_prefixes{};  // "(" marks the end of a name.
};

constexpr auto kTextLibraries = std::to_array<TextLibrary>({
    {"_boise_offset_converter.so", {"TFText>Boise", "TFText>OffsetsToBoise"}},
    {"_byte_splitter.so", {"TFText>ByteSplit"}},
    {"_constrained_sequence_op.so", {"ConstrainedSequence"}},
    {"_fast_bert_normalizer.so", {"FastBertNormalize"}},
    {"_fast_sentencepiece_tokenizer.so", {"TFText>FastSentencepiece"}},
    {"_fast_wordpiece_tokenizer.so", {"FastWordpiece", "TFText>FastWordpiece"}},
    {"_mst_ops.so"},
    {"_ngrams_op.so", {"TFText>Ngrams"}},
    {"_normalize_ops.so", {"CaseFoldUTF8", "FindSourceOffsets", "NormalizeUTF8"}},
    {"_phrase_tokenizer.so"},
    {"_regex_split_ops.so", {"RegexSplit"}},
    {"_sentence_breaking_ops.so", {"SentenceFragments("}},
    {"_sentencepiece_tokenizer.so", {"Sentencepiece"}},
    {"_split_merge_from_logits_tokenizer.so", {"TokenizerFromLogits"}},
    {"_split_merge_tokenizer.so", {"SplitMergeTokenize"}},
    {"_state_based_sentence_breaker_op.so", {"SentenceFragmentsV2"}},
    {"_trimmer_ops.so", {"TFText>RoundRobin"}},
    {"_unicode_script_tokenizer.so", {"UnicodeScriptTokenize"}},
    {"_utf8_binarize_op.so", {"TFText>Utf8Binarize"}},
    {"_whitespace_tokenizer.so", {"WhitespaceTokenize"}},
    {"_whitespace_tokenizer_v2.so", {"TFText>WhitespaceTokenize"}},
    {"_wordpiece_tokenizer.so", {"WordpieceTokenize"}},
});

}  // namespace

std::optional<std::vector<const Signature*>> OpsOfTextLibrary(std::string_view path) {
  const std::string_view file = os::NameOf(path);
  const auto* library = std::ranges::find(kTextLibraries, file, &TextLibrary::file);
  if (library == kTextLibraries.end()) return std::nullopt;
  std::vector<const Signature*> ops;
  for (const OpDef* op : AllOps()) {
    const std::string name = std::string(op->name()) + '(';
    for (const std::string_view prefix : library->op_prefixes) {
      if (!prefix.empty() && name.starts_with(prefix)) ops.push_back(&op->signature());
    }
  }
  return ops;
}

}  // namespace ab
