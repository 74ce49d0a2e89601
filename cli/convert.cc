#include <algorithm>
#include <filesystem>

#include "cli/commands.h"

namespace anabranch::cli {

void Convert(const ConvertArguments& arguments) {
  const std::filesystem::path folder = arguments.output_folder;
  constexpr std::string_view kFiles[] = {".tflite", ".lite",  ".pb",  ".pbtxt",   ".onnx",
                                         ".h5",     ".keras", ".pt",  ".mlmodel", ".json",
                                         ".gz",     ".tgz",   ".tar", ".zip"};
  if (const std::string ending = Lowered(folder.extension().string());
      std::ranges::count(kFiles, ending) != 0) {
    throw Error(
        TF_UNIMPLEMENTED,
        fmt::format(
            "convert writes a SavedModel's folder, and no {} file. Name a folder, such as {}.",
            ending, folder.stem().string()));
  }
  const Model model(arguments.model.path, arguments.model.options);
  std::error_code ignored;
  if (std::filesystem::exists(folder / "saved_model.pb", ignored))
    throw BadInput("{} holds a model already. Choose another folder.", folder.string());
  model.Save(folder);
  fmt::print("wrote {}\n", Printable(folder.string()));
}

}  // namespace anabranch::cli
