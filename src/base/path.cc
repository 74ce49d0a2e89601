#include "base/path.h"

#include <algorithm>
#include <filesystem>
#include "base/os/files.h"
#include "base/os/names.h"

namespace ab {
namespace {

// Links are followed first, so neither they nor ".." lead out of the folder.
bool IsWithin(const char* path, const std::string& folder) {
  const std::optional<std::filesystem::path> real = os::WherePathLeads(path);
  const std::optional<std::string> root = os::RealPath(folder.c_str());
  if (folder.empty() || !real || !root) return false;
  const std::filesystem::path start = os::ToPath(*root);
  return std::ranges::mismatch(start, *real).in1 == start.end();
}

}  // namespace

// Neither is destroyed, because a host's threads may still run while it exits.
const FileAccess& FileAccess::OfHost() {
  static const FileAccess& all = *new FileAccess;
  return all;
}

const FileAccess& FileAccess::None() {
  static const FileAccess& none = *new FileAccess(OfHost().Narrowed({}));
  return none;
}

FileAccess FileAccess::Narrowed(Rule rule) const {
  FileAccess narrowed = *this;
  narrowed.rules_.push_back(std::move(rule));
  return narrowed;
}

void FileAccess::RequireReach(const char* path) const {
  for (const Rule& rule : rules_) {
    if (IsWithin(path, rule.folder)) continue;
    throw PermissionDenied("'{}' is out of reach: {}. {}", path,
                           rule.folder.empty() ? "no file may be used"
                                               : fmt::format("it is outside '{}'", rule.folder),
                           rule.remedy);
  }
}

void FileAccess::RequireWriting(const std::string& path) const {
  for (const Rule& rule : rules_) {
    if (!rule.may_write) throw PermissionDenied("'{}' may not be written. {}", path, rule.remedy);
  }
}

Path Path::Parent() const { return Other(std::string(os::FolderOf(Local()))); }

const char* Path::ForReading() const {
  const char* local = Local();
  access_.RequireReach(local);
  return local;
}

const char* Path::ForWriting() const {
  access_.RequireWriting(text_);
  return ForReading();
}

const char* Path::Local() const {
  constexpr std::string_view kLocalScheme = "file://";
  Require(text_.find('\0') == std::string::npos, "a path cannot hold a NUL character");
  if (text_.starts_with(kLocalScheme)) return text_.c_str() + kLocalScheme.size();
  if (const size_t at = text_.find("://");
      at != std::string::npos && at < text_.find('/') && !os::ToPath(text_).has_root_name()) {
    throw Unimplemented("'{}' is not a local path. Copy the files to a local folder.", text_);
  }
  return text_.c_str();
}

}  // namespace ab
