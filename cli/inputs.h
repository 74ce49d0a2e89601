// From "NAME=VALUE" arguments to a signature's inputs.
#pragma once

#include <anabranch/anabranch.h>

#include <string>
#include <vector>

#include "cli/commands.h"

namespace anabranch::cli {

// With the columns that the arguments choose for the signature's inputs.
SourceOptions ReadingFor(const Signature& signature, const InputArguments& arguments);

// From "NAME=FILE", and from "FILE" for the only input or those that the file names.
SourcePtr OpenInputs(const Signature& signature, const std::vector<std::string>& arguments,
                     const SourceOptions& options);

// Random inputs, shaped by "NAME=1,224,224,3" or else by the signature, with `rows` for an unknown
// first size. Floats lie in [-1, 1), and integers are 0 or 1 so as to be valid indices.
NamedTensors RandomInputs(const Signature& signature, const std::vector<std::string>& arguments,
                          int64_t rows);

void MakeFolder(const std::string& path);

}  // namespace anabranch::cli
