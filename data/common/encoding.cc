#include "data/common/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "data/common/text.h"

namespace anabranch::data {

Recoder::Recoder(const char* from, const char* to) : state_(iconv_open(to, from), iconv_close) {
  if (reinterpret_cast<intptr_t>(state_.get()) != -1) return;
  std::ignore = state_.release();
  throw Error(TF_FAILED_PRECONDITION,
              fmt::format("this system's iconv cannot turn {} into {}. Install its gconv modules.",
                          from, to));
}

bool Recoder::Convert(std::string_view& input, std::string& output) {
  std::array<char, 4096> chunk;
  while (!input.empty()) {
    char* from = const_cast<char*>(input.data());
    char* to = chunk.data();
    size_t left = input.size();
    size_t room = chunk.size();
    const int error = iconv(state_.get(), &from, &left, &to, &room) == SIZE_MAX ? errno : 0;
    input.remove_prefix(input.size() - left);
    output.append(chunk.data(), to);
    if (error != E2BIG) return error != EILSEQ;
  }
  return true;
}

std::u32string TakeCodePoints(std::string_view& text) {
  thread_local Recoder recoder("UTF-8", "UTF-32LE");
  std::string bytes;
  recoder.Convert(text, bytes);
  std::u32string points(bytes.size() / sizeof(char32_t), U'\0');
  std::memcpy(points.data(), bytes.data(), bytes.size());
  return points;
}

std::string ToUtf8(std::u32string_view points) {
  thread_local Recoder recoder("UTF-32LE", "UTF-8");
  std::string_view bytes(reinterpret_cast<const char*>(points.data()),
                         points.size() * sizeof(char32_t));
  std::string text;
  recoder.Convert(bytes, text);
  return text;
}

bool IsUtf8(std::string_view text) {
  // In pieces, so that a long line is not held four times over.
  constexpr size_t kPiece = 1 << 14;
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return true;
  while (!text.empty()) {
    std::string_view piece = text.substr(0, kPiece);
    const size_t size = piece.size();
    if (TakeCodePoints(piece).empty()) return false;
    text.remove_prefix(size - piece.size());
  }
  return true;
}

std::string FromWindows1252(std::string_view bytes) {
  thread_local Recoder recoder("WINDOWS-1252", "UTF-8");
  std::string text;
  // Windows reads the five bytes that stand for nothing as the controls of those numbers.
  for (; !recoder.Convert(bytes, text); bytes.remove_prefix(1))
    text += ToUtf8(std::u32string(1, static_cast<uint8_t>(bytes.front())));
  return text;
}

}  // namespace anabranch::data
