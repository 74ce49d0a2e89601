// The sorted, checksummed key-value file that both checkpoint formats are built on.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/function_ref.h"

namespace ab {

// Damage is DATA_LOSS and names the file.
class TableReader {
 public:
  explicit TableReader(const Path& path);

  const std::string& path() const { return file_.path(); }

  std::optional<std::string> Find(std::string_view key) const;
  // Calls visit(key, value) in order.
  void ForEach(FunctionRef<void(std::string_view, std::string_view)> visit) const;

 private:
  std::string ReadBlock(std::string_view handle) const;

  InputFile file_;
  // Each block's handle, under a key that is at least its last.
  std::map<std::string, std::string, std::less<>> blocks_;
};

// Writes the file atomically.
void WriteTable(const Path& path, const std::map<std::string, std::string>& entries);

}  // namespace ab
