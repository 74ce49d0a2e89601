// Kinds of options that several commands have.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace anabranch::cli {

// An option that may be given many times, with one value each time.
inline CLI::Option* AddRepeated(CLI::App& command, const std::string& name,
                                std::vector<std::string>& values, const std::string& value_name,
                                const std::string& help) {
  return command.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false);
}

void AddCount(CLI::App& command, const std::string& name, auto& count, int most,
              const std::string& help) {
  command.add_option(name, count, help)->type_name("N")->check(CLI::Range(1, most).description(""));
}

template <class T>
CLI::Option* AddChoice(CLI::App& command, const std::string& name, T& value,
                       const std::map<std::string, T>& choices, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto choose = [&value, choices](const std::string& word) { value = choices.at(word); };
  return command.add_option_function<std::string>(name, choose, help)
      ->type_name("")
      ->check(CLI::IsMember(names));
}

// The files, and how to read them.
void AddInputs(CLI::App& command, InputArguments& input, const std::string& name = "--input");

// Where to listen, and within which limits.
void AddServerOptions(CLI::App& command, ServeArguments& serve);

}  // namespace anabranch::cli
