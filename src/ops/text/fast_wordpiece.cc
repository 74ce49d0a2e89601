// WordPiece in linear time, after Song and others, "Fast WordPiece Tokenization" (2021). The model
// is a trie of the vocabulary. Where the text leaves the trie, the node says which pieces are then
// certain, and from which node to go on.
#include <algorithm>
#include <array>

#include "format/bytes/utf8.h"
#include "format/text/double_array.h"
#include "ops/text/tokens.h"
#include "ops/text/unicode_module.h"

namespace ab {
namespace {

// The fields of the model's table.
namespace wordpiece_field {
constexpr int kTrie = 0;
constexpr int kFailures = 1;
constexpr int kCertainPieces = 2;
constexpr int kSuffixRoot = 3;
constexpr int kLongestWord = 4;
constexpr int kSuffixMark = 5;
constexpr int kUnknownText = 6;
constexpr int kUnknownId = 7;
constexpr int kPiecesOfMark = 8;
constexpr int kAfterPunctuation = 9;
constexpr int kSplitsWords = 10;
constexpr int kDetokenizes = 11;
constexpr int kVocabulary = 12;
constexpr int kIsSuffix = 13;
}  // namespace wordpiece_field

// What BERT takes for a word by itself: punctuation, ASCII's symbols, and Chinese characters.
bool StandsAlone(int32_t point) {
  constexpr std::array<std::pair<int32_t, int32_t>, 11> kRanges = {{{'!', '/'},
                                                                    {':', '@'},
                                                                    {'[', '`'},
                                                                    {'{', '~'},
                                                                    {0x3400, 0x4dbf},
                                                                    {0x4e00, 0x9fff},
                                                                    {0xf900, 0xfaff},
                                                                    {0x20000, 0x2a6df},
                                                                    {0x2a700, 0x2b81f},
                                                                    {0x2b820, 0x2ceaf},
                                                                    {0x2f800, 0x2fa1f}}};
  const auto* range =
      std::ranges::find_if(kRanges, [&](auto each) { return point <= each.second; });
  return (range != kRanges.end() && point >= range->first) ||
         HasTrait(point, UnicodeModule::kPunctuation);
}

class FastWordpiece {
 public:
  explicit FastWordpiece(const FlatTable& model)
      : trie_(model.Vector<uint32_t>(wordpiece_field::kTrie)),
        failures_(model.Vector<Failure>(wordpiece_field::kFailures)),
        certain_pieces_(model.Vector<uint32_t>(wordpiece_field::kCertainPieces)),
        pieces_of_mark_(model.Vector<uint32_t>(wordpiece_field::kPiecesOfMark)),
        suffix_mark_(model.Text(wordpiece_field::kSuffixMark)),
        unknown_(model.Text(wordpiece_field::kUnknownText)),
        unknown_id_(model.Scalar<int32_t>(wordpiece_field::kUnknownId)),
        longest_word_(model.Scalar<int32_t>(wordpiece_field::kLongestWord)),
        suffix_root_(model.Scalar<uint32_t>(wordpiece_field::kSuffixRoot)),
        after_punctuation_(model.Scalar<uint32_t>(wordpiece_field::kAfterPunctuation)),
        splits_words_(model.Flag(wordpiece_field::kSplitsWords)) {
    if (failures_.empty()) throw DamagedTokenizer("it has no vocabulary");
  }

  void Tokenize(std::string_view text, TokenList& tokens) const {
    for (int64_t at = 0; at < std::ssize(text);) {
      Word word{text, tokens, tokens.size(), at, at};
      at = splits_words_ ? TakeWord(word) : TakeAll(word);
    }
  }

 private:
  static constexpr uint32_t kNoNode = ~0U;

  // A piece is:  bit 30 whether it is a suffix, 29-8 its id, 7-0 its size less one.
  static int32_t IdOf(uint32_t piece) { return static_cast<int32_t>(piece >> 8 & 0x3fffff); }

  struct Failure {
    uint32_t node;
    uint32_t pieces;  // Bits 31-8 their place in `certain_pieces_`, 7-0 their number less one.
  };

  // One that is being matched. Offsets are in the whole text.
  struct Word {
    std::string_view text;
    TokenList& tokens;
    size_t tokens_before;
    int64_t start;
    int64_t done;  // The end of its last certain piece.
    uint32_t node = DoubleArray::kRoot;
  };

  // The text is one word.
  int64_t TakeAll(Word& word) const {
    const int64_t end = std::ssize(word.text);
    if (end <= longest_word_ && std::ranges::all_of(word.text, [&](const char& c) {
          return Advance(word, {&c, 1});
        })) {
      Finish(word, end);
    } else {
      GiveUp(word, end);
    }
    return end;
  }

  // Returns where the next word may start.
  int64_t TakeWord(Word& word) const {
    std::string_view rest = word.text.substr(word.start);
    const auto position = [&] { return std::ssize(word.text) - std::ssize(rest); };
    int32_t point = 0;
    int32_t previous = 0;
    // Most words are ASCII that stays in the trie.
    while (!rest.empty() && static_cast<uint8_t>(rest[0]) < 0x80 &&
           position() - word.start < longest_word_ && trie_.Walk(word.node, {rest.data(), 1})) {
      previous = TakeUtf8(rest);
    }
    int64_t at = position();
    for (; !rest.empty(); at = position(), previous = point) {
      point = TakeUtf8(rest);
      if (position() - word.start > longest_word_ ||
          !Advance(word, word.text.substr(at, position() - at)))
        break;
    }
    const bool is_space = HasTrait(point, UnicodeModule::kSpace);
    if (at == std::ssize(word.text) || is_space || StandsAlone(point) || StandsAlone(previous)) {
      Finish(word, at);
      return is_space || at == word.start ? position() : at;
    }
    // The word is too long, or has a character that no piece has there.
    for (at = position(); !rest.empty(); at = position()) {
      point = TakeUtf8(rest);
      if (HasTrait(point, UnicodeModule::kSpace) || StandsAlone(point)) break;
    }
    GiveUp(word, at);
    return at;
  }

