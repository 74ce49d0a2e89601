#include "base/os/program.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it.

namespace os {
namespace {

std::atomic<bool> is_interrupted{false};

}  // namespace

void PrepareStandardStreams() {}

bool IsTerminal(FILE* stream) { return isatty(fileno(stream)) != 0; }

void SetVariable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

std::optional<int> RunProgram(const std::vector<std::string>& words, const File& input) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const int source = static_cast<int>(input.handle());
  lseek(source, 0, SEEK_SET);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, source, STDIN_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return std::nullopt;
  int status = 0;
  return waitpid(child, &status, 0) == child ? status : -1;
}

void CatchInterrupts() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { is_interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

bool IsInterrupted() { return is_interrupted.load(std::memory_order_relaxed); }

}  // namespace os
