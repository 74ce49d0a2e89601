#include <algorithm>
#include <filesystem>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "data/write/output_file.h"

namespace anabranch::cli {
namespace {

void WriteStableHlo(const ConvertArguments& arguments) {
  const Model model(arguments.model.path, arguments.model.options);
  const Signature signature = model.signature(arguments.model.signature);
  const std::string text = signature.ToStableHlo(RandomInputs(signature, arguments.shapes, 1));
  data::OutputFile file(arguments.output);
  file.Write(text);
  file.Commit();
  fmt::print("wrote {}\n", Printable(arguments.output));
}

}  // namespace

void Convert(const ConvertArguments& arguments) {
  const std::filesystem::path folder = arguments.output;
  if (Lowered(folder.extension().string()) == ".mlir") return WriteStableHlo(arguments);
  if (!arguments.shapes.empty())
    throw BadInput("--shape is for a .mlir file. A SavedModel keeps its shapes.");
  constexpr std::string_view kFiles[] = {".tflite", ".lite",  ".pb",  ".pbtxt",   ".onnx",
                                         ".h5",     ".keras", ".pt",  ".mlmodel", ".json",
                                         ".gz",     ".tgz",   ".tar", ".zip"};
  if (const std::string ending = Lowered(folder.extension().string());
      std::ranges::count(kFiles, ending) != 0) {
    throw Error(TF_UNIMPLEMENTED, fmt::format("convert writes a SavedModel's folder or a .mlir "
                                              "file, and no {} file. Name a folder, such as {}.",
                                              ending, folder.stem().string()));
  }
  const Model model(arguments.model.path, arguments.model.options);
  std::error_code ignored;
  if (std::filesystem::exists(folder / "saved_model.pb", ignored))
    throw BadInput("{} holds a model already. Choose another folder.", folder.string());
  model.Save(arguments.output);
  fmt::print("wrote {}\n", Printable(folder.string()));
}

}  // namespace anabranch::cli
