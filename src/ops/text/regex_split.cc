// Splitting at the matches of an RE2 pattern.
#include <re2/re2.h>

#include <array>
#include <bitset>
#include <memory>
#include <optional>

#include "base/fork.h"
#include "framework/derived.h"
#include "ops/string/strings.h"
#include "ops/text/tokens.h"

namespace ab {
namespace {

// A delimiter is the pattern's first group, which TensorFlow Text puts around all of it. RE2 finds
// a whole match several times as fast as a group, so those parentheses are taken off.
class SplitPattern {
 public:
  explicit SplitPattern(std::string_view pattern) {
    if (pattern.starts_with('(') && pattern.ends_with(')'))
      regex_ = std::make_unique<RE2>(pattern.substr(1, pattern.size() - 2), RE2::Quiet);
    if (!regex_ || !regex_->ok()) {
      regex_ = std::make_unique<RE2>(pattern, RE2::Quiet);
      group_ = 1;
    }
    Require(regex_->ok(), "{} is not a valid RE2 pattern: {}", Quoted(pattern), regex_->error());
    for (size_t byte = 0; byte < matches_byte_.size(); ++byte)
      matches_byte_[byte] = RE2::FullMatch(std::string(1, static_cast<char>(byte)), *regex_);
  }

  bool Matches(std::string_view text) const {
    if (text.size() == 1) return matches_byte_[static_cast<uint8_t>(text[0])];
    return RE2::FullMatch(text, *regex_);
  }

  struct Found {
    std::string_view delimiter;
    size_t end;  // Of the whole match.
  };

  std::optional<Found> FindIn(std::string_view text) const {
    std::array<re2::StringPiece, 2> groups;
    if (group_ > regex_->NumberOfCapturingGroups() ||
        !regex_->Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), group_ + 1))
      return std::nullopt;
    const size_t end = groups[0].data() + groups[0].size() - text.data();
    // TensorFlow Text never returns from the first, and crashes on the second.
    Require(end > 0, "the delimiter's pattern {} must not match empty text", regex_->pattern());
    Require(groups[group_].data() != nullptr, "the first group of {} must be in each match",
            regex_->pattern());
    return Found{{groups[group_].data(), groups[group_].size()}, end};
  }

 private:
  std::unique_ptr<RE2> regex_;
  int group_ = 0;
  std::bitset<256> matches_byte_;
};

std::shared_ptr<const SplitPattern> SplitPatternOf(const Tensor& pattern) {
  return Derive<SplitPattern>(pattern, "", [&] { return SplitPattern(pattern.scalar<String>()); });
}

void SplitAtMatches(std::string_view text, const SplitPattern& delimiters, const SplitPattern* kept,
                    TokenList& tokens) {
  text = text.substr(0, text.find('\0'));  // TensorFlow Text reads it as a C string.
  size_t done = 0;
  while (const auto found = delimiters.FindIn(text.substr(done))) {
    const size_t start = found->delimiter.data() - text.data();
    if (start > done) tokens.AddPartOf(text, done, start);
    if (kept != nullptr && kept->Matches(found->delimiter))
      tokens.AddPartOf(text, start, start + found->delimiter.size());
    done += found->end;
  }
  if (done < text.size()) tokens.AddPartOf(text, done, text.size());
}

const Op kRegexSplitWithOffsets =
    Define(
        "RegexSplitWithOffsets(input: string, const delim_regex_pattern: string, "
        "const keep_delim_regex_pattern: string) "
        "-> (tokens: string, begin_offsets: int64, end_offsets: int64, row_splits: int64)")
        .Shape([](Inference& c) {
          for (const int pattern : {1, 2}) c.shape(pattern, 0);
          TokensShape(c, 0, 3);
        })
        .AllocatesOutputs()
        .Prepare([](const Site& site) -> Kernel {
          const bool keeps = !site.value(2).scalar<String>().empty();
          return [delimiters = SplitPatternOf(site.value(1)),
                  kept = keeps ? SplitPatternOf(site.value(2)) : nullptr](Call& call) {
            const ScopedForkDelay delay;  // A match takes locks within the pattern.
            const Tokens tokens(call.input(0), 50,
                                [&](int64_t, std::string_view text, TokenList& list) {
                                  SplitAtMatches(text, *delimiters, kept.get(), list);
                                });
            call.SetOutput(0, tokens.Texts());
            call.SetOutput(1, tokens.Starts());
            call.SetOutput(2, tokens.Ends());
            call.SetOutput(3, tokens.RowSplits());
          };
        });

}  // namespace
}  // namespace ab
