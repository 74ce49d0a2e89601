#include "ops/table/vocabulary.h"

#include <algorithm>
#include <vector>

#include "base/file.h"
#include "ops/string/strings.h"

namespace ab {
namespace {

std::vector<std::string_view> Lines(std::string_view text, int64_t most) {
  std::vector<std::string_view> lines;
  while (!text.empty() && std::ssize(lines) != most) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::string_view FieldOf(std::string_view line, int64_t index, char delimiter) {
  if (index == VocabularyFormat::kWholeLine) return line;
  for (int64_t i = 0; i < index; ++i) {
    const size_t end = line.find(delimiter);
    Require(end != std::string_view::npos, "it has {} fields, so none of index {}", i + 1, index);
    line.remove_prefix(end + 1);
  }
  return line.substr(0, line.find(delimiter));
}

void Store(std::string_view line, int64_t row, int64_t source, const VocabularyFormat& format,
           Tensor& column) {
  if (source == VocabularyFormat::kLineNumber) {
    Require(column.dtype() == DType::kInt64, "a line number is int64, not {}", column.dtype());
    column.data<int64_t>()[row] = CheckedAdd(format.first_line_number, row);
    return;
  }
  const std::string_view field = FieldOf(line, source, format.delimiter);
  if (column.dtype() == DType::kString) return column.data<String>()[row].Assign(field);
  Dispatch<Union<Floats, Indices>>(column.dtype(),
                                   [&]<class T> { column.data<T>()[row] = ParseNumber<T>(field); });
}

}  // namespace

std::pair<Tensor, Tensor> ReadVocabulary(const Path& path, const VocabularyFormat& format) {
  std::string text = ReadFile(path);
  RefuseGitLfsPointer(path.text(), text);
  std::erase(text, '\r');
  const std::vector<std::string_view> lines = Lines(text, format.size);
  const int64_t count = std::ssize(lines);
  Require(count >= format.size, "'{}' has {} lines, but vocab_size is {}", path, count,
          format.size);
  if (count == 0) throw OutOfRange("there are no lines to read from '{}'", path);
  Tensor keys(format.key.dtype, {count});
  Tensor values(format.value.dtype, {count});
  for (int64_t row = 0; row < count; ++row) {
    try {
      Require(!lines[row].empty(), "it is empty");
      Store(lines[row], row, format.key.source, format, keys);
      Store(lines[row], row, format.value.source, format, values);
    } catch (const Error& error) {
      throw error.Within(fmt::format("'{}', line {}", path, row + 1));
    }
  }
  return {std::move(keys), std::move(values)};
}

}  // namespace ab
