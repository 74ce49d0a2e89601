// tensorflow/c/logging.h
#include "capi/common/logging.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/fork.h"
#include "capi/common/guard.h"
#include "tensorflow/c/c_api.h"
#include "tensorflow/c/logging.h"

using namespace ab::capi;

namespace {

struct Listeners {
  ab::Mutex mutex;
  std::vector<void (*)(const char*)> all;
};

Listeners& LogListeners() {
  static auto& listeners = *new Listeners;
  return listeners;
}

void LogFormatted(const char* format, va_list arguments) {
  char* text = nullptr;
  if (format == nullptr || vasprintf(&text, format, arguments) < 0) return;
  Log(text);
  std::free(text);
}

bool IsVerbose(int level) {
  const char* most = std::getenv("TF_CPP_MAX_VLOG_LEVEL");
  return level <= (most == nullptr ? 0 : std::strtol(most, nullptr, 10));
}

}  // namespace

void ab::capi::Log(const char* line) noexcept {
  Guard(nullptr, [&] {
    std::unique_lock lock(LogListeners().mutex);
    const auto listeners = LogListeners().all;
    lock.unlock();
    for (const auto listener : listeners) listener(line);
    if (listeners.empty()) std::fprintf(stderr, "%s\n", line);
  });
}

void TF_RegisterLogListener(void (*listener)(const char*)) {
  const std::lock_guard lock(LogListeners().mutex);
  Guard(nullptr, [&] { LogListeners().all.push_back(&NotNull(listener, "the listener")); });
}

void TF_Log(TF_LogLevel /*level*/, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  LogFormatted(format, arguments);
  va_end(arguments);
}

void TF_VLog(int level, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (IsVerbose(level)) LogFormatted(format, arguments);
  va_end(arguments);
}

void TF_DVLog(int /*level*/, const char* /*format*/, ...) {}
