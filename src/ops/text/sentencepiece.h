// SentencePiece (Kudo and Richardson, 2018), with the results of its version 0.1.96, which is in
// TensorFlow Text. docs/text.md says why its own library is not used.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/text/sentencepiece_model.h"
#include "framework/call.h"
#include "framework/resources.h"
#include "ops/text/piece_trie.h"

namespace ab {

// What stands for a space in a piece.
inline constexpr std::string_view kEscapedSpace = "\u2581";

// It never changes, so many threads may use it at once.
class SentencePiece final : public Resource {
 public:
  static constexpr std::string_view kKind = "SentencePiece model";

  // A part of normalized text.
  struct Segment {
    size_t size;
    int32_t id;
  };
  using Segments = std::vector<Segment>;

  struct Normalized {
    std::string text;
    std::vector<int64_t> sources;  // The offset in the original of each byte, and of the end.
  };

  struct Token {
    std::string_view text;
    int32_t id;
    int64_t start = 0;
    int64_t end = 0;
  };

  struct Options {
    bool adds_start;
    bool adds_end;
    bool reverses;
  };

  // Throws INVALID_ARGUMENT.
  explicit SentencePiece(std::string_view serialized);

  int32_t size() const { return static_cast<int32_t>(model_.pieces.size()); }
  // The unknown piece's if there is no such piece.
  int32_t IdOf(std::string_view piece) const;
  // Throws INVALID_ARGUMENT for an id that is out of range.
  std::string_view TextOf(int32_t id) const;

  // Encoding is Normalize, one way of segmenting, and TokensOf, whose tokens view the text.
  Normalized Normalize(std::string_view text) const;
  Segments Best(std::string_view text) const;
  // At least one, the best first.
  std::vector<Segments> SeveralBest(std::string_view text, int count, const Environment& run) const;
  // Among the `count` best, or among all if that is negative.
  Segments Sample(std::string_view text, int count, float alpha, const Environment& run) const;
  std::vector<Token> TokensOf(const Normalized& normalized, const Segments& segments) const;

  void Apply(const Options& options, std::vector<Token>& tokens) const;
  std::string Decode(std::span<const Token> tokens) const;

  std::string Describe() const override { return std::string(kKind); }

 private:
  using Kind = SentencePieceModel::Kind;
  using Random = std::mt19937;
  class Lattice;

  Kind KindOf(int32_t id) const { return model_.kinds[id]; }
  PieceTrie TrieOf(std::initializer_list<Kind> kinds) const;
  Normalized Normalize(std::string_view text, const SentencePieceModel::Normalization& rules,
                       bool is_input) const;
  // The size of the longest user-defined piece at the start of `text`, or zero.
  size_t UserDefinedSize(std::string_view text) const;

  // In sentencepiece_segments.cc.
  template <class F>
  void ForEachCandidate(std::string_view text, F visit) const;
  double ScoreOf(int32_t id, size_t length) const;
  Segments LikeliestPieces(std::string_view text) const;
  Segments MergedPairs(std::string_view text, float dropout, Random* random) const;
  Segments WordsOrCharacters(std::string_view text) const;

  SentencePieceModel model_;
  PieceTrie ordinary_;  // Those that text may be cut into.
  PieceTrie reserved_;
  PieceTrie user_defined_;
  int32_t unknown_ = PieceTrie::kAbsent;
  std::array<int32_t, 256> byte_ids_{};
  float lowest_score_;
  float highest_score_;
};

}  // namespace ab
