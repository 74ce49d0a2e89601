// Loading plugins. They are never unloaded, as their ops stay registered.
#include "base/file.h"
#include "base/module.h"
#include "base/os/libraries.h"
#include "capi/plugin/plugin.h"
#include "format/proto/graph_def.h"
#include "ops/text/libraries.h"
#include "pjrt/device/plugins.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

struct TF_Library {
  std::string op_list;
};

namespace {

struct LoadedLibrary {
  Loading registered;
  bool has_kernels = false;
  bool has_optimizer = false;
};

void* OpenLibrary(const std::string& path) {
  Require(!path.empty(), "the plugin's path is empty");
  if (void* handle = os::OpenPlugin(path.c_str(), OwnLibraryPath())) return handle;
  const std::string problem = os::LibraryError();
  for (const std::string_view mark :
       {"10tensorflow", "N3tsl", "NK3tsl", "4absl", "libtensorflow_cc", "_pywrap_tensorflow"}) {
    if (problem.find(mark) == std::string::npos) continue;
    throw Unimplemented(
        "it is built on TensorFlow's C++ classes, which only TensorFlow has ({}). Port it to the C "
        "interface of tensorflow/c/kernels.h.",
        problem);
  }
  throw NotFound("{}", problem);
}

// Whether the file that failed to load exists, if only on the loader's own path.
bool IsThere(const std::string& path, const Error& failure) {
  return failure.code() == Code::kUnimplemented ||
         (failure.code() == Code::kNotFound && PathExists(Path::OfHost(path)));
}

TF_Library* LoadPlugin(const std::string& path, bool is_pluggable) try {
  static std::recursive_mutex mutex;
  static auto& libraries = *new std::map<void*, LoadedLibrary>;
  const std::lock_guard lock(mutex);
  Loading loading;
  const std::unique_ptr<Loading, std::function<void(Loading*)>> scope(
      &loading, [outer = std::exchange(Loading::Current(), &loading)](Loading*) {
        Loading::Current() = outer;
      });

  void* handle = OpenLibrary(path);
  if (is_pluggable && os::FindSymbol(handle, "GetPjrtApi") != nullptr) {
    pjrt::LoadPlugin(path);
    return new TF_Library;
  }
  LoadedLibrary& library = libraries[handle];
  if (is_pluggable && (os::FindSymbol(handle, "SE_InitPlugin") != nullptr ||
                       os::FindSymbol(handle, "TFNPD_InitPlugin") != nullptr))
    throw Unimplemented(
        "it adds a kind of device through StreamExecutor. Take the device's PJRT plugin.");
  // A library that registers kernels as it loads may well do so by calling this function itself.
  void* init_kernel = os::FindSymbol(handle, "TF_InitKernel");
  if (!std::exchange(library.has_kernels, true) && init_kernel != nullptr &&
      (is_pluggable || loading.kernels == 0))
    reinterpret_cast<void (*)()>(init_kernel)();
  Loading& all = library.registered;
  all.ops.insert(all.ops.end(), loading.ops.begin(), loading.ops.end());
  if (loading.error) all.error = loading.error;
  if (all.error) throw Error(*all.error);

  if (void* init_graph = os::FindSymbol(handle, "TF_InitGraph");
      is_pluggable && init_graph != nullptr && !library.has_optimizer) {
    RegisterOptimizerOf(path, init_graph);
    library.has_optimizer = true;
  }
  return new TF_Library{SerializeOpList(all.ops)};
} catch (const Error& error) {
  // TensorFlow Text's libraries need TensorFlow's C++ classes, and their ops are built in here.
  if (const auto ops = OpsOfTextLibrary(path); ops && IsThere(path, error))
    return new TF_Library{SerializeOpList(*ops)};
  throw error.Within(fmt::format("cannot load the plugin '{}'", path));
}

}  // namespace

Loading*& Loading::Current() {
  thread_local Loading* current = nullptr;
  return current;
}

void ab::capi::GuardRegistration(TF_Status* status, FunctionRef<void()> body) noexcept {
  Guard(status, [&] {
    try {
      body();
    } catch (const Error& error) {
      if (Loading* loading = Loading::Current(); loading != nullptr && !loading->error)
        loading->error = error;
      throw;
    }
  });
}

TF_Library* TF_LoadLibrary(const char* path, TF_Status* status) {
  return Guard(status, [&] { return LoadPlugin(std::string(Text(path)), false); });
}

TF_Library* TF_LoadPluggableDeviceLibrary(const char* path, TF_Status* status) {
  return Guard(status, [&] { return LoadPlugin(std::string(Text(path)), true); });
}

TF_Buffer TF_GetOpList(TF_Library* library) {
  return library == nullptr ? TF_Buffer{}
                            : TF_Buffer{library->op_list.data(), library->op_list.size(), nullptr};
}

void TF_DeleteLibraryHandle(TF_Library* library) { delete library; }

void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library) { delete library; }
