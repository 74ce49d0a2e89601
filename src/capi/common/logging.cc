// tensorflow/c/logging.h
#include "capi/common/logging.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/fork.h"
#include "base/os/process.h"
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
  if (format == nullptr) return;
  va_list again;
  va_copy(again, arguments);
  const int size = std::vsnprintf(nullptr, 0, format, again);
  va_end(again);
  if (size < 0) return;
  Guard(nullptr, [&] {
    std::string text(size, '\0');
    std::vsnprintf(text.data(), text.size() + 1, format, arguments);
    Log(text.c_str());
  });
}

bool IsVerbose(int level) {
  const std::string most = os::Variable("TF_CPP_MAX_VLOG_LEVEL").value_or("");
  return level <= std::strtol(most.c_str(), nullptr, 10);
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
