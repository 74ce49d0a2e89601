#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <system_error>

#include "base/error.h"
#include "base/growing_file.h"

namespace ab {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 18;

[[noreturn]] void ThrowErrno(std::string_view action, const std::string& path, int number = errno) {
  throw Error(CodeOfErrno(number), fmt::format("cannot {} '{}': {}", action, path,
                                               std::generic_category().message(number)));
}

template <class F>
auto Uninterrupted(F call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

Descriptor TryOpen(const Path& path, int flags) {
  const char* local = (flags & O_ACCMODE) == O_RDONLY ? path.ForReading() : path.ForWriting();
  return Descriptor(Uninterrupted([&] { return open(local, flags | O_CLOEXEC, 0666); }));
}

Descriptor Open(const Path& path, int flags) {
  Descriptor descriptor = TryOpen(path, flags);
  if (descriptor.get() < 0) ThrowErrno("open", path.text());
  return descriptor;
}

void WriteAll(const Descriptor& file, const std::string& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        Uninterrupted([&] { return write(file.get(), bytes.data(), bytes.size()); });
    if (count < 0) ThrowErrno("write", path);
    bytes.remove_prefix(count);
  }
}

std::optional<struct stat> Status(const Path& path) {
  struct stat status {};
  if (stat(path.ForReading(), &status) != 0) return std::nullopt;
  return status;
}

struct stat StatusForReading(const Descriptor& file, const Path& path, bool allow_pipe) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) ThrowErrno("read", path.text());
  if (!S_ISREG(status.st_mode) && !(allow_pipe && S_ISFIFO(status.st_mode))) {
    throw FailedPrecondition("cannot read '{}': it is {}", path,
                             S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  return status;
}

// A writer holds a lock on its temporary file, so one that can be locked has lost its writer. Only
// the holder of the lock removes or renames one.
constexpr std::string_view kTemporaryMark = ".tmp-";

Path TemporaryName(const Path& path, int number) {
  return path + fmt::format("{}{}", kTemporaryMark, number);
}

bool IsNamed(const Descriptor& file, const Path& path) {
  struct stat own {};
  const std::optional<struct stat> named = Status(path);
  return named && fstat(file.get(), &own) == 0 && own.st_dev == named->st_dev &&
         own.st_ino == named->st_ino;
}

bool RemoveIfAbandoned(const Path& temporary) {
  const Descriptor file = TryOpen(temporary, O_RDWR | O_NONBLOCK | O_NOFOLLOW);
  return file.get() >= 0 && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && IsNamed(file, temporary) &&
         unlink(temporary.ForWriting()) == 0;
}

// Gives `create` the first name beside `path` that no living writer has, so that killed ones cannot
// pile up. Nothing if it fails, with errno set, for another reason than EEXIST.
template <class F>
std::optional<Path> CreateTemporary(const Path& path, F create) {
  for (int number = 0;;) {
    Path temporary = TemporaryName(path, number);
    if (create(temporary)) return temporary;
    if (errno != EEXIST) return std::nullopt;
    if (!RemoveIfAbandoned(temporary)) ++number;
  }
}

// Where an existing path leads, so that a symbolic link is written through and not replaced.
Path Resolved(const Path& path) {
  const std::unique_ptr<char, decltype(&std::free)> resolved(realpath(path.ForReading(), nullptr),
                                                             &std::free);
  return resolved ? path.Other(resolved.get()) : path;
}

void CopyFile(const Path& from, const Path& to) {
  const InputFile source(from);
  AtomicFile copy(to);
  for (int64_t at = 0; at < source.size(); at += kBufferBytes) {
    copy.Append(source.ReadAt(at, std::min<int64_t>(kBufferBytes, source.size() - at)));
  }
  copy.Commit();
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer before we could refuse it.
InputFile::InputFile(const Path& path)
    : path_(path.text()),
      descriptor_(Open(path, O_RDONLY | O_NONBLOCK)),
      size_(StatusForReading(descriptor_, path, false).st_size) {}

std::string InputFile::Identity() const {
  const Path path = Path::OfHost(path_);
  const timespec time = StatusForReading(descriptor_, path, false).st_mtim;
  return fmt::format("{}, {} bytes, of {}.{}", Resolved(path), size_, time.tv_sec, time.tv_nsec);
}

void InputFile::RequireRange(int64_t offset, int64_t count) const {
  if (offset < 0 || count < 0 || offset > size_ || count > size_ - offset) {
    throw DataLoss(
        "'{}' is cut short: it has {} bytes, but should have {} at offset {}. Copy it again.",
        path_, size_, count, offset);
  }
}

void InputFile::ReadAt(int64_t offset, std::span<std::byte> out) const {
  RequireRange(offset, std::ssize(out));
  while (!out.empty()) {
    const ssize_t count =
        Uninterrupted([&] { return pread(descriptor_.get(), out.data(), out.size(), offset); });
    if (count < 0) ThrowErrno("read", path_);
    if (count == 0) throw DataLoss("'{}' was cut short while it was being read", path_);
    offset += count;
    out = out.subspan(count);
  }
}

std::string InputFile::ReadAt(int64_t offset, int64_t count) const {
  RequireRange(offset, count);
  std::string bytes(count, '\0');
  ReadAt(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

AtomicFile::AtomicFile(Path path) : path_(std::move(path)) {
  path_.ForWriting();
  const std::optional<struct stat> old = Status(path_);
  if (old && !S_ISREG(old->st_mode)) {
    descriptor_ = Open(path_, O_WRONLY);
    return;
  }
  if (old) path_ = Resolved(path_);
  temporary_ = CreateTemporary(path_, [&](const Path& name) {
    descriptor_ = TryOpen(name, O_WRONLY | O_CREAT | O_EXCL);
    if (descriptor_.get() < 0) return false;
    Uninterrupted([&] { return flock(descriptor_.get(), LOCK_EX); });
    if (IsNamed(descriptor_, name)) return true;
    errno = EEXIST;  // Another writer took it for abandoned before it was locked.
    return false;
  });
  if (!temporary_) ThrowErrno("write", path_.text());
  if (old) fchmod(descriptor_.get(), old->st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  try {
    if (temporary_ && IsNamed(descriptor_, *temporary_)) TryRemove(*temporary_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the folder has moved out of reach.
  }
}

void AtomicFile::Append(std::string_view bytes) {
  size_ += std::ssize(bytes);
  if (pending_.size() + bytes.size() <= kBufferBytes) {
    pending_ += bytes;
    return;
  }
  Write(std::exchange(pending_, {}));
  Write(bytes);
}

void AtomicFile::Write(std::string_view bytes) { WriteAll(descriptor_, path_.text(), bytes); }

const Path& AtomicFile::Stage() {
  Write(std::exchange(pending_, {}));
  // EINVAL: this kind of file has nothing to sync.
  if (Uninterrupted([&] { return fsync(descriptor_.get()); }) != 0 && errno != EINVAL) {
    ThrowErrno("write", path_.text());
  }
  if (!temporary_) return path_;
  // Where machines do not see each other's locks, the name may have been taken over.
  if (!IsNamed(descriptor_, *temporary_))
    throw Aborted("cannot write '{}': another process is writing it too", path_);
  return *temporary_;
}

void AtomicFile::KeepPrivate() {
  if (fchmod(descriptor_.get(), 0600) != 0) ThrowErrno("write", path_.text());
}

void AtomicFile::CommitUnsynced() {
  Write(std::exchange(pending_, {}));
  if (temporary_) RenameFile(*temporary_, path_);
  temporary_.reset();
}

void AtomicFile::Commit() {
  const Path& staged = Stage();
  if (!temporary_) return;
  RenameFile(staged, path_);
  temporary_.reset();
  SyncFolder(path_.Parent());
}

GrowingFile::GrowingFile(const Path& path)
    : path_(path.text()), descriptor_(Open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK)) {}

void GrowingFile::Append(std::string_view bytes) { WriteAll(descriptor_, path_, bytes); }

std::string HostAndProcess() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}.{}", host.data(), getpid());
}

std::string ReadFile(const Path& path) {
  const Descriptor file = Open(path, O_RDONLY);
  // The size is a hint: pipes and /proc have none. The spare byte lets a read find the end.
  std::string bytes(StatusForReading(file, path, true).st_size + 1, '\0');
  size_t size = 0;
  while (true) {
    if (size == bytes.size()) bytes.resize(std::max(2 * size, kBufferBytes));
    const ssize_t count =
        Uninterrupted([&] { return read(file.get(), &bytes[size], bytes.size() - size); });
    if (count < 0) ThrowErrno("read", path.text());
    if (count == 0) break;
    size += count;
  }
  bytes.resize(size);
  return bytes;
}

void WriteFileAtomically(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.Append(bytes);
  file.Commit();
}

void RefuseGitLfsPointer(const std::string& path, std::string_view start) {
  if (start.starts_with("version https://git-lfs")) {
    throw DataLoss("'{}' is a Git LFS pointer, not the file itself. Run `git lfs pull`.", path);
  }
}

bool PathExists(const Path& path) {
  if (Status(path)) return true;
  if (errno == EACCES) ThrowErrno("look for", path.text());
  return false;
}

bool IsFolder(const Path& path) {
  const std::optional<struct stat> status = Status(path);
  return status && S_ISDIR(status->st_mode);
}

bool IsSameFile(const Path& a, const Path& b) { return Resolved(a).text() == Resolved(b).text(); }

std::vector<Path> MatchingPaths(const Path& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, &globfree);
  std::vector<Path> paths;
  if (glob(pattern.ForReading(), GLOB_NOSORT, nullptr, &found) != 0) return paths;
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc))
    paths.push_back(pattern.Other(path));
  std::ranges::sort(paths, {}, &Path::text);
  return paths;
}

