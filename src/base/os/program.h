// What changes the whole process, and so is for our own programs. The library must not use it.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "base/os/files.h"

namespace os {

// Lets the standard streams pass bytes unchanged, and a terminal show UTF-8 and escape sequences.
void PrepareStandardStreams();
bool IsTerminal(FILE* stream);

void SetVariable(const char* name, const std::string& value);

// Runs a program of the PATH on a file, from its start, and gives its status: 0 for success.
// Nothing if it cannot be started.
std::optional<int> RunProgram(const std::vector<std::string>& words, const File& input);

// From now on Ctrl-C and a request to terminate are only noted, and end a read that waits. A second
// one ends the process at once.
void CatchInterrupts();
bool IsInterrupted();

}  // namespace os
