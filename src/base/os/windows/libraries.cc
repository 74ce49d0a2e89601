#include "base/os/libraries.h"

#include <array>

#include "base/os/hexadecimal.h"
#include "base/os/names.h"
#include "base/os/windows/win32.h"

namespace os {
namespace {

thread_local std::string loader_error;

void* Noting(void* result, const char* name) {
  if (result != nullptr) return result;
  std::array<wchar_t, 512> text{};
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                 GetLastError(), 0, text.data(), text.size(), nullptr);
  loader_error = name + (": " + Narrow(text.data()));
  loader_error.erase(loader_error.find_last_not_of(".\r\n ") + 1);
  return nullptr;
}

HMODULE ModuleHolding(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      static_cast<const wchar_t*>(address), &module);
  return module;
}

}  // namespace

// With a path, the libraries that it needs are looked for beside it. No failure opens a window.
void* OpenLibrary(const char* path) {
  const bool has_folder = NameOf(path) != path;
  DWORD old_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &old_mode);
  void* library = Noting(LoadLibraryExW((has_folder ? FullPath(path) : Wide(path)).c_str(), nullptr,
                                        has_folder ? LOAD_WITH_ALTERED_SEARCH_PATH : 0),
                         path);
  SetThreadErrorMode(old_mode, nullptr);
  return library;
}

// It names tensorflow.dll, and gets the one that is loaded.
void* OpenPlugin(const char* path, const std::string& /*host*/) { return OpenLibrary(path); }

void* FindSymbol(void* library, const char* name) {
  return Noting(reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name)), name);
}

std::string LibraryError() { return loader_error; }

std::string LibraryHolding(const void* address) {
  HMODULE module = ModuleHolding(address);
  if (module == nullptr) return "";
  return Narrow(
      Fetched([&](wchar_t* to, DWORD room) { return GetModuleFileNameW(module, to, room); }));
}

// The identifier in the CodeView record.
std::string OwnBuildId() {
  const auto* image =
      reinterpret_cast<const uint8_t*>(ModuleHolding(reinterpret_cast<void*>(&OwnBuildId)));
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      image + reinterpret_cast<const IMAGE_DOS_HEADER*>(image)->e_lfanew);
  const auto [start, size] = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
  for (const IMAGE_DEBUG_DIRECTORY& entry :
       std::span(reinterpret_cast<const IMAGE_DEBUG_DIRECTORY*>(image + start),
                 size / sizeof(IMAGE_DEBUG_DIRECTORY))) {
    if (entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW && entry.AddressOfRawData != 0)
      return Hexadecimal({image + entry.AddressOfRawData + sizeof(DWORD), sizeof(GUID)});
  }
  return "";
}

std::string_view WhyNotHere(std::string_view module) {
  if (module == "media" || module == "unicode") return "";
  return "is not implemented on Windows. Use the package for Linux, as in WSL";
}

std::string PathOfModule(const std::string& library, std::string_view name) {
  return std::string(FolderOf(library)).append("\\anabranch_").append(name).append(".dll");
}

}  // namespace os
