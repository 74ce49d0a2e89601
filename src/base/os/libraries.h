// Shared libraries. None is ever unloaded.
#pragma once

#include <string>
#include <string_view>

namespace os {

// Null if it fails. LibraryError then says why.
void* OpenLibrary(const char* path);
// Also lets it find the functions of the library `host`, however that was loaded.
void* OpenPlugin(const char* path, const std::string& host);
void* FindSymbol(void* library, const char* name);
std::string LibraryError();

// The absolute path of the library or program that an address lies in, or "". Ask early: the
// system may know only a relative one, and the process may change its folder.
std::string LibraryHolding(const void* address);
// What the linker has derived from all of the library that this code is in. Empty if it has not.
std::string OwnBuildId();

// Why no build for this system has one of our modules. Empty if one may.
std::string_view WhyNotHere(std::string_view module);
// Of one of our modules, which lie beside the library.
std::string PathOfModule(const std::string& library, std::string_view name);

}  // namespace os
