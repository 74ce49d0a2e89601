#include "base/module.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/file.h"

namespace ab {
namespace {

Path PathOfModule(std::string_view name) {
  return Path::OfHost(OwnLibraryPath()).Parent() + fmt::format("/libanabranch_{}.so", name);
}

}  // namespace

std::string OwnLibraryPath() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&OwnLibraryPath), &self);
  return self.dli_fname;
}

bool HasModule(std::string_view name) { return PathExists(PathOfModule(name)); }

void* LoadModule(std::string_view name, std::string_view for_what, const char* entry) {
  void* module = dlopen(PathOfModule(name).ForReading(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = module == nullptr ? nullptr : dlsym(module, entry);
  if (symbol == nullptr) {
    throw FailedPrecondition(
        "{} needs the module '{}', which cannot be loaded: {}. docs/cluster.md says how to get it.",
        for_what, name, dlerror());
  }
  return symbol;
}

}  // namespace ab
