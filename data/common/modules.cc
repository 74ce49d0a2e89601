

#include "base/os/libraries.h"
#include "data/common/media_module.h"
#include "data/common/parquet_module.h"
#include "data/common/server_module.h"
#include "data/common/text.h"

namespace anabranch::data {
namespace {

const std::string& kLibraryPath = *new std::string(os::LibraryHolding(AB_Version()));

const void* LoadEntry(std::string_view name, std::string_view remedy) {
  if (const std::string_view why = os::WhyNotHere(name); !why.empty())
    throw Error(TF_UNIMPLEMENTED, fmt::format("this needs the module '{}', which {}.", name, why));
  void* module = os::OpenLibrary(os::PathOfModule(kLibraryPath, name).c_str());
  const void* entry = module == nullptr
                          ? nullptr
                          : os::FindSymbol(module, fmt::format("anabranch_{}_1", name).c_str());
  if (entry != nullptr) return entry;
  throw Error(TF_FAILED_PRECONDITION,
              fmt::format("this needs the module '{}', which cannot be loaded: {}. {}", name,
                          os::LibraryError(), remedy));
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
