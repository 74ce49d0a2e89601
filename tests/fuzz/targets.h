// What the fuzzers run. Each target takes any bytes, and may only return or throw an error.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace fuzz {

using Target = void (*)(std::string_view bytes);

const std::map<std::string, Target>& Targets();

// Runs the target under a memory limit, and swallows the errors that it is allowed.
void Run(Target target, std::string_view bytes);

// Calls an op that the first two bytes choose, with attributes and inputs made from the rest.
void AnyOp(std::string_view bytes);

// Reads the bytes as each kind of tokenizer's model, and uses it.
void Tokenizers(std::string_view bytes);

void RestRequest(std::string_view bytes);
void GrpcRequest(std::string_view bytes);

}  // namespace fuzz
