// The one place where exceptions become TF_Status.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "tensorflow/c/tf_status.h"

struct TSL_Status {
  ab::Code code = ab::Code::kOk;
  std::string message;
  std::map<std::string, std::string> payloads;
};

namespace ab::capi {

// Stores the exception being handled. `status` may be null.
void ReportCurrentError(TF_Status* status) noexcept;

inline void ReportSuccess(TF_Status* status) noexcept {
  if (status != nullptr && status->code != Code::kOk) *status = {};
}

// Returns what `body` returns, or `failed` if it throws. `status` is null in a function that has
// none, where nothing can be reported.
template <class F, class Result = std::invoke_result_t<F>>
Result Guard(TF_Status* status, const F& body, std::type_identity_t<Result> failed = {}) noexcept {
  try {
    Result result = body();
    ReportSuccess(status);
    return result;
  } catch (...) {
    ReportCurrentError(status);
    return failed;
  }
}

template <class F>
  requires std::is_void_v<std::invoke_result_t<F>>
void Guard(TF_Status* status, const F& body) noexcept {
  try {
    body();
    ReportSuccess(status);
  } catch (...) {
    ReportCurrentError(status);
  }
}

// The other way, for a client's callbacks.
inline void ThrowIfFailed(const TF_Status& status) {
  if (status.code != Code::kOk) throw Error(status.code, status.message);
}

template <class T>
T& NotNull(T* pointer, std::string_view what) {
  Require(pointer != nullptr, "{} is null", what);
  return *pointer;
}

// Null reads as empty.
inline std::string_view Text(const char* text) { return text == nullptr ? "" : text; }

}  // namespace ab::capi
