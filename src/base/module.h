// Libraries with heavy dependencies, which lie beside this one and are loaded on first use.
#pragma once

#include <string>
#include <string_view>

namespace ab {

// The file that this code was loaded from.
std::string OwnLibraryPath();

bool HasModule(std::string_view name);

// A module's entry point. Throws FAILED_PRECONDITION, naming
// the module and what it is `for_what`, if it cannot be loaded.
void* LoadModule(std::string_view name, std::string_view for_what, const char* entry);

}  // namespace ab
