#include "format/text/sentencepiece_model.h"

#include <cmath>

#include "base/error.h"
#include "format/bytes/wire.h"
#include "format/text/double_array.h"

namespace ab {
namespace {

template <class Enum>
Enum EnumUpTo(Enum last, uint64_t value, std::string_view what) {
  Require(value >= 1 && value <= static_cast<uint64_t>(last), "{} is no {}", value, what);
  return static_cast<Enum>(value);
}

void ParsePiece(std::string_view message, SentencePieceModel& model) {
  std::string& text = model.pieces.emplace_back();
  float& score = model.scores.emplace_back();
  SentencePieceModel::Kind& kind = model.kinds.emplace_back(SentencePieceModel::Kind::kNormal);
  for (Field field : Fields(message)) {
    if (field.IsBytes(1)) text = field.bytes;
    if (field.number == 2 && field.type == Field::Type::kFixed32)
      score = TakeFixed<float>(field.bytes);
    if (field.IsVarint(3))
      kind = EnumUpTo(SentencePieceModel::Kind::kByte, field.varint, "kind of piece");
  }
  Require(!text.empty() && text.size() <= DoubleArray::kLongestKey, "a piece has {} bytes",
          text.size());
  Require(std::isfinite(score), "a piece has the score {}", score);
}

void ParseTrainer(std::string_view message, SentencePieceModel& model) {
  for (const Field& field : Fields(message)) {
    if (field.IsVarint(3)) {
      model.algorithm =
          EnumUpTo(SentencePieceModel::Algorithm::kCharacters, field.varint, "type of model");
    }
    if (field.IsVarint(24)) model.space_is_suffix = field.varint != 0;
    if (field.IsVarint(35)) model.falls_back_to_bytes = field.varint != 0;
    if (field.IsBytes(44)) model.unknown_surface = field.bytes;
    if (field.IsBytes(46) && !field.bytes.empty()) model.start_piece = field.bytes;
    if (field.IsBytes(47) && !field.bytes.empty()) model.end_piece = field.bytes;
  }
}

void ParseNormalization(std::string_view message, SentencePieceModel::Normalization& parsed) {
  for (Field field : Fields(message)) {
    if (field.IsBytes(2) && !field.bytes.empty()) {
      // The trie's size in bytes, the trie, and the strings.
      const auto size = TakeFixed<uint32_t>(field.bytes);
      std::string_view trie = TakeBytes(field.bytes, size);
      parsed.rules.resize(size / sizeof(uint32_t));
      for (uint32_t& unit : parsed.rules) unit = TakeFixed<uint32_t>(trie);
      parsed.replacements = field.bytes;
    }
    if (field.IsVarint(3)) parsed.adds_space = field.varint != 0;
    if (field.IsVarint(4)) parsed.collapses_spaces = field.varint != 0;
    if (field.IsVarint(5)) parsed.escapes_spaces = field.varint != 0;
  }
}

}  // namespace

SentencePieceModel ParseSentencePieceModel(std::string_view bytes) try {
  SentencePieceModel model;
  for (const Field& field : Fields(bytes)) {
    if (field.IsBytes(1)) ParsePiece(field.bytes, model);
    if (field.IsBytes(2)) ParseTrainer(field.bytes, model);
    if (field.IsBytes(3)) ParseNormalization(field.bytes, model.normalization);
    if (field.IsBytes(5)) ParseNormalization(field.bytes, model.denormalization);
  }
  return model;
} catch (const Error& error) {
  if (error.code() != Code::kInvalidArgument) throw;
  throw DamagedTokenizer(error.message());
}

}  // namespace ab
