// src/ops/text/unicode_module.h on ICU.
#include <unicode/edits.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <array>
#include <limits>
#include <stdexcept>

#include "base/os/export.h"
#include "ops/text/unicode_module.h"

namespace ab {
namespace {

void Check(UErrorCode status) {
  if (status == U_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
  if (U_FAILURE(status)) throw std::runtime_error(std::string("ICU fails: ") + u_errorName(status));
}

// In the order of UnicodeModule::Form.
const std::array<const icu::Normalizer2*, 5>& Normalizers() {
  static const auto all = [] {
    using icu::Normalizer2;
    UErrorCode status = U_ZERO_ERROR;
    const std::array found = {
        Normalizer2::getNFCInstance(status), Normalizer2::getNFDInstance(status),
        Normalizer2::getNFKCInstance(status), Normalizer2::getNFKDInstance(status),
        Normalizer2::getNFKCCasefoldInstance(status)};
    Check(status);
    return found;
  }();
  return all;
}

bool IsNewer(int32_t point, int version) {
  constexpr int32_t kFirstRecent = 0x600;  // Nothing below has been added since Unicode 11.
  if (point < kFirstRecent) return false;
  UVersionInfo age;
  u_charAge(point, age);
  return age[0] > version;
}

void ListRuns(const icu::Edits& edits, std::vector<UnicodeModule::Run>& runs) {
  UErrorCode status = U_ZERO_ERROR;
  icu::Edits::Iterator run = edits.getFineIterator();
  while (run.next(status) != 0)
    runs.push_back({run.sourceIndex(), run.destinationIndex(), run.hasChange() != 0});
  runs.push_back({run.sourceIndex(), run.destinationIndex(), true});
  Check(status);
}

void Normalize(UnicodeModule::Form form, std::string_view text, std::string& out,
               std::vector<UnicodeModule::Run>* runs) {
  if (text.size() > std::numeric_limits<int32_t>::max()) Check(U_INDEX_OUTOFBOUNDS_ERROR);
  const icu::Normalizer2& normalizer = *Normalizers()[static_cast<int>(form)];
  const auto size = static_cast<int32_t>(text.size());
  icu::StringByteSink sink(&out);
  icu::Edits edits;
  UErrorCode status = U_ZERO_ERROR;
  int32_t done = 0;
  const auto normalize_up_to = [&](int32_t end) {
    normalizer.normalizeUTF8(U_EDITS_NO_RESET, {text.data() + done, end - done}, sink,
                             runs != nullptr ? &edits : nullptr, status);
    Check(status);
  };
  // An unassigned character stays as it is, and nothing combines across it.
  for (int32_t at = 0; at < size;) {
    const int32_t start = at;
    UChar32 point = 0;
    U8_NEXT(text.data(), at, size, point);  // NOLINT(bugprone-inc-dec-in-conditions)
    if (!IsNewer(point, UnicodeModule::kTextVersion)) continue;
    normalize_up_to(start);
    out += text.substr(start, at - start);
    edits.addUnchanged(at - start);
    done = at;
  }
  normalize_up_to(size);
  if (runs != nullptr) ListRuns(edits, *runs);
}

int32_t ScriptOf(int32_t point, int version) {
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(point, &status);
  if (U_FAILURE(status)) return USCRIPT_INVALID_CODE;
  if (point == 0x16fe2 || point == 0x16fe3) return USCRIPT_COMMON;  // Han since Unicode 14.
  return IsNewer(point, version) ? USCRIPT_UNKNOWN : script;
}

unsigned TraitsOf(int32_t point) {
  if (point < 0 || point > UCHAR_MAX_VALUE || IsNewer(point, UnicodeModule::kTextVersion)) return 0;
  const int32_t sentence = u_getIntPropertyValue(point, UCHAR_SENTENCE_BREAK);
  const int32_t line = u_getIntPropertyValue(point, UCHAR_LINE_BREAK);
  const auto has = [&](UProperty property) { return u_hasBinaryProperty(point, property) != 0; };
  unsigned traits = 0;
  if (has(UCHAR_WHITE_SPACE)) traits |= UnicodeModule::kSpace;
  if (u_ispunct(point) != 0) traits |= UnicodeModule::kPunctuation;
  if (has(UCHAR_DASH) || has(UCHAR_HYPHEN)) traits |= UnicodeModule::kDash;
  if (sentence == U_SB_ATERM || sentence == U_SB_STERM) traits |= UnicodeModule::kEndsSentence;
  if (line == U_LB_OPEN_PUNCTUATION) traits |= UnicodeModule::kOpens;
  if (line == U_LB_CLOSE_PUNCTUATION || line == U_LB_CLOSE_PARENTHESIS)
    traits |= UnicodeModule::kCloses;
  if (line == U_LB_QUOTATION) traits |= UnicodeModule::kQuotes;
  return traits;
}

}  // namespace

// After this, ICU has read all the data that it needs and takes no more locks.
extern "C" AB_EXPORT const UnicodeModule* anabranch_unicode_1() {
  static constexpr UnicodeModule kModule = {Normalize, ScriptOf, TraitsOf};
  Normalizers();
  return &kModule;
}

}  // namespace ab
