// The file that SentencePiece's trainer writes, as far as it matters to using it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ab {

// The enums have the file's values.
struct SentencePieceModel {
  enum class Algorithm : uint8_t { kUnigram = 1, kBytePairs, kWords, kCharacters };
  enum class Kind : uint8_t { kNormal = 1, kForUnknown, kControl, kUserDefined, kUnused, kByte };

  struct Normalization {
    std::vector<uint32_t> rules;  // With the next, a `Replacements`.
    std::string replacements;
    bool adds_space = true;
    bool collapses_spaces = true;
    bool escapes_spaces = true;
  };

  // By id. They lie apart, as a search reads many scores and kinds, and no text.
  std::vector<std::string> pieces;
  std::vector<float> scores;
  std::vector<Kind> kinds;
  Algorithm algorithm = Algorithm::kUnigram;
  bool space_is_suffix = false;
  bool falls_back_to_bytes = false;
  std::string unknown_surface = " \u2047 ";
  std::string start_piece = "<s>";
  std::string end_piece = "</s>";
  Normalization normalization;
  Normalization denormalization;
};

// Throws INVALID_ARGUMENT.
SentencePieceModel ParseSentencePieceModel(std::string_view bytes);

}  // namespace ab
