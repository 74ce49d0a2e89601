#include "base/os/files.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <random>

#include "base/os/names.h"
#include "base/os/windows/win32.h"

namespace os {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr DWORD kFoldersToo = FILE_FLAG_BACKUP_SEMANTICS;
constexpr size_t kLargestTransfer = 1 << 30;

intptr_t Open(std::string_view path, DWORD access, DWORD creation, DWORD flags,
              DWORD sharing = kShareAll) {
  HANDLE handle =
      CreateFileW(FullPath(path).c_str(), access, sharing, nullptr, creation, flags, nullptr);
  Succeeded(handle != INVALID_HANDLE_VALUE);
  return reinterpret_cast<intptr_t>(handle);
}

// Enough to ask about what is there, or to rename it.
auto Borrow(const char* path, DWORD access, bool follows_link) {
  const DWORD flags = kFoldersToo | (follows_link ? 0 : FILE_FLAG_OPEN_REPARSE_POINT);
  HANDLE handle = AsHandle(Open(path, access, OPEN_EXISTING, flags));
  return std::unique_ptr<void, decltype(&CloseHandle)>(
      handle == INVALID_HANDLE_VALUE ? nullptr : handle, CloseHandle);
}

intptr_t Duplicate(HANDLE handle) {
  HANDLE copy = INVALID_HANDLE_VALUE;
  HANDLE self = GetCurrentProcess();
  const bool is_made =
      Succeeded(DuplicateHandle(self, handle, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS));
  return is_made ? reinterpret_cast<intptr_t>(copy) : -1;
}

uint64_t Joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

OVERLAPPED At(uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

std::optional<FileStatus> StatusOfHandle(HANDLE handle, bool may_be_link) {
  if (const DWORD type = GetFileType(handle); type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR)
    return FileStatus{type == FILE_TYPE_PIPE ? FileStatus::kPipe : FileStatus::kOther, 0, 0, 0, {}};
  BY_HANDLE_FILE_INFORMATION about;
  if (!Succeeded(GetFileInformationByHandle(handle, &about))) return std::nullopt;
  constexpr uint64_t kTicksUntil1970 = 116'444'736'000'000'000;
  const FILETIME time = about.ftLastWriteTime;
  const DWORD attributes = about.dwFileAttributes;
  return FileStatus{
      may_be_link && (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 ? FileStatus::kLink
      : (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0                  ? FileStatus::kFolder
                                                                      : FileStatus::kRegular,
      static_cast<int64_t>(Joined(about.nFileSizeHigh, about.nFileSizeLow)),
      static_cast<int64_t>(100 *
                           (Joined(time.dwHighDateTime, time.dwLowDateTime) - kTicksUntil1970)),
      0,
      {about.dwVolumeSerialNumber, Joined(about.nFileIndexHigh, about.nFileIndexLow)}};
}

int64_t ReadFrom(HANDLE handle, std::span<char> out, OVERLAPPED* place) {
  DWORD count = 0;
  const auto most = static_cast<DWORD>(std::min(out.size(), kLargestTransfer));
  if (ReadFile(handle, out.data(), most, &count, place)) return count;
  const DWORD cause = GetLastError();
  if (cause == ERROR_HANDLE_EOF || cause == ERROR_BROKEN_PIPE) return 0;
  Succeeded(false);
  if (cause == ERROR_OPERATION_ABORTED) errno = EINTR;
  return -1;
}

std::string RandomSuffix() {
  std::random_device random;
  return std::to_string(Joined(random(), random()));
}

// Only this kind of rename replaces a file that is open. Not every file system has it.
bool RenameAsPosix(const char* from, const std::wstring& to) {
  constexpr auto kRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceWithPosixSemantics = 3;
  const auto file = Borrow(from, DELETE, false);
  std::vector<std::byte> bytes(sizeof(FILE_RENAME_INFO) + sizeof(wchar_t) * to.size());
  auto* request = reinterpret_cast<FILE_RENAME_INFO*>(bytes.data());
  std::memcpy(request, &kReplaceWithPosixSemantics, sizeof(DWORD));
  request->FileNameLength = static_cast<DWORD>(sizeof(wchar_t) * to.size());
  std::memcpy(request->FileName, to.data(), request->FileNameLength);
  return file && SetFileInformationByHandle(file.get(), kRenameInfoEx, request,
                                            static_cast<DWORD>(bytes.size()));
}

bool Move(const std::wstring& from, const std::wstring& to) {
  return Succeeded(
      MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

}  // namespace

File::File(const char* path, Mode mode) {
  struct Way {
    DWORD access, creation, flags;
  };
  constexpr DWORD kWriting = GENERIC_WRITE | FILE_READ_ATTRIBUTES;
  constexpr std::array<Way, 7> kWays = {
      {{GENERIC_READ, OPEN_EXISTING, kFoldersToo},
       {GENERIC_READ, OPEN_EXISTING, kFoldersToo},
       {kWriting, OPEN_EXISTING, 0},
       {kWriting, CREATE_ALWAYS, 0},
       {kWriting, CREATE_NEW, 0},
       {FILE_APPEND_DATA | SYNCHRONIZE, OPEN_ALWAYS, 0},
       {GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT}}};
  handle_ = Open(path, kWays[mode].access, kWays[mode].creation, kWays[mode].flags);
}

File File::StandardInput() { return File(Duplicate(GetStdHandle(STD_INPUT_HANDLE))); }

File File::Temporary(const std::string& folder) {
  return File(Open(folder + "/anabranch-" + RandomSuffix(), GENERIC_READ | GENERIC_WRITE,
                   CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE));
}

// A folder cannot be locked, so a file in it is, which goes when it is closed or its process dies.
File File::FolderLock(const char* path, bool waits) {
  const std::string name = std::string(path) + "/.anabranch-lock";
  // Access is denied for a moment too, while the last holder's file goes.
  for (int denials = 0; denials < 20; Sleep(5)) {
    File lock(Open(name, GENERIC_WRITE, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, 0));
    const bool is_held = !lock && GetLastError() == ERROR_SHARING_VIOLATION;
    if (is_held) errno = EWOULDBLOCK;
    if (lock || (is_held ? !waits : errno != EACCES)) return lock;
    denials = is_held ? 0 : denials + 1;
  }
  return {};
}

File::~File() {
  if (*this) CloseHandle(HandleOf(*this));
}

std::optional<FileStatus> File::Status() const { return StatusOfHandle(HandleOf(*this), false); }

int64_t File::Read(std::span<char> out) const { return ReadFrom(HandleOf(*this), out, nullptr); }

int64_t File::ReadAt(int64_t offset, std::span<char> out) const {
  OVERLAPPED place = At(offset);
  return ReadFrom(HandleOf(*this), out, &place);
}

bool File::IsReady() const {
  HANDLE handle = HandleOf(*this);
  const DWORD type = GetFileType(handle);
  DWORD count = 0;
  if (type == FILE_TYPE_PIPE)
    return !PeekNamedPipe(handle, nullptr, 0, nullptr, &count, nullptr) || count > 0;
  // A console has events that are no line.
  return !GetConsoleMode(handle, &count);
}

bool File::Write(std::string_view bytes) const {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto most = static_cast<DWORD>(std::min(bytes.size(), kLargestTransfer));
    if (!Succeeded(WriteFile(HandleOf(*this), bytes.data(), most, &count, nullptr))) return false;
  }
  return true;
}

bool File::Append(std::string_view bytes) const {
  return Succeeded(SetFilePointerEx(HandleOf(*this), {}, nullptr, FILE_END)) && Write(bytes);
}

int File::NewDescriptor() const {
  const intptr_t copy = Duplicate(HandleOf(*this));
  return copy == kNone ? -1 : _open_osfhandle(copy, _O_BINARY | _O_NOINHERIT);
}

FILE* File::NewStream() const {
  const int number = NewDescriptor();
  return number < 0 ? nullptr : _fdopen(number, "wb");
}

bool File::Sync() const {
  return GetFileType(HandleOf(*this)) != FILE_TYPE_DISK ||
         Succeeded(FlushFileBuffers(HandleOf(*this)));
}

// A file has the access rights of its folder.
bool File::SetPermissions(unsigned /*permissions*/) const { return true; }

// Windows' locks keep out readers too, so this is of a byte that no file has.
bool File::Lock(bool waits) const {
  OVERLAPPED place = At(INT64_MAX - 1);
  const DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | (waits ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
  if (LockFileEx(HandleOf(*this), flags, 0, 1, 0, &place)) return true;
  errno = GetLastError() == ERROR_LOCK_VIOLATION ? EWOULDBLOCK : ENOLCK;
  return false;
}

std::optional<FileStatus> StatusOf(const char* path, bool follows_link) {
  const auto file = Borrow(path, FILE_READ_ATTRIBUTES, follows_link);
  return file ? StatusOfHandle(file.get(), !follows_link) : std::nullopt;
}

std::optional<std::string> RealPath(const char* path) {
  const auto file = Borrow(path, FILE_READ_ATTRIBUTES, true);
  if (!file) return std::nullopt;
  const std::string real = Narrow(Fetched(
      [&](wchar_t* to, DWORD room) { return GetFinalPathNameByHandleW(file.get(), to, room, 0); }));
  if (!Succeeded(!real.empty())) return std::nullopt;
  // Other paths may be put after it with "/", which its own prefix would forbid.
  constexpr std::string_view kOfShare = R"(\\?\UNC)";
  return real.starts_with(kOfShare) ? "\\" + real.substr(kOfShare.size()) : real.substr(4);
}

std::optional<std::vector<std::string>> NamesIn(const char* folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator at(FullPath(folder), failure), end;
       !failure && at != end; at.increment(failure))
    names.push_back(ToText(at->path().filename()));
  if (!failure) return names;
  errno = failure.default_error_condition().value();
  return std::nullopt;
}

bool MayWriteIn(const std::string& folder) { return static_cast<bool>(File::Temporary(folder)); }

bool MakeFolder(const char* path) {
  return Succeeded(CreateDirectoryW(FullPath(path).c_str(), nullptr));
}

// Each user has a temporary folder that only they may enter.
std::optional<std::string> MakeTemporaryFolder(const std::string& start) {
  const std::string path = start + RandomSuffix();
  return MakeFolder(path.c_str()) ? std::optional(path) : std::nullopt;
}

bool Unlink(const char* file) { return Succeeded(DeleteFileW(FullPath(file).c_str())); }

bool RemoveFolder(const char* empty) {
  return Succeeded(RemoveDirectoryW(FullPath(empty).c_str()));
}

bool Rename(const char* from, const char* to) {
  const std::wstring source = FullPath(from);
  const std::wstring target = FullPath(to);
  if (RenameAsPosix(from, target) || Move(source, target)) return true;
  if (errno != EACCES) return false;
  // On the other file systems an open file can only be moved aside, which takes two steps.
  const std::optional<FileStatus> old = StatusOf(to);
  const std::wstring aside = FullPath(to + (".tmp-" + RandomSuffix()));
  errno = EACCES;
  if (!old || old->kind != FileStatus::kRegular || !Move(target, aside)) return false;
  const bool is_moved = Move(source, target);
  is_moved ? DeleteFileW(aside.c_str()) : MoveFileW(aside.c_str(), target.c_str());
  return is_moved;
}

bool Link(const char* from, const char* to) {
  return Succeeded(CreateHardLinkW(FullPath(to).c_str(), FullPath(from).c_str(), nullptr));
}

void SyncFolder(const char* /*path*/) {}

std::string FolderForLargeFiles() { return ToText(std::filesystem::temp_directory_path()); }

}  // namespace os
