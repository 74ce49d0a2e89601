#pragma once

#include <functional>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/os/threading.h"

namespace ab {

// A thread on which none of the host's signal handlers will run. Throws RESOURCE_EXHAUSTED.
inline std::thread StartThread(std::function<void()> body) {
  const os::ScopedSignalBlock inherited;
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    throw ResourceExhausted("cannot start a thread: {}", error.what());
  }
}

}  // namespace ab
