// tensorflow/c/env.h
#include "tensorflow/c/env.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <vector>

#include "capi/common/values.h"

using namespace ab;
using namespace ab::capi;
namespace fs = std::filesystem;

struct TF_WritableFileHandle {
  std::string path;
  FILE* file = nullptr;
};

struct TF_StringStream {
  std::vector<std::string> items;
  size_t next = 0;
};

struct TF_Thread {
  void (*work)(void*);
  void* argument;
  pthread_t thread{};
};

namespace {

void CheckErrno(bool succeeded, std::string_view action, std::string_view path,
                int number = errno) {
  if (!succeeded)
    throw Error(CodeOfErrno(number), fmt::format("cannot {} '{}': {}", action, path,
                                                 std::generic_category().message(number)));
}

// Calls a function of the system that takes a path and returns zero for success.
template <class F>
void OnPath(const char* path, std::string_view action, TF_Status* status, F call) {
  Guard(status, [&] {
    const bool succeeded = call(&NotNull(path, "the path")) == 0;
    CheckErrno(succeeded, action, path);
  });
}

std::vector<std::string> Children(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error))
    names.push_back(at->path().filename());
  return names;
}

template <class Unit>
uint64_t Now() {
  return std::chrono::duration_cast<Unit>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace

void TF_CreateDir(const char* path, TF_Status* status) {
  OnPath(path, "create", status, [](const char* name) { return mkdir(name, 0777); });
}

void TF_DeleteDir(const char* path, TF_Status* status) { OnPath(path, "delete", status, rmdir); }

void TF_DeleteFile(const char* path, TF_Status* status) { OnPath(path, "delete", status, unlink); }

void TF_DeleteRecursively(const char* path, int64_t* files_left, int64_t* folders_left,
                          TF_Status* status) {
  Guard(status, [&] {
    std::error_code error;
    std::error_code ignored;
    const bool was_absent = fs::remove_all(Text(path), error) == 0;
    *files_left = 0;
    *folders_left = was_absent || error ? 1 : 0;
    for (fs::recursive_directory_iterator at(Text(path), ignored), end; at != end;
         at.increment(ignored))
      ++*(at->is_directory(ignored) ? folders_left : files_left);
    CheckErrno(!was_absent && !error, "delete", Text(path), error ? error.value() : ENOENT);
  });
}

void TF_FileStat(const char* path, TF_FileStatistics* statistics, TF_Status* status) {
  OnPath(path, "find", status, [&](const char* name) {
    struct stat found {};
    const int result = stat(name, &found);
    *statistics = {found.st_size, found.st_mtim.tv_sec * 1'000'000'000 + found.st_mtim.tv_nsec,
                   S_ISDIR(found.st_mode)};
    return result;
  });
}

void TF_NewWritableFile(const char* path, TF_WritableFileHandle** handle, TF_Status* status) {
  OnPath(path, "create", status, [&](const char* name) {
    auto made = std::make_unique<TF_WritableFileHandle>(TF_WritableFileHandle{name});
    made->file = std::fopen(name, "wbe");
    *handle = made->file == nullptr ? nullptr : made.release();
    return *handle == nullptr ? -1 : 0;
  });
}

void TF_AppendWritableFile(TF_WritableFileHandle* handle, const char* data, size_t length,
                           TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status,
         [&](const char*) { return length - std::fwrite(data, 1, length, handle->file); });
}

void TF_FlushWritableFile(TF_WritableFileHandle* handle, TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status,
         [&](const char*) { return std::fflush(handle->file); });
}

void TF_SyncWritableFile(TF_WritableFileHandle* handle, TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status, [&](const char*) {
    return std::fflush(handle->file) != 0 ? -1 : fsync(fileno(handle->file));
  });
}

void TF_CloseWritableFile(TF_WritableFileHandle* handle, TF_Status* status) {
  OnPath(handle->path.c_str(), "write", status,
         [&](const char*) { return std::fclose(handle->file); });
  delete handle;
}

TF_StringStream* TF_GetChildren(const char* path, TF_Status* status) {
  return Guard(status, [&] {
    std::error_code error;
    std::vector<std::string> names = Children(Text(path), error);
    CheckErrno(!error, "list", Text(path), error.value());
    return new TF_StringStream{std::move(names)};
  });
}

TF_StringStream* TF_GetLocalTempDirectories() {
  return Guard(nullptr, [] { return new TF_StringStream{{fs::temp_directory_path() / ""}}; });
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
    return strdup((fs::temp_directory_path() / name).c_str());
  });
}

uint64_t TF_NowNanos() { return Now<std::chrono::nanoseconds>(); }

uint64_t TF_NowMicros() { return Now<std::chrono::microseconds>(); }

uint64_t TF_NowSeconds() { return Now<std::chrono::seconds>(); }

void TF_DefaultThreadOptions(TF_ThreadOptions* options) { *options = {0, 0, -1}; }

TF_Thread* TF_StartThread(const TF_ThreadOptions* options, const char* /*name*/,
                          void (*work)(void*), void* argument) {
  std::unique_ptr<TF_Thread> made(new (std::nothrow) TF_Thread{work, argument});
  pthread_attr_t attributes;
  if (!made || pthread_attr_init(&attributes) != 0) return nullptr;
  if (options != nullptr && options->stack_size != 0)
    pthread_attr_setstacksize(&attributes, options->stack_size);
  if (options != nullptr && options->guard_size != 0)
    pthread_attr_setguardsize(&attributes, options->guard_size);
  const auto body = [](void* self) -> void* {
    static_cast<TF_Thread*>(self)->work(static_cast<TF_Thread*>(self)->argument);
    return nullptr;
  };
  const int result = pthread_create(&made->thread, &attributes, body, made.get());
  pthread_attr_destroy(&attributes);
  return result == 0 ? made.release() : nullptr;
}

void TF_JoinThread(TF_Thread* thread) {
  if (thread != nullptr) pthread_join(thread->thread, nullptr);
  delete thread;
}

void* TF_LoadSharedLibrary(const char* path, TF_Status* status) {
  return Guard(status, [&] {
    void* handle = dlopen(&NotNull(path, "the path"), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) throw NotFound("{}", dlerror());
    return handle;
  });
}

void* TF_GetSymbolFromLibrary(void* handle, const char* name, TF_Status* status) {
  return Guard(status, [&] {
    void* symbol = dlsym(handle, &NotNull(name, "the name"));
    if (symbol == nullptr) throw NotFound("the library has no symbol '{}'", name);
    return symbol;
  });
}
