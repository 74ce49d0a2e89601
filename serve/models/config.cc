#include "serve/models/config.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "data/read/stream.h"
#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

struct Complaints final : google::protobuf::io::ErrorCollector {
  explicit Complaints(std::string file) : path(std::move(file)) {}

  void AddError(int line, int /*column*/, const std::string& message) override {
    if (!first) first = data::BadLine(path, line + 1, "{}", message);
  }
  void AddWarning(int line, int /*column*/, const std::string& message) override {
    Log("warning: {}: {} It has no effect here.", data::PlaceOfLine(path, line + 1), message);
  }

  std::string path;
  std::optional<Error> first;
};

std::filesystem::path Resolved(const std::string& path) {
  std::error_code error;
  const auto resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  return error ? "" : resolved / "";
}

void CheckModel(const api::ModelConfig& model) {
  const std::string name = Quoted(model.name());
  if (model.name().empty() || model.name().find_first_of("/:") != std::string::npos)
    throw BadInput("a model cannot have the name {}: it must not be empty, or hold / or :", name);
  if (model.base_path().empty() || model.base_path().find('\0') != std::string::npos)
    throw BadInput("the model {} needs a base_path", name);
  if (model.base_path().find("://") != std::string::npos) {
    throw Failure(TF_UNIMPLEMENTED,
                  "the model {} is at {}, and only local folders are supported. Mount or copy it.",
                  name, Quoted(model.base_path()));
  }
  if ((!model.model_platform().empty() && model.model_platform() != "tensorflow") ||
      model.model_type() == api::ModelConfig::OTHER)
    throw Failure(TF_UNIMPLEMENTED, "the model {} must have the platform 'tensorflow'", name);
}

}  // namespace

std::string ReadWhole(const std::string& path) { return data::ByteStream(path).ReadAll(); }

void ParseText(const std::string& text, const std::string& path, google::protobuf::Message& into) {
  constexpr int kMostDepth = 32;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  Complaints complaints(path);
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaints);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMostDepth);
  if (!parser.ParseFromString(text.substr(text.starts_with(kByteOrderMark) ? 3 : 0), &into))
    throw complaints.first.value_or(BadInput("{} is no {}", path, into.GetDescriptor()->name()));
}

void CheckModelList(const api::ModelServerConfig& config) {
  // A file that is being written is empty at first, and must not unload every model.
  if (!config.has_model_config_list()) throw BadInput("the config has no model_config_list");
  std::set<std::string> names;
  for (const api::ModelConfig& model : config.model_config_list().config()) {
    CheckModel(model);
    if (!names.insert(model.name()).second)
      throw BadInput("the config has two models named {}", Quoted(model.name()));
  }
}

void RequireInside(const api::ModelServerConfig& config, const std::vector<std::string>& folders) {
  for (const api::ModelConfig& model : config.model_config_list().config()) {
    const std::string path = Resolved(model.base_path());
    const auto holds = [&](const std::string& folder) {
      const std::string root = Resolved(folder);
      return !root.empty() && path.starts_with(root);
    };
    if (std::ranges::any_of(folders, holds)) continue;
    throw Failure(TF_PERMISSION_DENIED,
                  "{} is outside the folders that the server was started with. To allow it, start "
                  "tensorflow_model_server with --allowed_model_folder.",
                  Quoted(model.base_path()));
  }
}

}  // namespace anabranch::serve
