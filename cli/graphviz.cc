#include "cli/graphviz.h"

#include <filesystem>

#include "base/os/program.h"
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

  const auto source = os::File::Temporary(std::filesystem::temp_directory_path().string());
  if (!source || !source.Write(dot)) throw Error(TF_UNKNOWN, "cannot write a temporary file");
  const std::optional<int> status =
      os::RunProgram({"dot", "-T" + ending.substr(1), "-o" + path}, source);
  if (!status)
    throw Error(
        TF_FAILED_PRECONDITION,
        "--graph needs Graphviz's dot. Install the package graphviz, or ask for a .dot file.");
  if (status != 0) throw Error(TF_UNKNOWN, "Graphviz could not write " + path);
}

}  // namespace anabranch::cli
