#include "base/os/libraries.h"

#include <dlfcn.h>

#ifdef __APPLE__
#include <mach-o/loader.h>
#else
#include <link.h>
#endif

#include <span>

#include "base/os/hexadecimal.h"
#include "base/os/names.h"

namespace os {
namespace {

constexpr int kLasting = RTLD_NOW | RTLD_NODELETE;

thread_local std::string loader_error;

void* Noting(void* result) {
  if (result != nullptr) return result;
  const char* text = dlerror();
  loader_error = text == nullptr ? "" : text;
  return nullptr;
}

// Of a library's first segment, which is mapped as the file has it.
std::span<const uint8_t> BuildIdIn(const uint8_t* file) {
#ifdef __APPLE__
  const auto* header = reinterpret_cast<const mach_header_64*>(file);
  for (size_t at = sizeof *header; at < sizeof *header + header->sizeofcmds;) {
    const auto* command = reinterpret_cast<const uuid_command*>(file + at);
    if (command->cmd == LC_UUID) return command->uuid;
    at += command->cmdsize;
  }
#else
  const auto aligned = [](size_t offset) { return (offset + 3) / 4 * 4; };
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(file);
  for (const ElfW(Phdr) & part :
       std::span(reinterpret_cast<const ElfW(Phdr)*>(file + header->e_phoff), header->e_phnum)) {
    for (size_t at = 0; part.p_type == PT_NOTE && at < part.p_filesz;) {
      const uint8_t* notes = file + part.p_offset;
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const size_t start = aligned(at + sizeof *note + note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID) return {notes + start, note->n_descsz};
      at = aligned(start + note->n_descsz);
    }
  }
#endif
  return {};
}

}  // namespace

void* OpenLibrary(const char* path) { return Noting(dlopen(path, kLasting | RTLD_LOCAL)); }

void* OpenPlugin(const char* path, const std::string& host) {
  // A plugin names TensorFlow's second library, which the loader may not know where to find.
  dlopen((std::string(FolderOf(host)) + "/libtensorflow_framework.so.2").c_str(), kLasting);
  if (void* handle = OpenLibrary(path)) return handle;
  if (loader_error.find("undefined symbol: TF") == std::string::npos) return nullptr;
  // It names no library, and the program has opened the host privately.
  dlopen(host.c_str(), kLasting | RTLD_NOLOAD | RTLD_GLOBAL);
  return OpenLibrary(path);
}

void* FindSymbol(void* library, const char* name) { return Noting(dlsym(library, name)); }

std::string LibraryError() { return loader_error; }

std::string LibraryHolding(const void* address) {
  Dl_info found{};
  if (dladdr(address, &found) == 0) return "";
  std::error_code failure;
  const std::filesystem::path path = std::filesystem::absolute(found.dli_fname, failure);
  return failure ? found.dli_fname : path.string();
}

std::string OwnBuildId() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&OwnBuildId), &self);
  return Hexadecimal(BuildIdIn(static_cast<const uint8_t*>(self.dli_fbase)));
}

std::string_view WhyNotHere(std::string_view /*module*/) { return ""; }

std::string PathOfModule(const std::string& library, std::string_view name) {
  return std::string(FolderOf(library)).append("/libanabranch_").append(name).append(".so");
}

}  // namespace os
