#pragma once

#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "anabranch/c_api.h"

namespace anabranch {

class Error : public std::runtime_error {
 public:
  Error(TF_Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  TF_Code code() const { return code_; }

 private:
  TF_Code code_;
};

// Nothing in here is part of the API.
namespace detail {

template <auto kDelete>
struct Deleter {
  template <class T>
  void operator()(T* pointer) const {
    kDelete(pointer);
  }
};

template <class T, auto kDelete>
using Owned = std::unique_ptr<T, Deleter<kDelete>>;

template <class T>
T* Allocated(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

// Calls a C function whose last parameter is a TF_Status, and throws if it fails.
template <class F, class... Args>
auto Call(F function, Args... args) {
  const Owned<TF_Status, TF_DeleteStatus> status(Allocated(TF_NewStatus()));
  const auto check = [&] {
    const TF_Code code = TF_GetCode(status.get());
    if (code != TF_OK) throw Error(code, TF_Message(status.get()));
  };
  if constexpr (std::is_void_v<decltype(function(args..., status.get()))>) {
    function(args..., status.get());
    check();
  } else {
    auto result = function(args..., status.get());
    check();
    return result;
  }
}

// The same for one whose last two are a TF_Buffer that it fills and a TF_Status.
template <class F, class... Args>
std::string CallForText(F function, Args... args) {
  const Owned<TF_Buffer, TF_DeleteBuffer> buffer(Allocated(TF_NewBuffer()));
  Call(function, args..., buffer.get());
  return {static_cast<const char*>(buffer->data), buffer->length};
}

// Carries an exception of the caller's own past the library, from a callback to the call around it.
class Relay {
 public:
  template <class F>
  auto Catch(TF_Status* status, const F& callback) -> decltype(callback()) {
    try {
      return callback();
    } catch (...) {
      thrown_ = std::current_exception();
      TF_SetStatus(status, TF_UNKNOWN, "a callback has thrown an exception");
      return {};
    }
  }

  template <class F, class... Args>
  auto Call(F function, Args... args) {
    try {
      return detail::Call(function, args...);
    } catch (const Error&) {
      if (thrown_) std::rethrow_exception(thrown_);
      throw;
    }
  }

 private:
  std::exception_ptr thrown_;
};

inline void Require(bool condition, const char* message) {
  if (!condition) throw Error(TF_INVALID_ARGUMENT, message);
}

}  // namespace detail
}  // namespace anabranch
