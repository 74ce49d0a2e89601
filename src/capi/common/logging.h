#pragma once

namespace ab::capi {

// Only for what a caller has asked to have logged. It goes to the listeners, or else to stderr.
void Log(const char* line) noexcept;

}  // namespace ab::capi
