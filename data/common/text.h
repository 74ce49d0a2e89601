// Text for people.
#pragma once

#include <anabranch/anabranch.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

namespace anabranch::data {

template <class... Args>
Error BadInput(fmt::format_string<Args...> format, Args&&... args) {
  return {TF_INVALID_ARGUMENT, fmt::format(format, std::forward<Args>(args)...)};
}

// Without spaces of any kind at its ends.
std::string_view Trimmed(std::string_view text);

// In lower case, as far as ASCII goes.
std::string Lowered(std::string_view text);

void ReplaceAll(std::string& text, std::string_view from, std::string_view to);

// With numbers in the order of their values: "a9" before "a10".
bool IsNaturallyBefore(const std::string& a, const std::string& b);

// The pieces between the separators.
std::vector<std::string> Split(std::string_view text, char separator);

// In quotes, and cut short if it is long.
std::string Quoted(std::string_view text);

// With all that a terminal would act on written as \x1b, since names come from files.
std::string Printable(std::string_view text);

// "'a', 'b'", and of many only the first.
std::string Listed(const std::vector<std::string>& names);
std::string NamesOf(const std::vector<TensorSpec>& specs);

}  // namespace anabranch::data
