#include <dlfcn.h>

#include <filesystem>

#include "data/common/media_module.h"
#include "data/common/parquet_module.h"
#include "data/common/server_module.h"
#include "data/common/text.h"

namespace anabranch::data {
namespace {

// It lies beside the library.
const void* LoadEntry(std::string_view name, std::string_view remedy) {
  Dl_info library{};
  dladdr(AB_Version(), &library);
  const auto path = std::filesystem::path(library.dli_fname)
                        .replace_filename(fmt::format("libanabranch_{}.so", name));
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* entry =
      module == nullptr ? nullptr : dlsym(module, fmt::format("anabranch_{}_1", name).c_str());
  if (entry != nullptr) return entry;
  throw Error(TF_FAILED_PRECONDITION,
              fmt::format("this needs the module '{}', which cannot be loaded: {}. {}", name,
                          dlerror(), remedy));
}

}  // namespace

const MediaModule& LoadMediaModule() {
  static const void* const entry =
      LoadEntry("media", "It comes with the command line, so install that again.");
  return *static_cast<const MediaModule*>(entry);
}

const ParquetModule& LoadParquetModule() {
  static const void* const entry =
      LoadEntry("parquet", "Build it with `make modules`, or use CSV or JSON Lines.");
  return *static_cast<const ParquetModule*>(entry);
}

const serve::ServerModule& LoadServerModule() {
  return *static_cast<const serve::ServerModule*>(LoadEntry(
      "server", "Install the server's archive or the Debian package, or run `make modules`."));
}

}  // namespace anabranch::data
