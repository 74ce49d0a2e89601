#pragma once

#include <cstdlib>

#include "format/proto/config.h"

namespace ab {

// The thread limit that a session or context was asked for, by its ConfigProto or else by
// TF_NUM_INTRAOP_THREADS. Zero if by neither.
inline int ConfiguredThreads(const Config& config) {
  if (config.intra_op_threads > 0) return config.intra_op_threads;
  const char* variable = std::getenv("TF_NUM_INTRAOP_THREADS");
  return variable == nullptr ? 0 : static_cast<int>(std::strtol(variable, nullptr, 10));
}

}  // namespace ab
