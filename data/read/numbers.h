// Numbers as people and spreadsheets write them: "1,5", "1 234.5", "+3", "TRUE".
#pragma once

#include <string>
#include <string_view>

namespace anabranch::data {

// Reads the numbers of one file, which has one decimal mark throughout.
class NumberReader {
 public:
  // In a file with semicolons, "1,234" is taken for a fraction unless another cell says otherwise.
  explicit NumberReader(bool expects_commas = false) : expects_commas_(expects_commas) {}

  // Whether it is a number under either decimal mark.
  static bool Recognizes(std::string_view cell);

  // Takes the decimal mark from this cell, if it is the first to show one beyond doubt.
  void Learn(std::string_view cell);

  // The number as Values::AddNumber takes it, until the next call. Throws a bare message if it is
  // none, or could be two.
  std::string_view Read(std::string_view cell);

 private:
  bool expects_commas_;
  char mark_ = '\0';
  std::string number_;
};

}  // namespace anabranch::data
