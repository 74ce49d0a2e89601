#include "cli/terminal.h"

#include <algorithm>
#include "base/os/program.h"

namespace anabranch::cli {
namespace {

// In characters, not in UTF-8's bytes.
size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

void PrintNote(const std::string& note) {
  // A progress bar may stand on the line.
  std::fprintf(stderr, "%sanabranch: %s\n", os::IsTerminal(stderr) ? "\r\x1b[K" : "",
               Printable(note).c_str());
}

std::string Duration(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.2f} µs", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

void PrintTable(const std::vector<std::vector<std::string>>& rows, std::string_view alignment,
                std::string_view indent) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], Width(Printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      const std::string padding(widths[i] - Width(cell), ' ');
      line += (alignment[i] == '>' ? padding + cell : cell + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace anabranch::cli
