#include "base/file.h"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <system_error>

#include "base/error.h"
#include "base/growing_file.h"
#include "base/os/names.h"
#include "base/os/process.h"

namespace ab {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 18;

[[noreturn]] void ThrowErrno(std::string_view action, const std::string& path, int number = errno) {
  throw Error(CodeOfErrno(number), fmt::format("cannot {} '{}': {}", action, path,
                                               std::generic_category().message(number)));
}

os::File TryOpen(const Path& path, os::File::Mode mode) {
  const bool only_reads = mode == os::File::kRead || mode == os::File::kReadAtOnce;
  const char* local = only_reads ? path.ForReading() : path.ForWriting();
  while (true) {
    os::File file(local, mode);
    if (file || errno != EINTR) return file;
  }
}

os::File Open(const Path& path, os::File::Mode mode) {
  os::File file = TryOpen(path, mode);
  if (!file) ThrowErrno("open", path.text());
  return file;
}

void WriteAll(const os::File& file, const std::string& path, std::string_view bytes) {
  if (!file.Write(bytes)) ThrowErrno("write", path);
}

std::optional<os::FileStatus> Status(const Path& path) { return os::StatusOf(path.ForReading()); }

os::FileStatus StatusForReading(const os::File& file, const Path& path, bool allow_pipe) {
  using enum os::FileStatus::Kind;
  const std::optional<os::FileStatus> status = file.Status();
  if (!status) ThrowErrno("read", path.text());
  if (status->kind != kRegular && !(allow_pipe && status->kind == kPipe)) {
    throw FailedPrecondition("cannot read '{}': it is {}", path,
                             status->kind == kFolder ? "a folder" : "not a regular file");
  }
  return *status;
}

// A writer holds a lock on its temporary file, so one that can be locked has lost its writer. Only
// the holder of the lock removes or renames one.
constexpr std::string_view kTemporaryMark = ".tmp-";

Path TemporaryName(const Path& path, int number) {
  return path + fmt::format("{}{}", kTemporaryMark, number);
}

bool IsNamed(const os::File& file, const Path& path) { return file.IsAt(path.ForReading()); }

bool RemoveIfAbandoned(const Path& temporary) {
  const os::File file = TryOpen(temporary, os::File::kInspect);
  return file && file.Lock(false) && IsNamed(file, temporary) && os::Unlink(temporary.ForWriting());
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
  const std::optional<std::string> real = os::RealPath(path.ForReading());
  return real ? path.Other(*real) : path;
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

InputFile::InputFile(const Path& path)
    : path_(path.text()),
      file_(Open(path, os::File::kReadAtOnce)),
      size_(StatusForReading(file_, path, false).size) {}

std::string InputFile::Identity() const {
  const Path path = Path::OfHost(path_);
  return fmt::format("{}, {} bytes, of {}", Resolved(path), size_,
                     StatusForReading(file_, path, false).changed);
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
    const int64_t count = file_.ReadAt(offset, {reinterpret_cast<char*>(out.data()), out.size()});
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
  const std::optional<os::FileStatus> old = Status(path_);
  if (old && old->kind != os::FileStatus::kRegular) {
    file_ = Open(path_, os::File::kWrite);
    return;
  }
  if (old) path_ = Resolved(path_);
  temporary_ = CreateTemporary(path_, [&](const Path& name) {
    file_ = TryOpen(name, os::File::kCreate);
    if (!file_) return false;
    file_.Lock(true);
    if (IsNamed(file_, name)) return true;
    errno = EEXIST;  // Another writer took it for abandoned before it was locked.
    return false;
  });
  if (!temporary_) ThrowErrno("write", path_.text());
  if (old) file_.SetPermissions(old->permissions);
}

AtomicFile::~AtomicFile() {
  try {
    if (temporary_ && IsNamed(file_, *temporary_)) TryRemove(*temporary_);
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

void AtomicFile::Write(std::string_view bytes) { WriteAll(file_, path_.text(), bytes); }

const Path& AtomicFile::Stage() {
  Write(std::exchange(pending_, {}));
  if (!file_.Sync()) ThrowErrno("write", path_.text());
  if (!temporary_) return path_;
  // Where machines do not see each other's locks, the name may have been taken over.
  if (!IsNamed(file_, *temporary_))
    throw Aborted("cannot write '{}': another process is writing it too", path_);
  return *temporary_;
}

void AtomicFile::KeepPrivate() {
  if (!file_.SetPermissions(0600)) ThrowErrno("write", path_.text());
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
    : path_(path.text()), file_(Open(path, os::File::kAppend)) {}

void GrowingFile::Append(std::string_view bytes) { WriteAll(file_, path_, bytes); }

std::string HostAndProcess() { return fmt::format("{}.{}", os::HostName(), os::ProcessId()); }

std::string ReadFile(const Path& path) {
  const os::File file = Open(path, os::File::kRead);
  // The size is a hint: pipes and /proc have none. The spare byte lets a read find the end.
  std::string bytes(StatusForReading(file, path, true).size + 1, '\0');
  size_t size = 0;
  while (true) {
    if (size == bytes.size()) bytes.resize(std::max(2 * size, kBufferBytes));
    const int64_t count = file.Read(std::span(bytes).subspan(size));
    if (count < 0 && errno == EINTR) continue;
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
  const std::optional<os::FileStatus> status = Status(path);
  return status && status->kind == os::FileStatus::kFolder;
}

bool IsSameFile(const Path& a, const Path& b) { return Resolved(a).text() == Resolved(b).text(); }

std::vector<Path> MatchingPaths(const Path& pattern) {
  std::vector<Path> paths;
  for (std::string& path : os::PathsMatching(pattern.ForReading()))
    paths.push_back(pattern.Other(std::move(path)));
  return paths;
}

void CreateFolders(const Path& path) {
  if (IsFolder(path)) return;
  const char* local = path.ForWriting();
  if (const Path parent = path.Parent(); parent.text() != path.text()) CreateFolders(parent);
  if (os::MakeFolder(local)) return;
  const int number = errno;
  if (!IsFolder(path))
    ThrowErrno("make the folder", path.text(), number == EEXIST ? ENOTDIR : number);
}

void RenameFile(const Path& from, const Path& to) {
  if (os::Rename(from.ForWriting(), to.ForWriting())) return;
  const int number = errno;
  if (number != EXDEV) ThrowErrno(fmt::format("move '{}' to", from), to.text(), number);
  CopyFile(from, to);
  TryRemove(from);
}

void LinkFile(const Path& from, const Path& to) {
  const std::optional<Path> temporary = CreateTemporary(
      to, [&](const Path& name) { return os::Link(from.ForReading(), name.ForWriting()); });
  if (!temporary) return CopyFile(from, to);
  const int number = os::Rename(temporary->ForWriting(), to.ForWriting()) ? 0 : errno;
  TryRemove(*temporary);  // A rename between two links to one file leaves both.
  if (number != 0) ThrowErrno("write", to.text(), number);
}

void TryRemove(const Path& path) noexcept {
  try {
    if (const char* local = path.ForWriting(); !os::Unlink(local)) os::RemoveFolder(local);
  } catch (const std::exception&) {
    return;  // No file that may be removed has such a path.
  }
}

std::vector<std::string> NamesIn(const Path& folder) {
  std::optional<std::vector<std::string>> names = os::NamesIn(folder.ForReading());
  if (!names) ThrowErrno("list", folder.text());
  return std::move(*names);
}

void RemoveAbandonedFiles(const Path& prefix) {
  const Path folder = prefix.Parent();
  const std::string local = folder.ForWriting();
  for (const std::string& name : os::NamesIn(local.c_str()).value_or(std::vector<std::string>())) {
    const size_t mark = name.rfind(kTemporaryMark);
    if (!name.starts_with(os::NameOf(prefix.text())) || mark == std::string::npos ||
        name.find_first_not_of("0123456789abcdef-", mark + kTemporaryMark.size()) !=
            std::string::npos)
      continue;
    const auto status = os::StatusOf((local + "/" + name).c_str(), false);
    if (status && status->kind != os::FileStatus::kLink) RemoveIfAbandoned(folder + "/" + name);
  }
}

void SyncFolder(const Path& path) { os::SyncFolder(path.ForReading()); }

os::File LockFolder(const Path& path) { return os::File::FolderLock(path.ForReading(), true); }

std::string AbsolutePath(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(os::ToPath(path), failure);
  return failure ? path : os::ToText(absolute);
}

}  // namespace ab
