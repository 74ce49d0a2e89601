// tensorflow/c/env.h
#include "tensorflow/c/env.h"

#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <vector>

#include "base/os/files.h"
#include "base/os/libraries.h"
#include "base/os/names.h"
#include "base/os/threading.h"
#include "capi/common/values.h"

using namespace ab;
using namespace ab::capi;
namespace fs = std::filesystem;

struct TF_WritableFileHandle {
  std::string path;
  os::File file;
  FILE* stream = nullptr;
};

struct TF_StringStream {
  std::vector<std::string> items;
  size_t next = 0;
};

struct TF_Thread : os::SizedThread {};

namespace {

void CheckErrno(bool succeeded, std::string_view action, std::string_view path,
                int number = errno) {
  if (!succeeded)
    throw Error(CodeOfErrno(number), fmt::format("cannot {} '{}': {}", action, path,
                                                 std::generic_category().message(number)));
}

// Calls a function of the system that takes a path and returns whether it has succeeded.
template <class F>
void OnPath(const char* path, std::string_view action, TF_Status* status, F call) {
  Guard(status, [&] {
    const bool succeeded = call(&NotNull(path, "the path"));
    CheckErrno(succeeded, action, path);
  });
}

template <class Unit>
uint64_t Now() {
  return std::chrono::duration_cast<Unit>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace

void TF_CreateDir(const char* path, TF_Status* status) {
  OnPath(path, "create", status, os::MakeFolder);
}

void TF_DeleteDir(const char* path, TF_Status* status) {
  OnPath(path, "delete", status, os::RemoveFolder);
}

void TF_DeleteFile(const char* path, TF_Status* status) {
  OnPath(path, "delete", status, os::Unlink);
}

void TF_DeleteRecursively(const char* path, int64_t* files_left, int64_t* folders_left,
                          TF_Status* status) {
  Guard(status, [&] {
    std::error_code error;
    std::error_code ignored;
    const bool was_absent = fs::remove_all(os::ToPath(Text(path)), error) == 0;
    *files_left = 0;
    *folders_left = was_absent || error ? 1 : 0;
    for (fs::recursive_directory_iterator at(os::ToPath(Text(path)), ignored), end; at != end;
         at.increment(ignored))
      ++*(at->is_directory(ignored) ? folders_left : files_left);
    CheckErrno(!was_absent && !error, "delete", Text(path),
               error ? error.default_error_condition().value() : ENOENT);
  });
}

void TF_FileStat(const char* path, TF_FileStatistics* statistics, TF_Status* status) {
  OnPath(path, "find", status, [&](const char* name) {
    const std::optional<os::FileStatus> found = os::StatusOf(name);
    *statistics = {};
    if (found) *statistics = {found->size, found->changed, found->kind == os::FileStatus::kFolder};
    return found.has_value();
  });
}

void TF_NewWritableFile(const char* path, TF_WritableFileHandle** handle, TF_Status* status) {
  OnPath(path, "create", status, [&](const char* name) {
    auto made = std::make_unique<TF_WritableFileHandle>(
        TF_WritableFileHandle{name, os::File(name, os::File::kReplace)});
    if (made->file) made->stream = made->file.NewStream();
    *handle = made->stream == nullptr ? nullptr : made.release();
    return *handle != nullptr;
  });
}

void TF_AppendWritableFile(TF_WritableFileHandle* handle, const char* data, size_t length,
                           TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status,
         [&](const char*) { return std::fwrite(data, 1, length, handle->stream) == length; });
}

void TF_FlushWritableFile(TF_WritableFileHandle* handle, TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status,
         [&](const char*) { return std::fflush(handle->stream) == 0; });
}

void TF_SyncWritableFile(TF_WritableFileHandle* handle, TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status,
         [&](const char*) { return std::fflush(handle->stream) == 0 && handle->file.Sync(); });
}

void TF_CloseWritableFile(TF_WritableFileHandle* handle, TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status,
         [&](const char*) { return std::fclose(handle->stream) == 0; });
  delete handle;
}

TF_StringStream* TF_GetChildren(const char* path, TF_Status* status) {
  return Guard(status, [&] {
    const std::string folder(Text(path));
    std::optional<std::vector<std::string>> names = os::NamesIn(folder.c_str());
    CheckErrno(names.has_value(), "list", folder);
    return new TF_StringStream{std::move(*names)};
  });
}

TF_StringStream* TF_GetLocalTempDirectories() {
  return Guard(nullptr,
               [] { return new TF_StringStream{{os::ToText(fs::temp_directory_path() / "")}}; });
}

bool TF_StringStreamNext(TF_StringStream* stream, const char** result) {
  *result = stream->next < stream->items.size() ? stream->items[stream->next++].c_str() : nullptr;
  return *result != nullptr;
}

void TF_StringStreamDone(TF_StringStream* stream) { delete stream; }

char* TF_GetTempFileName(const char* extension) {
  return Guard(nullptr, [&] {
    std::random_device random;
    const std::string name = fmt::format("tmp_{:08x}{:08x}{}{}", random(), random(),
                                         Text(extension).empty() ? "" : ".", Text(extension));
    return strdup(os::ToText(fs::temp_directory_path() / name).c_str());
  });
}

uint64_t TF_NowNanos() { return Now<std::chrono::nanoseconds>(); }

uint64_t TF_NowMicros() { return Now<std::chrono::microseconds>(); }

uint64_t TF_NowSeconds() { return Now<std::chrono::seconds>(); }

void TF_DefaultThreadOptions(TF_ThreadOptions* options) { *options = {0, 0, -1}; }

TF_Thread* TF_StartThread(const TF_ThreadOptions* options, const char* /*name*/,
                          void (*work)(void*), void* argument) {
  std::unique_ptr<TF_Thread> made(new (std::nothrow) TF_Thread{{work, argument}});
  const TF_ThreadOptions sizes = options == nullptr ? TF_ThreadOptions{} : *options;
  return made && made->Start(sizes.stack_size, sizes.guard_size) ? made.release() : nullptr;
}

void TF_JoinThread(TF_Thread* thread) {
  if (thread != nullptr) thread->Join();
  delete thread;
}

void* TF_LoadSharedLibrary(const char* path, TF_Status* status) {
  return Guard(status, [&] {
    void* handle = os::OpenLibrary(&NotNull(path, "the path"));
    if (handle == nullptr) throw NotFound("{}", os::LibraryError());
    return handle;
  });
}

void* TF_GetSymbolFromLibrary(void* handle, const char* name, TF_Status* status) {
  return Guard(status, [&] {
    void* symbol = os::FindSymbol(handle, &NotNull(name, "the name"));
    if (symbol == nullptr) throw NotFound("the library has no symbol '{}'", name);
    return symbol;
  });
}
