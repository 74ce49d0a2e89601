#pragma once

#include <type_traits>

#include "anabranch/cpp/error.h"
#include "tensorflow/lite/c/c_api.h"

namespace anabranch::lite {

// Where a program wants to hear why a call has failed.
struct Reporter {
  void Report(const char* message) const { Format("%s", message); }

  // What `action` returns, or kTfLiteOk if that is nothing. If it throws, null or a bad status.
  template <class F>
  auto Guard(const F& action) const {
    using Result = decltype(action());
    TfLiteStatus status = kTfLiteError;
    try {
      if constexpr (std::is_void_v<Result>) {
        action();
        status = kTfLiteOk;
      } else {
        return action();
      }
    } catch (const Error& error) {
      if (error.code() == TF_CANCELLED) status = kTfLiteCancelled;
      Report(error.what());
    } catch (const std::exception&) {
      Report("there is not enough memory");
    }
    if constexpr (std::is_void_v<Result>) {
      return status;
    } else {
      return Result{};
    }
  }

  // NOLINTNEXTLINE(modernize-avoid-variadic-functions): nothing else makes a va_list.
  void Format(const char* format, ...) const {
    if (callback == nullptr) return;
    va_list arguments;
    va_start(arguments, format);
    callback(user_data, format, arguments);
    va_end(arguments);
  }

  void (*callback)(void* user_data, const char* format, va_list arguments) = nullptr;
  void* user_data = nullptr;
};

[[noreturn]] inline void Refuse(const std::string& message) {
  throw Error(TF_INVALID_ARGUMENT, message);
}

}  // namespace anabranch::lite
