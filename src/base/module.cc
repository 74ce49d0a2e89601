#include "base/module.h"

#include "base/error.h"
#include "base/file.h"
#include "base/os/libraries.h"

namespace ab {
namespace {

const std::string& kOwnPath =
    *new std::string(os::LibraryHolding(reinterpret_cast<void*>(&OwnLibraryPath)));

Path PathOfModule(std::string_view name) { return Path::OfHost(os::PathOfModule(kOwnPath, name)); }

}  // namespace

std::string OwnLibraryPath() { return kOwnPath; }

bool HasModule(std::string_view name) { return PathExists(PathOfModule(name)); }

void* LoadModule(std::string_view name, std::string_view for_what, const char* entry) {
  if (const std::string_view why = os::WhyNotHere(name); !why.empty())
    throw Unimplemented("{} needs the module '{}', which {}.", for_what, name, why);
  void* module = os::OpenLibrary(PathOfModule(name).ForReading());
  void* symbol = module == nullptr ? nullptr : os::FindSymbol(module, entry);
  if (symbol == nullptr) {
    throw FailedPrecondition(
        "{} needs the module '{}', which cannot be loaded: {}. docs/installing.md says how to get "
        "it.",
        for_what, name, os::LibraryError());
  }
  return symbol;
}

}  // namespace ab
