// Paths that carry their permissions. The functions of base/file.h take nothing else, so a
// permission follows the work to any thread, and lasts for as long as a reader keeps the path.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace ab {

// What some work may do with files: whatever all of its rules allow.
class FileAccess {
 public:
  struct Rule {
    std::string folder;  // Nothing outside it can be reached. Empty: nothing at all.
    bool may_write = false;
    std::string remedy{};  // How to allow more, for messages.
  };

  // Whatever the process may do. It is for the host's own requests, and never for an op's.
  static const FileAccess& OfHost();
  static const FileAccess& None();

  FileAccess Narrowed(Rule rule) const;

  // Both throw PERMISSION_DENIED.
  void RequireReach(const char* path) const;
  void RequireWriting(const std::string& path) const;

 private:
  FileAccess() = default;

  std::vector<Rule> rules_;
};

// A local path. It may start with "file://"; using any other scheme is UNIMPLEMENTED.
class Path {
 public:
  Path(std::string text, FileAccess access) : text_(std::move(text)), access_(std::move(access)) {}
  static Path OfHost(std::string text) { return {std::move(text), FileAccess::OfHost()}; }

  // Other paths with the same permissions.
  Path Other(std::string text) const { return {std::move(text), access_}; }
  Path operator+(std::string_view suffix) const { return Other(text_ + std::string(suffix)); }
  // "." if the path names no folder.
  Path Parent() const;

  const std::string& text() const { return text_; }

  // What to give the system, valid while this path is. Both throw PERMISSION_DENIED.
  const char* ForReading() const;
  const char* ForWriting() const;

 private:
  const char* Local() const;

  std::string text_;
  FileAccess access_;
};

inline const std::string& ToString(const Path& path) { return path.text(); }

}  // namespace ab

template <>
struct fmt::formatter<ab::Path> : ab::FormatWithToString {};
