#pragma once

#include <cstdlib>

#include "base/os/process.h"
#include "format/proto/config.h"

namespace ab {

// The thread limit that a session or context was asked for, by its ConfigProto or else by
// TF_NUM_INTRAOP_THREADS. Zero if by neither.
inline int ConfiguredThreads(const Config& config) {
  if (config.intra_op_threads > 0) return config.intra_op_threads;
  const std::string variable = os::Variable("TF_NUM_INTRAOP_THREADS").value_or("");
  return static_cast<int>(std::strtol(variable.c_str(), nullptr, 10));
}

}  // namespace ab
