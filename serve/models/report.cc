#include "serve/models/report.h"

#include <absl/time/clock.h>

namespace anabranch::serve {

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {TF_RESOURCE_EXHAUSTED, "there is not enough memory"};
  } catch (const std::exception& error) {
    return {TF_INTERNAL, error.what()};
  }
}

void LogLine(std::string_view line) {
  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  std::fprintf(stderr, "%s %s\n", time.c_str(), data::Printable(line).c_str());
}

}  // namespace anabranch::serve
