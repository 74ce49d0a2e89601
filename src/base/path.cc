#include "base/path.h"

#include <algorithm>
#include <filesystem>

namespace ab {
namespace {

// Links are followed first, so neither they nor ".." lead out of the folder.
bool IsWithin(const char* path, const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error || folder.empty()) return false;
  // What does not exist is resolved by its spelling, which may end at another link.
  const fs::path again = fs::weakly_canonical(real, error);
  const fs::path root = error ? fs::path() : fs::canonical(folder, error);
  return !error && std::ranges::mismatch(root, again).in1 == root.end();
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

Path Path::Parent() const {
  const std::string_view local = Local();
  const size_t slash = local.rfind('/');
  if (slash == std::string_view::npos) return Other(".");
  return Other(std::string(local.substr(0, std::max<size_t>(slash, 1))));
}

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
  if (const size_t at = text_.find("://"); at != std::string::npos && at < text_.find('/')) {
    throw Unimplemented("'{}' is not a local path. Copy the files to a local folder.", text_);
  }
  return text_.c_str();
}

}  // namespace ab
