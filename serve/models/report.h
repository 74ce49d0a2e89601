// Errors, and the log.
#pragma once

#include "data/common/text.h"

namespace anabranch::serve {

using data::BadInput;
using data::Listed;
using data::Quoted;

template <class... Args>
Error Failure(TF_Code code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// The exception that is being handled.
Error CurrentError();

// A line on the standard error, after the time.
void LogLine(std::string_view line);

template <class... Args>
void Log(fmt::format_string<Args...> format, Args&&... args) {
  LogLine(fmt::format(format, std::forward<Args>(args)...));
}

std::string KeysOf(const auto& map) {
  std::vector<std::string> keys;
  for (const auto& each : map) keys.push_back(each.first);
  return keys.empty() ? "none" : Listed(keys);
}

}  // namespace anabranch::serve
