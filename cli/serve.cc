#include <filesystem>

#include "cli/commands.h"

namespace anabranch::cli {
namespace {

// The file's or folder's own, as far as it can stand in a URL.
std::string ServedNameOf(const std::string& path) {
  const std::filesystem::path whole = (std::filesystem::absolute(path) / "").lexically_normal();
  std::string name = whole.parent_path().filename().string();
  name = name.substr(0, name.find('.'));
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return name.empty() ? "model" : name;
}

}  // namespace

void Serve(const ServeArguments& arguments) {
  serve::ServerOptions options = arguments.server;
  const ModelArguments& model = arguments.model;
  options.versions.model = model.options;
  options.versions.default_signature = model.signature;
  options.versions.replicas = model.replicas;
  options.source.is_any_model = true;
  options.source.path = model.path;
  options.source.name = arguments.name.empty() ? ServedNameOf(model.path) : arguments.name;
  options.rest_port = arguments.rest_port;
  // With any free port for one, a fixed one for the other would only get in the way.
  options.grpc_port = arguments.grpc_port.value_or(arguments.rest_port == 0 ? 0 : 8500);
  options.batches = options.batches || !options.batching_file.empty();
  options.has_metrics = true;
  if (model.options.timeout_seconds > 0)
    options.limits.request_seconds = model.options.timeout_seconds;
  LoadServerModule().serve(options);
}

}  // namespace anabranch::cli
