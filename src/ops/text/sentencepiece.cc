#include "ops/text/sentencepiece.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "format/bytes/utf8.h"
#include "format/text/double_array.h"
#include "ops/string/strings.h"
#include "ops/text/tokens.h"

namespace ab {
namespace {

constexpr std::string_view kReplacementText = "\uFFFD";

// Removes a character. One that is malformed is removed byte by byte, and each is replaced.
std::string_view TakeValidCharacter(std::string_view& text) {
  std::string_view rest = text;
  const bool is_valid = TakeUtf8(rest) != kMalformed;
  const std::string_view taken = text.substr(0, is_valid ? text.size() - rest.size() : 1);
  text.remove_prefix(taken.size());
  return is_valid ? taken : kReplacementText;
}

// Of a piece such as "<0x0A>".
uint8_t ByteOfPiece(std::string_view piece) {
  uint8_t byte = 0;
  if (piece.size() == 6) std::from_chars(&piece[3], &piece[5], byte, 16);
  return byte;
}

}  // namespace

SentencePiece::SentencePiece(std::string_view serialized)
    : model_(ParseSentencePieceModel(serialized)),
      ordinary_(TrieOf({Kind::kNormal, Kind::kUserDefined, Kind::kUnused})),
      reserved_(TrieOf({Kind::kForUnknown, Kind::kControl, Kind::kByte})),
      user_defined_(TrieOf({Kind::kUserDefined})),
      lowest_score_(std::numeric_limits<float>::max()),
      highest_score_(std::numeric_limits<float>::min()) {
  size_t unknowns = 0;
  size_t bytes = 0;
  for (int32_t id = 0; id < size(); ++id) {
    const std::string& text = model_.pieces[id];
    const Kind kind = KindOf(id);
    if (kind == Kind::kNormal) {
      lowest_score_ = std::min(lowest_score_, model_.scores[id]);
      highest_score_ = std::max(highest_score_, model_.scores[id]);
    } else if (kind == Kind::kForUnknown) {
      unknown_ = id;
      ++unknowns;
    } else if (kind == Kind::kByte) {
      if (text != fmt::format("<0x{:02X}>", ByteOfPiece(text)))
        throw DamagedTokenizer(fmt::format("the piece {} names no byte", Quoted(text)));
      byte_ids_[ByteOfPiece(text)] = id;
      ++bytes;
    }
  }
  if (unknowns != 1)
    throw DamagedTokenizer(fmt::format("it has {} pieces for unknown text, not one", unknowns));
  if (bytes != (model_.falls_back_to_bytes ? byte_ids_.size() : 0))
    throw DamagedTokenizer(fmt::format("it has pieces for {} bytes", bytes));
}

PieceTrie SentencePiece::TrieOf(std::initializer_list<Kind> kinds) const {
  std::vector<PieceTrie::Entry> entries;
  for (int32_t id = 0; id < size(); ++id) {
    if (std::ranges::count(kinds, KindOf(id)) > 0) entries.push_back({model_.pieces[id], id});
  }
  return PieceTrie(std::move(entries));
}

int32_t SentencePiece::IdOf(std::string_view piece) const {
  for (const PieceTrie* trie : {&reserved_, &ordinary_}) {
    if (const int32_t id = trie->Find(piece); id != PieceTrie::kAbsent) return id;
  }
  return unknown_;
}

std::string_view SentencePiece::TextOf(int32_t id) const {
  RequireTokenId(id, size());
  return model_.pieces[id];
}

size_t SentencePiece::UserDefinedSize(std::string_view text) const {
  size_t longest = 0;
  user_defined_.ForEachPrefix(text, [&](size_t size, int32_t) { longest = size; });
  return longest;
}

SentencePiece::Normalized SentencePiece::Normalize(std::string_view text) const {
  return Normalize(text, model_.normalization, true);
}

SentencePiece::Normalized SentencePiece::Normalize(std::string_view text,
                                                   const SentencePieceModel::Normalization& rules,
                                                   bool is_input) const {
  const Replacements replacements{DoubleArray(rules.rules), rules.replacements};
  const auto take = [&](std::string_view& from) {
    Replacements::Match match{is_input ? UserDefinedSize(from) : 0};
    match.replacement = from.substr(0, match.size);
    if (match.size == 0) match = replacements.LongestAtStartOf(from);
    if (match.size == 0) return TakeValidCharacter(from);
    from.remove_prefix(match.size);
    return match.replacement;
  };
  std::string_view rest = text;
  for (std::string_view next = rest; rules.collapses_spaces && !next.empty() && take(next) == " ";)
    rest = next;
  if (rest.empty()) return {"", {0}};

  Normalized out;
  out.sources.reserve(2 * text.size());
  int64_t source = std::ssize(text) - std::ssize(rest);
  const std::string_view space = rules.escapes_spaces ? kEscapedSpace : " ";
  const auto append = [&](std::string_view bytes) {
    for (const char byte : bytes) {
      out.text += byte;
      out.sources.push_back(source);
    }
  };
  const bool space_is_suffix = is_input && model_.space_is_suffix;
  if (rules.adds_space && !space_is_suffix) append(space);
  for (bool skips_spaces = rules.collapses_spaces; !rest.empty();) {
    std::string_view part = take(rest);
    while (skips_spaces && part.starts_with(' ')) part.remove_prefix(1);
    for (const char& byte : part) append(byte == ' ' ? space : std::string_view(&byte, 1));
    if (!part.empty()) skips_spaces = rules.collapses_spaces && part.ends_with(' ');
    source = std::ssize(text) - std::ssize(rest);
  }
  while (rules.collapses_spaces && out.text.ends_with(space)) {
    out.text.resize(out.text.size() - space.size());
    source = out.sources[out.text.size()];
    out.sources.resize(out.text.size());
  }
  if (rules.adds_space && space_is_suffix) append(space);
  out.sources.push_back(source);
  return out;
}

std::vector<SentencePiece::Token> SentencePiece::TokensOf(const Normalized& normalized,
                                                          const Segments& segments) const {
  std::vector<Token> tokens;
  tokens.reserve(segments.size() + 2);
  size_t at = 0;
  for (const auto& [size, id] : segments) {
    const std::string_view text = std::string_view(normalized.text).substr(at, size);
    const int64_t start = normalized.sources[at];
    const int64_t end = normalized.sources[at + size];
    at += size;
    if (id == unknown_ && model_.falls_back_to_bytes) {
      for (const uint8_t byte : text)
        tokens.push_back({TextOf(byte_ids_[byte]), byte_ids_[byte], start, start});
      tokens.back().end = end;
    } else if (id == unknown_ && !tokens.empty() && tokens.back().id == unknown_) {
      tokens.back().text = {tokens.back().text.data(), tokens.back().text.size() + size};
      tokens.back().end = end;
    } else {
      tokens.push_back({text, id, start, end});
    }
  }
  return tokens;
}

void SentencePiece::Apply(const Options& options, std::vector<Token>& tokens) const {
  const auto special = [&](std::string_view piece, std::string_view option) {
    const int32_t id = IdOf(piece);
    // The code is TensorFlow Text's.
    if (id == unknown_) throw Internal("the model has no piece '{}' for {}", piece, option);
    return Token{piece, id};
  };
  if (options.adds_start) tokens.insert(tokens.begin(), special(model_.start_piece, "add_bos"));
  if (options.adds_end) tokens.push_back(special(model_.end_piece, "add_eos"));
  if (options.reverses) std::ranges::reverse(tokens);
}

std::string SentencePiece::Decode(std::span<const Token> tokens) const {
  const bool strips = model_.normalization.adds_space || model_.normalization.collapses_spaces;
  std::string out;
  std::string bytes;
  const auto flush_bytes = [&] {
    for (std::string_view rest = bytes; !rest.empty();) out += TakeValidCharacter(rest);
    bytes.clear();
  };
  for (const Token& token : tokens) {
    std::string_view text = token.text;
    if (KindOf(token.id) == Kind::kByte) {
      bytes += static_cast<char>(ByteOfPiece(text));
      continue;
    }
    flush_bytes();
    if (KindOf(token.id) == Kind::kControl) continue;
    if (token.id == unknown_) {
      out += text == TextOf(unknown_) ? model_.unknown_surface : text;
      continue;
    }
    if (strips && out.empty() && text.starts_with(kEscapedSpace))
      text.remove_prefix(kEscapedSpace.size());
    while (!text.empty()) {
      const bool is_space = text.starts_with(kEscapedSpace);
      out += is_space ? ' ' : text.front();
      text.remove_prefix(is_space ? kEscapedSpace.size() : 1);
    }
  }
  flush_bytes();
  if (model_.denormalization.rules.empty()) return out;
  return Normalize(out, model_.denormalization, false).text;
}

}  // namespace ab
