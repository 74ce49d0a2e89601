#include "ops/string/letter_case.h"

#include <algorithm>
#include <span>

#include "format/bytes/utf8.h"
#include "ops/string/case_tables.h"

namespace ab {
namespace {

constexpr int32_t kCapitalSigma = 0x3a3;
constexpr int32_t kFinalSigma = 0x3c2;

char AsciiInCase(char c, LetterCase wanted) {
  const char first = wanted == LetterCase::kLower ? 'A' : 'a';
  return static_cast<char>(c >= first && c < first + 26 ? c ^ 0x20 : c);
}

bool IsIn(std::span<const int32_t> bounds, int32_t point) {
  return (std::ranges::upper_bound(bounds, point) - bounds.begin()) % 2 == 1;
}

// Whether a letter that has case comes next, after any accents and apostrophes.
bool WordContinues(std::string_view rest) {
  while (!rest.empty()) {
    const int32_t point = TakeUtf8(rest);
    if (!IsIn(kCaseIgnorable, point)) return IsIn(kCased, point);
  }
  return false;
}

void AppendMapped(std::string& out, int32_t point, std::span<const CaseRun> runs,
                  std::span<const CaseExpansion> expansions) {
  const auto expansion = std::ranges::lower_bound(expansions, point, {}, &CaseExpansion::from);
  if (expansion != expansions.end() && expansion->from == point) {
    for (const int32_t each : expansion->to) {
      if (each != 0) AppendUtf8(out, each);
    }
    return;
  }
  const auto run = std::ranges::lower_bound(runs, point, {}, &CaseRun::last);
  const bool maps =
      run != runs.end() && point >= run->first && (point - run->first) % run->step == 0;
  AppendUtf8(out, maps ? point + run->offset : point);
}

}  // namespace

void AppendAsciiInCase(std::string& out, std::string_view text, LetterCase wanted) {
  out += text;
  for (char& c : std::span(out).last(text.size())) c = AsciiInCase(c, wanted);
}

void AppendUtf8InCase(std::string& out, std::string_view text, LetterCase wanted) {
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) {
    return AppendAsciiInCase(out, text, wanted);
  }
  bool in_word = false;
  while (!text.empty()) {
    int32_t point = TakeUtf8(text);
    if (point == kMalformed) point = kReplacementCharacter;
    if (wanted == LetterCase::kUpper) {
      AppendMapped(out, point, kUpperRuns, kUpperExpansions);
      continue;
    }
    if (point == kCapitalSigma && in_word && !WordContinues(text)) point = kFinalSigma;
    AppendMapped(out, point, kLowerRuns, kLowerExpansions);
    if (!IsIn(kCaseIgnorable, point)) in_word = IsIn(kCased, point);
  }
}

}  // namespace ab
