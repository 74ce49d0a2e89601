#include "data/read/numbers.h"

#include <algorithm>

#include "data/read/fitting.h"

namespace anabranch::data {
namespace {

void ReplaceAll(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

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

bool NumberReader::Recognizes(std::string_view cell) {
  return IsNumber(cell) || !WithMark(cell, '.').empty() || !WithMark(cell, ',').empty();
}

void NumberReader::Learn(std::string_view cell) {
  if (mark_ != '\0' || cell.find_first_of(".,") == std::string_view::npos) return;
  const bool takes_point = !WithMark(cell, '.').empty();
  if (takes_point != !WithMark(cell, ',').empty()) mark_ = takes_point ? '.' : ',';
}

std::string_view NumberReader::Read(std::string_view cell) {
  if (IsNumber(cell) && (mark_ != ',' || cell.find('.') == std::string_view::npos)) return cell;
  if (Trimmed(cell).empty()) throw BadInput("the cell is empty. Give it a number, or nan.");
  Learn(cell);
  const std::string with_point = WithMark(cell, '.');
  const std::string with_comma = WithMark(cell, ',');
  if (with_point.empty() && with_comma.empty()) throw BadInput("'{}' is not a number", cell);
  if (with_point.empty() || with_comma.empty() || with_point == with_comma)
    return number_ = with_point.empty() ? with_comma : with_point;
  // It has one mark, with three digits after it.
  const char own = cell.find(',') == std::string_view::npos ? '.' : ',';
  if (own == mark_ || (mark_ == '\0' && (own == '.' || expects_commas_)))
    return number_ = own == '.' ? with_point : with_comma;
  throw BadInput(
      "'{}' may mean {} or {}. Write numbers with one kind of decimal mark, and none between "
      "thousands.",
      cell, with_point, with_comma);
}

}  // namespace anabranch::data
