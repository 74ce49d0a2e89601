#include "cli/completion.h"

#include <fmt/core.h>

#include <algorithm>

namespace anabranch::cli {
namespace {

// An option with choices shows them as "{a,b}".
std::string ChoicesOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t begin = type.find('{');
  std::string words =
      begin == std::string::npos ? "" : type.substr(begin + 1, type.find('}') - begin - 1);
  std::ranges::replace(words, ',', ' ');
  return words;
}

std::string BashScript(const CLI::App& app) {
  std::string commands;
  std::string cases;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands += command->get_name() + " ";
    std::string options;
    for (const CLI::Option* option : command->get_options()) {
      if (option->nonpositional()) options += option->get_name() + " ";
      if (!ChoicesOf(*option).empty())
        cases += fmt::format("    {}:{}:*) words='{}' ;;\n", command->get_name(),
                             option->nonpositional() ? option->get_name() : command->get_name(),
                             ChoicesOf(*option));
    }
    cases += fmt::format("    {}:*:-*) words='{}' ;;\n", command->get_name(), options);
  }
  return fmt::format(R"sh(_anabranch() {{
  local words= word=${{COMP_WORDS[COMP_CWORD]}}
  case "${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}}:$word" in
{}  esac
  if ((COMP_CWORD == 1)); then words='{}--help --version'; fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _anabranch anabranch
)sh",
                     cases, commands);
}

std::string FishScript(const CLI::App& app) {
  std::string script;
  for (const CLI::App* command : app.get_subcommands({})) {
    script += fmt::format("complete -c anabranch -f -n __fish_use_subcommand -a {}\n",
                          command->get_name());
    for (const CLI::Option* option : command->get_options()) {
      if (!option->nonpositional()) continue;
      const std::string choices = ChoicesOf(*option);
      script += fmt::format("complete -c anabranch -n '__fish_seen_subcommand_from {}' -l {}{}\n",
                            command->get_name(), option->get_lnames().front(),
                            choices.empty() ? "" : " -x -a '" + choices + "'");
    }
  }
  return script;
}

}  // namespace

std::string CompletionScript(const CLI::App& app, const std::string& shell) {
  if (shell == "fish") return FishScript(app);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + BashScript(app);
}

}  // namespace anabranch::cli
