#pragma once

#include <string>

#include "cli/commands.h"

namespace anabranch::cli {

// Prints a command and a C program that run this signature.
void PrintUsage(const ModelArguments& model, const Signature& signature);

}  // namespace anabranch::cli