void CreateFolders(const Path& path) {
  if (IsFolder(path)) return;
  const char* local = path.ForWriting();
  if (const Path parent = path.Parent(); parent.text() != path.text()) CreateFolders(parent);
  if (mkdir(local, 0777) == 0) return;
  const int number = errno;
  if (!IsFolder(path))
    ThrowErrno("make the folder", path.text(), number == EEXIST ? ENOTDIR : number);
}

void RenameFile(const Path& from, const Path& to) {
  if (std::rename(from.ForWriting(), to.ForWriting()) == 0) return;
  const int number = errno;
  if (number != EXDEV) ThrowErrno(fmt::format("move '{}' to", from), to.text(), number);
  CopyFile(from, to);
  TryRemove(from);
}

void LinkFile(const Path& from, const Path& to) {
  const std::optional<Path> temporary = CreateTemporary(to, [&](const Path& name) {
    return linkat(AT_FDCWD, from.ForReading(), AT_FDCWD, name.ForWriting(), AT_SYMLINK_FOLLOW) == 0;
  });
  if (!temporary) return CopyFile(from, to);
  const int number = std::rename(temporary->ForWriting(), to.ForWriting()) == 0 ? 0 : errno;
  TryRemove(*temporary);  // A rename between two links to one file leaves both.
  if (number != 0) ThrowErrno("write", to.text(), number);
}

