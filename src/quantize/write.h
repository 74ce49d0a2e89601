#pragma once

#include <span>
#include <string>

#include "compiler/program.h"
#include "runtime/model/signatures.h"

namespace ab::quantize {

// Writes a SavedModel in which `program` does the work of `original`, from the inputs `fed`. The
// tensors keep their names, as programs in C ask for them by those.
void WriteProgram(const Program& program, const ModelSignature& original,
                  std::span<const Output> fed, const std::string& folder);

}  // namespace ab::quantize
