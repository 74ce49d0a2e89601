#include "data/read/numbers.h"

#include <algorithm>

#include "data/common/text.h"

namespace anabranch::data {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// "1,234,567": up to three digits, not starting with zero, and then threes.
bool IsGrouped(std::string_view digits, char separator) {
  if (digits.size() % 4 == 0 || digits.front() == '0') return false;
  for (size_t i = 0; i < digits.size(); ++i) {
    if ((digits.size() - i) % 4 == 0 ? digits[i] != separator : !IsDigit(digits[i])) return false;
  }
  return true;
}

// The cell in C's notation if `mark` is its decimal mark. Empty if it is then no number.
std::string WithMark(std::string_view cell, char mark) {
  constexpr size_t kLongest = 1024;
  if (cell.size() > kLongest) return "";
  std::string text = Lowered(Trimmed(cell));
  if (text == "true" || text == "yes") return "true";
  if (text == "false" || text == "no") return "false";
  ReplaceAll(text, "\u2212", "-");
  for (char c = '+'; c <= '9' && text.find('\xef') != std::string::npos; ++c) {
    const char full_width[] = {'\xef', '\xbc', static_cast<char>(c + 0x60)};
    ReplaceAll(text, {full_width, 3}, {&c, 1});
  }
  for (const std::string_view thin : {"\u00a0", "\u202f", "\u2009", "\u2019", "'"})
    ReplaceAll(text, thin, " ");
  // A spreadsheet keeps a cell from being read as a formula with an apostrophe.
  if (text.starts_with(' ')) text.erase(0, 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  const size_t begin = text.starts_with('-') ? 1 : 0;
  const size_t end = std::min(text.size(), text.find(mark));
  std::string whole = text.substr(begin, end - begin);
  for (const char separator : {' ', mark == '.' ? ',' : '.'}) {
    if (whole.find(separator) == std::string::npos) continue;
    if (!IsGrouped(whole, separator)) return "";
    std::erase(whole, separator);
  }
  text = text.substr(0, begin) + whole + (end < text.size() ? "." + text.substr(end + 1) : "");
  return IsNumber(text) ? text : "";
}

}  // namespace

bool IsNumber(std::string_view text) {
  double ignored = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), ignored);
  return error != std::errc::invalid_argument && end == text.end();
}

bool IsMissing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"",    "na",   "n/a",  "#n/a", "<na>",
                                         "nan", "null", "none", "\\n"};
  cell = Trimmed(cell);
  return cell.size() <= 4 && std::ranges::count(kWords, Lowered(cell)) != 0;
}

bool NumberReader::Recognizes(std::string_view cell) {
  return IsNumber(cell) || !WithMark(cell, '.').empty() || !WithMark(cell, ',').empty();
}

void NumberReader::Learn(std::string_view cell) {
  if (mark_ != '\0' || cell.find_first_of(".,") == std::string_view::npos) return;
  const bool takes_point = !WithMark(cell, '.').empty();
  if (takes_point != !WithMark(cell, ',').empty()) mark_ = takes_point ? '.' : ',';
}

std::string_view NumberReader::Read(std::string_view cell) {
  if (TakesAsItIs(cell) && IsNumber(cell)) return cell;
  Learn(cell);
  const std::string with_point = WithMark(cell, '.');
  const std::string with_comma = WithMark(cell, ',');
  if (with_point.empty() && with_comma.empty()) {
    if (!IsMissing(cell)) throw BadInput("{} is not a number", Quoted(cell));
    throw BadInput(
        "the cell is {}. Fill such cells with --missing VALUE, or leave their rows out "
        "with --on-error skip.",
        Trimmed(cell).empty() ? "empty" : Quoted(cell));
  }
  const auto ambiguous = [&](std::string_view text) {
    return BadInput(
        "{} may mean {} or {}. Write numbers with one kind of decimal mark, and none between "
        "thousands.",
        Quoted(text), WithMark(text, '.'), WithMark(text, ','));
  };
  if (!doubtful_.empty() && mark_ != '\0' && doubtful_.find(mark_) == std::string::npos)
    throw Error(TF_FAILED_PRECONDITION, fmt::format("{} shows that an earlier {}", Quoted(cell),
                                                    ambiguous(doubtful_).what()));
  if (with_point.empty() || with_comma.empty() || with_point == with_comma)
    return number_ = with_point.empty() ? with_comma : with_point;
  // It has one mark, with three digits after it.
  const char own = cell.find(',') == std::string_view::npos ? '.' : ',';
  if (own != mark_ && (mark_ != '\0' || (own == ',' && !expects_commas_))) throw ambiguous(cell);
  if (mark_ == '\0' && doubtful_.empty()) doubtful_ = cell;
  return number_ = own == '.' ? with_point : with_comma;
}

}  // namespace anabranch::data