void TryRemove(const Path& path) noexcept {
  try {
    std::remove(path.ForWriting());
  } catch (const Error&) {
    return;  // No file that may be removed has such a path.
  }
}

// libstdc++'s directory_iterator ends the process if an allocation fails.
void RemoveAbandonedFiles(const Path& prefix) {
  const Path folder = prefix.Parent();
  const std::string start = prefix.text().substr(prefix.text().rfind('/') + 1);
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.ForWriting()), closedir);
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    const size_t mark = name.rfind(kTemporaryMark);
    if (name.starts_with(start) && mark != std::string::npos && entry->d_type != DT_LNK &&
        name.find_first_not_of("0123456789abcdef-", mark + kTemporaryMark.size()) ==
            std::string::npos)
      RemoveIfAbandoned(folder + "/" + name);
  }
}

void SyncFolder(const Path& path) {
  const Descriptor folder = TryOpen(path, O_RDONLY | O_DIRECTORY);
  if (folder.get() >= 0) Uninterrupted([&] { return fsync(folder.get()); });
}

Descriptor LockFolder(const Path& path) {
  Descriptor folder = TryOpen(path, O_RDONLY | O_DIRECTORY);
  if (folder.get() >= 0) Uninterrupted([&] { return flock(folder.get(), LOCK_EX); });
  return folder;
}

}  // namespace ab
