// JSON as Python and people write it: with NaN and Infinity, comments, and a comma before a closing
// bracket. Nothing is built from it, as a tree of values takes twenty times the room of its text.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "data/read/stream.h"

namespace anabranch::data {

// Finds where each of a file's values starts and ends.
class JsonStream {
 public:
  // A list that starts with so many brackets, or with an object, is a list of values.
  JsonStream(ByteStream bytes, size_t list_depth, const Notes& notes);

  // False at the end. The text is empty if it has only passed something that is no value.
  bool Next(std::string& text);
  bool HasArrived();

  int64_t line() const { return first_line_; }  // Where the last value starts.
  int64_t item() const { return item_; }        // Its number in a list, or zero.
  const ByteStream& bytes() const { return bytes_; }

 private:
  static constexpr int kEnd = -1;

  int At(size_t offset) {
    return offset < text_.size() ? static_cast<uint8_t>(text_[offset]) : Wait(offset);
  }
  int Wait(size_t offset);
  void Pass(size_t count);
  size_t EndOfLine(size_t offset);
  size_t EndOfString(size_t offset);
  size_t EndOfValue();
  bool StartsList();

  ByteStream bytes_;
  std::string_view text_;  // What it has buffered.
  size_t list_depth_;
  Notes notes_;
  int64_t line_ = 1;
  int64_t first_line_ = 1;
  int64_t item_ = 0;
  bool is_in_list_ = false;
  bool was_one_line_ = false;
};

// Reads through one value, and throws a bare message if it is no JSON.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text) : all_(text), left_(text) {}

  char Peek();
  // Each calls back where an item or a member's value starts, which must then be taken.
  void TakeList(const std::function<void()>& take_item);
  void TakeObject(const std::function<void(std::string_view key)>& take_value);
  // Unescaped. It lasts until the next call.
  std::string_view TakeString();
  // A number, true, false or null.
  std::string_view TakeWord();
  // Any value, as it is written.
  std::string_view TakeRaw();

 private:
  bool Take(char wanted);
  std::string_view TakeQuoted();
  Error Invalid() const;

  std::string_view all_;
  std::string_view left_;
  std::string unescaped_;
};

}  // namespace anabranch::data
