// Printing for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/common/text.h"

namespace anabranch::cli {

using namespace data;

// A line on the standard error.
void PrintNote(const std::string& note);

// "12.3 ms"
std::string Duration(double seconds);

// Prints aligned columns. `alignment` has '<' or '>' for each.
void PrintTable(const std::vector<std::vector<std::string>>& rows, std::string_view alignment,
                std::string_view indent = "");

}  // namespace anabranch::cli
