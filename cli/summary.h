#pragma once

#include "cli/terminal.h"
#include "data/write/sink.h"

namespace anabranch::cli {

// Prints each output's shape, first values and range.
SinkPtr SummarySink();

}  // namespace anabranch::cli
