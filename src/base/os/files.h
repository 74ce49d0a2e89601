// Files as the system has them. Paths are UTF-8. A call that fails says so and sets errno.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace os {

struct FileStatus {
  enum Kind : uint8_t { kRegular, kFolder, kPipe, kLink, kOther };

  Kind kind;
  int64_t size;
  int64_t changed;  // In nanoseconds since 1970.
  unsigned permissions;
  std::pair<uint64_t, uint64_t> identity;  // The same under all of a file's names.
};

// An open file, or none. Child processes do not inherit it, and others may rename or remove it.
class File {
 public:
  enum Mode : uint8_t {
    kRead,
    kReadAtOnce,  // Opening a pipe does not wait for its writer.
    kWrite,       // What exists, such as a device.
    kReplace,     // Makes it, or empties it.
    kCreate,      // Fails with EEXIST if it exists.
    kAppend,      // Makes it if need be.
    kInspect,     // To lock what exists and is no link.
  };

  File() = default;
  File(const char* path, Mode mode);
  static File StandardInput();
  // To read and write. It has no name that could be left behind.
  static File Temporary(const std::string& folder);
  // Keeps out others who lock the folder, in any process, for as long as it is open. Unless it
  // `waits`, it fails with EWOULDBLOCK if one has.
  static File FolderLock(const char* path, bool waits);

  File(File&& other) noexcept : handle_(std::exchange(other.handle_, kNone)) {}
  File& operator=(File&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return handle_ != kNone; }
  intptr_t handle() const { return handle_; }
  std::optional<FileStatus> Status() const;
  // Whether the path is one of its names, and no link to it.
  bool IsAt(const char* path) const;

  // Each gives the count, 0 at the end, or -1. A signal may end Read with EINTR.
  int64_t Read(std::span<char> out) const;
  int64_t ReadAt(int64_t offset, std::span<char> out) const;
  // Whether Read would return at once.
  bool IsReady() const;

  bool Write(std::string_view bytes) const;
  // At the end, wherever the last read was.
  bool Append(std::string_view bytes) const;
  // A buffered way to write to it, or null, and the C library's number for it, or -1. The caller
  // closes each.
  FILE* NewStream() const;
  int NewDescriptor() const;
  // Puts what is written on disk, if it is of a kind that has one.
  bool Sync() const;
  // Where files have POSIX's.
  bool SetPermissions(unsigned permissions) const;
  // Like FolderLock. It keeps nobody from reading or writing.
  bool Lock(bool waits) const;

 private:
  static constexpr intptr_t kNone = -1;

  explicit File(intptr_t handle) : handle_(handle) {}

  intptr_t handle_ = kNone;
};

std::optional<FileStatus> StatusOf(const char* path, bool follows_link = true);

inline bool File::IsAt(const char* path) const {
  const std::optional<FileStatus> named = StatusOf(path, false);
  const std::optional<FileStatus> own = Status();
  return named && own && named->identity == own->identity;
}

// The path of what exists, without links.
std::optional<std::string> RealPath(const char* path);
std::optional<std::vector<std::string>> NamesIn(const char* folder);
bool MayWriteIn(const std::string& folder);

bool MakeFolder(const char* path);
// A new one that only this user may enter, with a name that starts so.
std::optional<std::string> MakeTemporaryFolder(const std::string& start);
bool Unlink(const char* file);
bool RemoveFolder(const char* empty);
// Replaces `to` in one step, even if it is open. EXDEV: they are on different disks.
bool Rename(const char* from, const char* to);
// Gives a file a second name, which must be free.
bool Link(const char* from, const char* to);
// Puts changes to the folder's names on disk, where that takes a call.
void SyncFolder(const char* path);

// Where large temporary files belong: on a disk, and not in memory.
std::string FolderForLargeFiles();

}  // namespace os
