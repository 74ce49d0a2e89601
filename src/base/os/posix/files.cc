#include "base/os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "base/os/process.h"

namespace os {
namespace {

template <class F>
auto Uninterrupted(F call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

int NumberOf(const File& file) { return static_cast<int>(file.handle()); }

FileStatus Described(const struct stat& status) {
#ifdef __APPLE__
  const timespec time = status.st_mtimespec;
#else
  const timespec time = status.st_mtim;
#endif
  const mode_t mode = status.st_mode;
  return {S_ISREG(mode)    ? FileStatus::kRegular
          : S_ISDIR(mode)  ? FileStatus::kFolder
          : S_ISFIFO(mode) ? FileStatus::kPipe
          : S_ISLNK(mode)  ? FileStatus::kLink
                           : FileStatus::kOther,
          status.st_size,
          static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec),
          mode & 0777U,
          {status.st_dev, status.st_ino}};
}

}  // namespace

File::File(const char* path, Mode mode) {
  constexpr std::array kFlags = {O_RDONLY,
                                 O_RDONLY | O_NONBLOCK,
                                 O_WRONLY,
                                 O_WRONLY | O_CREAT | O_TRUNC,
                                 O_WRONLY | O_CREAT | O_EXCL,
                                 O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK,
                                 O_RDWR | O_NONBLOCK | O_NOFOLLOW};
  // Ctrl-C may end the wait for a pipe's other end.
  handle_ = open(path, kFlags[mode] | O_CLOEXEC, 0666);
}

File File::StandardInput() { return File(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)); }

File File::Temporary(const std::string& folder) {
  std::string path = folder + "/anabranch-XXXXXX";
  File file(mkostemp(path.data(), O_CLOEXEC));
  if (file) unlink(path.c_str());
  return file;
}

File File::FolderLock(const char* path, bool waits) {
  File folder(Uninterrupted([&] { return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }));
  return folder && folder.Lock(waits) ? std::move(folder) : File();
}

File::~File() {
  const int cause = errno;
  if (*this) close(NumberOf(*this));
  errno = cause;
}

std::optional<FileStatus> File::Status() const {
  struct stat status {};
  if (fstat(NumberOf(*this), &status) != 0) return std::nullopt;
  return Described(status);
}

int64_t File::Read(std::span<char> out) const {
  return read(NumberOf(*this), out.data(), out.size());
}

int64_t File::ReadAt(int64_t offset, std::span<char> out) const {
  return Uninterrupted([&] { return pread(NumberOf(*this), out.data(), out.size(), offset); });
}

bool File::IsReady() const {
  pollfd watched{NumberOf(*this), POLLIN, 0};
  return poll(&watched, 1, 0) != 0;
}

bool File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        Uninterrupted([&] { return write(NumberOf(*this), bytes.data(), bytes.size()); });
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool File::Append(std::string_view bytes) const {
  return lseek(NumberOf(*this), 0, SEEK_END) >= 0 && Write(bytes);
}

int File::NewDescriptor() const { return fcntl(NumberOf(*this), F_DUPFD_CLOEXEC, 0); }

FILE* File::NewStream() const {
  File copy(NewDescriptor());
  FILE* stream = copy ? fdopen(NumberOf(copy), "wb") : nullptr;
  if (stream != nullptr) copy.handle_ = kNone;
  return stream;
}

bool File::Sync() const {
  return Uninterrupted([&] { return fsync(NumberOf(*this)); }) == 0 || errno == EINVAL;
}

bool File::SetPermissions(unsigned permissions) const {
  return fchmod(NumberOf(*this), permissions) == 0;
}

bool File::Lock(bool waits) const {
  return Uninterrupted([&] { return flock(NumberOf(*this), LOCK_EX | (waits ? 0 : LOCK_NB)); }) ==
         0;
}

std::optional<FileStatus> StatusOf(const char* path, bool follows_link) {
  struct stat status {};
  if ((follows_link ? stat(path, &status) : lstat(path, &status)) != 0) return std::nullopt;
  return Described(status);
}

std::optional<std::string> RealPath(const char* path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path, nullptr), std::free);
  if (!real) return std::nullopt;
  return real.get();
}

// libstdc++'s directory_iterator ends the process if an allocation fails.
std::optional<std::vector<std::string>> NamesIn(const char* folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder), closedir);
  if (!entries) return std::nullopt;
  std::vector<std::string> names;
  while (const dirent* entry = readdir(entries.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..")
      names.emplace_back(name);
  }
  return names;
}

bool MayWriteIn(const std::string& folder) { return access((folder + "/.").c_str(), W_OK) == 0; }

bool MakeFolder(const char* path) { return mkdir(path, 0777) == 0; }

std::optional<std::string> MakeTemporaryFolder(const std::string& start) {
  std::string path = start + "XXXXXX";
  if (mkdtemp(path.data()) == nullptr) return std::nullopt;
  return path;
}

bool Unlink(const char* file) { return unlink(file) == 0; }

bool RemoveFolder(const char* empty) { return rmdir(empty) == 0; }

bool Rename(const char* from, const char* to) { return std::rename(from, to) == 0; }

bool Link(const char* from, const char* to) {
  return linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0;
}

void SyncFolder(const char* path) {
  if (const File folder(path, File::kReadAtOnce); folder) folder.Sync();
}

std::string FolderForLargeFiles() {
  const std::string chosen = Variable("TMPDIR").value_or("");
  return chosen.empty() ? "/var/tmp" : chosen;
}

}  // namespace os
