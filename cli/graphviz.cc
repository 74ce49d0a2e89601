#include "cli/graphviz.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "cli/terminal.h"
#include "data/write/sink.h"

namespace anabranch::cli {

void WriteDrawing(const std::string& dot, const std::string& path) {
  const std::string ending = Lowered(std::filesystem::path(path).extension().string());
  if (ending == ".dot" || ending == ".gv") {
    OutputFile file(path);
    file.Write(dot);
    return file.Commit();
  }
  if (ending != ".svg" && ending != ".png" && ending != ".pdf")
    throw BadInput("--graph takes a file that ends in .svg, .png, .pdf or .dot");

  const std::unique_ptr<FILE, int (*)(FILE*)> source(std::tmpfile(), std::fclose);
  if (!source || std::fputs(dot.c_str(), source.get()) < 0 ||
      std::fseek(source.get(), 0, SEEK_SET) != 0)
    throw Error(TF_UNKNOWN, "cannot write a temporary file");
  std::string words[] = {"dot", "-T" + ending.substr(1), "-o" + path};
  char* const arguments[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(source.get()), STDIN_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, "dot", &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw Error(
        TF_FAILED_PRECONDITION,
        "--graph needs Graphviz's dot. Install the package graphviz, or ask for a .dot file.");
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    throw Error(TF_UNKNOWN, "Graphviz could not write " + path);
}

}  // namespace anabranch::cli
