// Numbers as people and spreadsheets write them: "1,5", "1 234.5", "+3", "TRUE".
#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace anabranch::data {

template <class T>
bool ParseWhole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

// Whether it is all one number in C's notation.
bool IsNumber(std::string_view text);

// Whether it is empty, or what programs write for a value that they lack, such as NA or null.
bool IsMissing(std::string_view cell);

// Reads the numbers of one file, which has one decimal mark throughout.
class NumberReader {
 public:
  // In a file with semicolons, "1,234" is taken for a fraction unless another cell says otherwise.
  explicit NumberReader(bool expects_commas = false) : expects_commas_(expects_commas) {}

  // Whether it is a number under either decimal mark.
  static bool Recognizes(std::string_view cell);

  // Takes the decimal mark from this cell, if it is the first to show one beyond doubt.
  void Learn(std::string_view cell);

  // Whether Read leaves the cell as it is, if it is a number in C's notation.
  bool TakesAsItIs(std::string_view cell) const {
    return mark_ == '.' || cell.find('.') == std::string_view::npos ||
           (mark_ == '\0' && doubtful_.find('.') != std::string::npos);
  }

  // The number as Values::AddNumber takes it, until the next call. Throws a bare message if it is
  // none, or could be two, and FAILED_PRECONDITION if it shows that earlier ones were misread.
  std::string_view Read(std::string_view cell);

 private:
  bool expects_commas_;
  char mark_ = '\0';
  std::string doubtful_;  // The first cell that was read before any had shown the mark.
  std::string number_;
};

}  // namespace anabranch::data