  bool Advance(Word& word, std::string_view bytes) const {
    while (!trie_.Walk(word.node, bytes)) {
      if (!Retreat(word)) return false;
    }
    return true;
  }

  // Emits at least one piece, so that even a damaged model comes to the end of the text.
  bool Retreat(Word& word) const {
    if (word.node >= failures_.size()) throw DamagedTokenizer("a link leads out of its trie");
    const Failure& failure = failures_[word.node];
    if (const std::optional<uint32_t> piece = trie_.Value(word.node)) {
      Emit(word, *piece);
    } else {
      if (failure.node == kNoNode) return false;
      const size_t first = failure.pieces >> 8;
      const size_t count = (failure.pieces & 0xff) + 1;
      if (first + count > certain_pieces_.size()) throw DamagedTokenizer("a piece is missing");
      for (const uint32_t each : certain_pieces_.subspan(first, count)) Emit(word, each);
    }
    word.node = failure.node;
    return true;
  }

  void Finish(Word& word, int64_t end) const {
    if (word.node == DoubleArray::kRoot) return;
    if (word.node == suffix_root_ && word.done == word.start) {
      // The word is the suffix mark itself.
      if (pieces_of_mark_.size() == 1 && IdOf(pieces_of_mark_[0]) == unknown_id_)
        return GiveUp(word, end);
      for (const uint32_t piece : pieces_of_mark_) Emit(word, piece);
      return;
    }
    while (word.node != suffix_root_ && word.node != after_punctuation_) {
      if (!Retreat(word)) return GiveUp(word, end);
    }
  }

  void Emit(Word& word, uint32_t piece) const {
    const bool is_first = word.done == word.start;
    int64_t size = (piece & 0xff) + 1;
    if (is_first && (piece >> 30 & 1) != 0) size += std::ssize(suffix_mark_);
    if (word.done + size > std::ssize(word.text))
      throw DamagedTokenizer("a piece is longer than its text");
    word.tokens.Add(is_first ? std::string_view() : suffix_mark_,
                    IdOf(piece) == unknown_id_ ? unknown_ : word.text.substr(word.done, size),
                    word.done, word.done + size, IdOf(piece));
    word.done += size;
  }

  void GiveUp(Word& word, int64_t end) const {
    word.tokens.Truncate(word.tokens_before);
    word.tokens.Add({}, unknown_, word.start, end, unknown_id_);
  }

  DoubleArray trie_;
  std::span<const Failure> failures_;  // By node.
  std::span<const uint32_t> certain_pieces_;
  std::span<const uint32_t> pieces_of_mark_;
  std::string_view suffix_mark_;
  std::string_view unknown_;
  int32_t unknown_id_;
  int32_t longest_word_;
  uint32_t suffix_root_;
  uint32_t after_punctuation_;
  bool splits_words_;
};

const Op kFastWordpieceTokenizeWithOffsets =
    Define(
        "FastWordpieceTokenizeWithOffsets(input_values: string, wp_model: uint8) "
        "-> (output_subwords: string, output_ids: int64, output_row_splits: int64, "
        "start_values: int64, end_values: int64)")
        .Shape([](Inference& c) {
          for (const int input : {0, 1}) c.shape(input, 1);
          TokensShape(c, 0, 2);
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const FlatTable model(call.input(1));
          const FastWordpiece wordpiece(model);
          const Tokens tokens(call.input(0), 25,
                              [&](int64_t, std::string_view text, TokenList& list) {
                                wordpiece.Tokenize(text, list);
                              });
          call.SetOutput(0, tokens.Texts());
          call.SetOutput(1, tokens.Ids(DType::kInt64));
          call.SetOutput(2, tokens.RowSplits());
          call.SetOutput(3, tokens.Starts());
          call.SetOutput(4, tokens.Ends());
        });

const Op kFastWordpieceDetokenize =
    Define(
        "TFText>FastWordpieceDetokenize(input_values: int32, input_row_splits: int64, "
        "wp_model: uint8) -> (output_words: string)")
        .Shape([](Inference& c) {
          c.shape(2, 1);
          JoinedRowsShape(c, 0, 1);
        })
        .Kernel([](Call& call) {
          const FlatTable model(call.input(2));
          if (!model.Flag(wordpiece_field::kDetokenizes)) {
            throw FailedPrecondition(
                "the model holds no vocabulary. Make it with support_detokenization=True.");
          }
          const std::span<const uint8_t> is_suffix =
              model.Vector<uint8_t>(wordpiece_field::kIsSuffix);
          JoinRows(call, 0, 1, [&](int64_t begin, int64_t end, std::string& out) {
            for (int64_t i = begin; i < end; ++i) {
              const int32_t id = call.input(0).data<int32_t>()[i];
              RequireTokenId(id, std::ssize(is_suffix));
              if (i > begin && is_suffix[id] == 0) out += ' ';
              if (i == begin && is_suffix[id] != 0) out += model.Text(wordpiece_field::kSuffixMark);
              out += model.TextAt(wordpiece_field::kVocabulary, id);
            }
          });
        });

}  // namespace
}  // namespace ab
