// WordPiece on a lookup table: each piece is the longest that the vocabulary has.
#include "base/small_vector.h"
#include "format/bytes/utf8.h"
#include "ops/table/table.h"
#include "ops/text/tokens.h"

namespace ab {
namespace {

std::string_view FirstCharacter(std::string_view text) {
  std::string_view rest = text;
  TakeUtf8(rest);
  return text.substr(0, text.size() - rest.size());
}

class Wordpiece {
 public:
  explicit Wordpiece(const Attrs& attrs)
      : suffix_mark_(attrs.GetString("suffix_indicator")),
        unknown_(attrs.GetString("unknown_token")),
        longest_word_(attrs.GetInt("max_bytes_per_word")),
        most_characters_(attrs.GetInt("max_chars_per_token")),
        uses_unknown_(attrs.GetBool("use_unknown_token")),
        splits_unknown_(attrs.GetBool("split_unknown_characters")) {}

  void Tokenize(std::string_view word, const Table::Vocabulary& vocabulary,
                TokenList& tokens) const {
    if (std::ssize(word) > longest_word_) {
      // TensorFlow Text gives the end of the token here, not that of the word.
      return tokens.Add({}, Unknown(word), 0, std::ssize(Unknown(word)));
    }
    const size_t before = tokens.size();
    for (int64_t start = 0; start < std::ssize(word);) {
      const std::string_view mark = start > 0 ? suffix_mark_ : std::string_view();
      const std::string_view rest = word.substr(start);
      std::string_view piece = LongestPiece(mark, rest, vocabulary);
      const bool is_known = !piece.empty();
      if (!is_known && !splits_unknown_) {
        tokens.Truncate(before);
        return tokens.Add({}, Unknown(word), 0, std::ssize(word));
      }
      if (!is_known) piece = FirstCharacter(rest);
      tokens.Add(mark, is_known ? piece : Unknown(piece), start, start + std::ssize(piece));
      start += std::ssize(piece);
    }
  }

 private:
  std::string_view Unknown(std::string_view text) const { return uses_unknown_ ? unknown_ : text; }

  // Empty if there is none.
  std::string_view LongestPiece(std::string_view mark, std::string_view text,
                                const Table::Vocabulary& vocabulary) const {
    // Most words are in the vocabulary.
    if (mark.empty() && most_characters_ <= 0 && vocabulary.Has(text)) return text;
    SmallVector<size_t, 32> ends;
    for (std::string_view rest = text; !rest.empty();) {
      TakeUtf8(rest);
      if (text.size() - rest.size() > vocabulary.longest()) break;
      ends.push_back(text.size() - rest.size());
      if (std::ssize(ends) == most_characters_) break;
    }
    std::string key(mark);
    key += text.substr(0, ends.empty() ? 0 : ends.back());
    for (size_t i = ends.size(); i-- > 0;) {
      if (vocabulary.Has({key.data(), mark.size() + ends[i]})) return text.substr(0, ends[i]);
    }
    return {};
  }

  std::string suffix_mark_;
  std::string unknown_;
  int64_t longest_word_;
  int64_t most_characters_;
  bool uses_unknown_;
  bool splits_unknown_;
};

bool WantsRowLengths(const Attrs& attrs) {
  return attrs.GetString("output_row_partition_type") == "row_lengths";
}

const Op kWordpieceTokenizeWithOffsets =
    Define(
        "WordpieceTokenizeWithOffsets(input_values: string, vocab_lookup_table: resource) "
        "-> (output_values: string, output_row_lengths: int64, start_values: int64, "
        "limit_values: int64) where suffix_indicator: string; max_bytes_per_word: int; "
        "max_chars_per_token: int = 0; use_unknown_token: bool; unknown_token: string; "
        "split_unknown_characters: bool = false; "
        "output_row_partition_type: {'row_lengths', 'row_splits'} = 'row_lengths'")
        .Stateful(Effect::kReads)
        .Shape([](Inference& c) {
          TokensShape(c, 0, 1);
          const Shape words = c.shape(0, 1);
          if (WantsRowLengths(c.attrs())) c.SetShape(1, words);
        })
        .AllocatesOutputs()
        .Prepare([](const Site& site) -> Kernel {
          return [wordpiece = Wordpiece(site.attrs()),
                  wants_lengths = WantsRowLengths(site.attrs())](Call& call) {
            const Table::Vocabulary vocabulary(call.input(1).object<Table>());
            const Tokens tokens(call.input(0), 30,
                                [&](int64_t, std::string_view word, TokenList& list) {
                                  wordpiece.Tokenize(word, vocabulary, list);
                                });
            call.SetOutput(0, tokens.Texts());
            call.SetOutput(1, wants_lengths ? tokens.RowLengths() : tokens.RowSplits());
            call.SetOutput(2, tokens.Starts());
            call.SetOutput(3, tokens.Ends());
          };
        });

}  // namespace
}  // namespace ab
