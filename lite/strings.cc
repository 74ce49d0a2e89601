#include "lite/strings.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "lite/reporter.h"

namespace anabranch::lite {
namespace {

size_t HeaderWord(const TfLiteTensor& tensor, size_t index) {
  uint32_t word = 0;
  if ((index + 1) * sizeof word > tensor.bytes) Refuse("a tensor's strings are cut short");
  std::memcpy(&word, tensor.data.raw + index * sizeof word, sizeof word);
  if (word > tensor.bytes) Refuse("a tensor's strings are cut short");
  return word;
}

}  // namespace

int StringCount(const TfLiteTensor& tensor) {
  if (tensor.type != kTfLiteString) Refuse("the tensor holds no strings");
  return tensor.data.raw == nullptr ? 0 : static_cast<int>(HeaderWord(tensor, 0));
}

std::string_view StringAt(const TfLiteTensor& tensor, int index) {
  if (index < 0 || index >= StringCount(tensor)) Refuse("the tensor has no such string");
  const size_t begin = HeaderWord(tensor, size_t{1} + index);
  const size_t end = HeaderWord(tensor, size_t{2} + index);
  if (end < begin) Refuse("a tensor's string ends before it begins");
  return {tensor.data.raw + begin, end - begin};
}

void PackStrings(std::span<const std::string_view> texts, TfLiteTensor& tensor) {
  if (tensor.type != kTfLiteString) Refuse("the tensor holds no strings");
  const size_t header = (texts.size() + 2) * sizeof(int32_t);
  size_t size = header;
  for (const std::string_view text : texts) size += text.size();
  if (size > std::numeric_limits<int32_t>::max()) Refuse("a tensor's strings pass 2 GiB");

  auto* const words = static_cast<int32_t*>(detail::Allocated(std::malloc(size)));
  char* const bytes = reinterpret_cast<char*>(words);
  words[0] = static_cast<int32_t>(texts.size());
  words[1] = static_cast<int32_t>(header);
  for (int32_t* offset = words + 1; const std::string_view text : texts) {
    offset[1] = static_cast<int32_t>(std::ranges::copy(text, bytes + *offset).out - bytes);
    ++offset;
  }
  if (tensor.allocation_type == kTfLiteDynamic) std::free(tensor.data.raw);
  tensor.allocation_type = kTfLiteDynamic;
  tensor.data.raw = bytes;
  tensor.bytes = size;
}

}  // namespace anabranch::lite
