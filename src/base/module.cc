#include "base/module.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"

namespace ab {
namespace {

// Found as the library loads: its path may be relative, and the host may change its folder later.
const std::string& kOwnPath = *new std::string([] {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&OwnLibraryPath), &self);
  std::error_code failure;
  const std::filesystem::path path = std::filesystem::absolute(self.dli_fname, failure);
  return failure ? self.dli_fname : path.string();
}());

Path PathOfModule(std::string_view name) {
  return Path::OfHost(OwnLibraryPath()).Parent() + fmt::format("/libanabranch_{}.so", name);
}

}  // namespace

std::string OwnLibraryPath() { return kOwnPath; }

std::string OwnBuildId() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&OwnLibraryPath), &self);
  // The notes lie in the first segment, which is mapped as the file has it.
  const auto* file = static_cast<const uint8_t*>(self.dli_fbase);
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(file);
  for (const ElfW(Phdr) & part :
       std::span(reinterpret_cast<const ElfW(Phdr)*>(file + header->e_phoff), header->e_phnum)) {
    for (size_t at = 0; part.p_type == PT_NOTE && at < part.p_filesz;) {
      const uint8_t* notes = file + part.p_offset;
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const size_t start = RoundUp<size_t>(at + sizeof *note + note->n_namesz, 4);
      if (note->n_type == NT_GNU_BUILD_ID)
        return fmt::format("{:02x}", fmt::join(std::span(notes + start, note->n_descsz), ""));
      at = RoundUp<size_t>(start + note->n_descsz, 4);
    }
  }
  return "";
}

bool HasModule(std::string_view name) { return PathExists(PathOfModule(name)); }

void* LoadModule(std::string_view name, std::string_view for_what, const char* entry) {
  void* module = dlopen(PathOfModule(name).ForReading(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = module == nullptr ? nullptr : dlsym(module, entry);
  if (symbol == nullptr) {
    throw FailedPrecondition(
        "{} needs the module '{}', which cannot be loaded: {}. docs/installing.md says how to get "
        "it.",
        for_what, name, dlerror());
  }
  return symbol;
}

}  // namespace ab
