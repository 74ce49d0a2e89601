// Text encodings, by iconv.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace anabranch::data {

// For one thread at a time.
class Recoder {
 public:
  // By iconv's names.
  Recoder(const char* from, const char* to);

  // Takes from `input` and appends to `output`, up to the end or a character that is cut short.
  // False if it stops earlier, at bytes that are no character.
  bool Convert(std::string_view& input, std::string& output);

 private:
  std::unique_ptr<void, int (*)(void*)> state_;
};

// Takes from `text` for as long as it is UTF-8.
std::u32string TakeCodePoints(std::string_view& text);
std::string ToUtf8(std::u32string_view points);

bool IsUtf8(std::string_view text);
std::string FromWindows1252(std::string_view bytes);

}  // namespace anabranch::data
