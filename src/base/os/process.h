// What a library may ask about the process and the machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace os {

int64_t ProcessId();
std::string HostName();

// Of the environment, as UTF-8.
std::optional<std::string> Variable(const char* name);

// Like strtod and strtof, whatever the host's locale says a decimal point is.
double ParseDouble(const char* text, char** end);
float ParseFloat(const char* text, char** end);

// A TCP port of this machine that was free just now, or -1.
int UnusedPort();
bool IsLoopbackIpv4(const std::string& address);

#ifdef __aarch64__
// On x86 the processor itself says what it has.
bool HasArmCrc();
bool HasArmDotProducts();
bool HasArmI8mm();
#endif

}  // namespace os
