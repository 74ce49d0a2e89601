#include <filesystem>

#include "cli/commands.h"

namespace anabranch::cli {

void Convert(const ConvertArguments& arguments) {
  const std::filesystem::path folder = arguments.output_folder;
  const Model model(arguments.model.path, arguments.model.options);
  std::error_code ignored;
  if (std::filesystem::exists(folder / "saved_model.pb", ignored))
    throw BadInput("{} holds a model already. Choose another folder.", folder.string());
  model.Save(folder);
  fmt::print("wrote {}\n", Printable(folder.string()));
}

}  // namespace anabranch::cli
