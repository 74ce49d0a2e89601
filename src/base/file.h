// Local files. Errors name the path and have the code that suits errno.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "base/path.h"

namespace ab {

// A regular file that many threads may read at once.
class InputFile {
 public:
  explicit InputFile(const Path& path);

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }
  const os::File& file() const { return file_; }
  // Its real path, size and time of change, which a later version of it will not all share.
  std::string Identity() const;

  // Each throws DATA_LOSS if the file ends first.
  void ReadAt(int64_t offset, std::span<std::byte> out) const;
  std::string ReadAt(int64_t offset, int64_t count) const;
  void RequireRange(int64_t offset, int64_t count) const;

 private:
  std::string path_;
  os::File file_;
  int64_t size_ = 0;
};

// A file that appears at its path whole or not at all, even if the process or the machine dies. It
// is written under a temporary name, which goes with this object or else with the next write to the
// path. A device or a pipe at the path cannot be replaced, and is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(Path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Append(std::string_view bytes);
  int64_t size() const { return size_; }

  // Lets no other user read it.
  void KeepPrivate();

  // Gives the bytes the path at once. If the machine dies, it may then hold others.
  void CommitUnsynced();
  // Puts the bytes on disk and then gives them the path.
  void Commit();
  // Only puts them on disk, and returns their temporary path for the caller to move.
  const Path& Stage();

 private:
  void Write(std::string_view bytes);

  Path path_;
  std::optional<Path> temporary_;  // None for a device or a pipe.
  os::File file_;
  std::string pending_;
  int64_t size_ = 0;
};

// All of a regular file or a pipe.
std::string ReadFile(const Path& path);
void WriteFileAtomically(const Path& path, std::string_view bytes);

// Throws DATA_LOSS, with the remedy, if the file's first bytes show that it only stands in for one.
void RefuseGitLfsPointer(const std::string& path, std::string_view start);

bool PathExists(const Path& path);
bool IsFolder(const Path& path);
bool IsSameFile(const Path& a, const Path& b);
std::string AbsolutePath(const std::string& path);
std::vector<std::string> NamesIn(const Path& folder);
// The paths that match a shell pattern, sorted.
std::vector<Path> MatchingPaths(const Path& pattern);

// Makes the folder and those above it, unless they exist.
void CreateFolders(const Path& path);
// Each replaces `to` in one step. LinkFile keeps `from`, and copies where links are not possible.
void RenameFile(const Path& from, const Path& to);
void LinkFile(const Path& from, const Path& to);
// Removes a file or an empty folder, if it can.
void TryRemove(const Path& path) noexcept;
// Removes what killed writers have left beside the paths that start with `prefix`, if it can.
void RemoveAbandonedFiles(const Path& prefix);
// Puts changes to the folder's names on disk, where the file system allows it.
void SyncFolder(const Path& path);
// Keeps out others who lock the folder, in any process, until the result is destroyed. It does
// nothing on a file system without locks.
[[nodiscard]] os::File LockFolder(const Path& path);

}  // namespace ab
