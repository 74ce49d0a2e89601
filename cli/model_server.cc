// TensorFlow Serving's flags.
#include "cli/model_server.h"

#include <CLI/CLI.hpp>
#include <set>

#include "cli/terminal.h"
#include "data/common/server_module.h"

namespace anabranch::cli {
namespace {

// Those that need more than to be copied.
struct ServingFlags {
  int grpc_port = 8500;
  int rest_port = 0;
  double rest_timeout_ms = 30'000;
  double retry_micros = 60e6;
  int rest_threads = 0;
  int grpc_threads = 0;
  int session_threads = 0;
  std::string tags;
  std::string mixed_precision;
  bool is_rest_plain = false;
  bool uses_alts = false;
};

void AddServingFlags(CLI::App& app, serve::ServerOptions& options, ServingFlags& flags) {
  const auto add = [&]<class T>(const std::string& name, T& value, const std::string& help) {
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(name, value, help);
    } else {
      return app.add_option(name, value, help)->capture_default_str();
    }
  };
  const auto port = CLI::Range(0, 65535).description("");
  const auto amount = CLI::Range(0.0, 1e9).description("");
  const auto count = CLI::Range(0, 1024).description("");
  serve::SourceOptions& source = options.source;
  add("--port", flags.grpc_port, "For gRPC. Zero: none")->check(port);
  add("--grpc_socket_path", options.grpc_socket, "A UNIX socket for gRPC");
  add("--grpc_channel_arguments", options.grpc_arguments, "NAME=VALUE,... for gRPC");
  add("--grpc_max_threads", flags.grpc_threads, "Requests that run at once")->check(count);
  add("--rest_api_port", flags.rest_port, "For REST. Zero: none")->check(port);
  add("--rest_api_num_threads", flags.rest_threads, "The same as --grpc_max_threads")->check(count);
  add("--rest_api_timeout_in_ms", flags.rest_timeout_ms, "For a REST request")->check(amount);
  add("--rest_api_enable_cors_support", options.allows_other_origins, "Let any web page call REST");
  add("--model_name", source.name, "Without a config file");
  add("--model_base_path", source.path, "The folder of its numbered versions");
  add("--model_config_file", source.config_file, "A ModelServerConfig, as text");
  add("--model_config_file_poll_wait_seconds", source.config_poll_seconds, "Zero: read it once")
      ->check(amount);
  add("--file_system_poll_wait_seconds", source.folder_poll_seconds, "Zero: look for versions once")
      ->check(amount);
  add("--max_num_load_retries", source.load_retries, "For a version whose files stay the same");
  add("--load_retry_interval_micros", flags.retry_micros, "Between those");
  add("--allow_version_labels_for_unavailable_models", source.allows_early_labels,
      "Such a label is then no error");
  add("--saved_model_tags", flags.tags, "TAG,... Default: serve, or the only graph's");
  add("--enable_model_warmup", options.versions.warms_up, "Default: true");
  add("--enable_signature_method_name_check", options.versions.checks_method_names,
      "Refuse a signature that is meant for another method");
  add("--enable_serialization_as_tensor_content", options.answers_in_tensor_content,
      "Give outputs as raw bytes");
  add("--enable_batching", options.batches, "Run concurrent requests together");
  add("--batching_parameters_file", options.batching_file, "BatchingParameters, as text");
  add("--monitoring_config_file", options.monitoring_file, "A MonitoringConfig, as text");
  add("--ssl_config_file", options.tls.config_file, "An SSLConfig, as text, for both ports");
  add("--use_alts_credentials", flags.uses_alts, "")->group("");
  add("--tensorflow_intra_op_parallelism", options.versions.model.threads, "Threads for one run")
      ->check(count);
  add("--tensorflow_session_parallelism", flags.session_threads, "The same")->check(count);
  add("--mixed_precision", flags.mixed_precision, "Multiply in these numbers")
      ->check(CLI::IsMember({"bfloat16"}));

  app.option_defaults()->group("Only in Anabranch");
  serve::Limits& limits = options.limits;
  const auto size = CLI::AsSizeValue(false).description("");
  const auto positive = CLI::Range(1e-3, 1e9).description("");
  add("--host", options.host, "Where to listen. Default: every interface");
  add("--allowed_model_folder", source.allowed_folders, "A client's config may name models in it")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->allow_extra_args(false)
      ->default_str("");
  add("--restrict_models", options.versions.model.is_restricted, "Confine each to its own folder");
  add("--rest_api_plaintext", flags.is_rest_plain, "Use TLS only for gRPC");
  add("--max_request_bytes", limits.body_bytes, "Of one request")->transform(size);
  add("--max_queue_bytes", limits.queue_bytes, "Of all requests under way")->transform(size);
  add("--max_queue_length", limits.queue_length, "Requests under way")->check(positive);
  add("--max_connections", limits.connections, "To REST")->check(positive);
  add("--client_timeout_seconds", limits.client_seconds, "For a client to send its request")
      ->check(positive);
  add("--shutdown_timeout_seconds", limits.shutdown_seconds, "For requests to end after SIGTERM")
      ->check(amount);
}

void Complete(const ServingFlags& flags, serve::ServerOptions& options) {
  if (flags.uses_alts)
    throw Error(TF_UNIMPLEMENTED, "ALTS is not supported. Use --ssl_config_file.");
  if (options.source.path.empty() && options.source.config_file.empty())
    throw BadInput("give --model_base_path or --model_config_file");
  if (flags.grpc_port == 0 && flags.rest_port == 0 && options.grpc_socket.empty())
    throw BadInput("give --port, --rest_api_port or --grpc_socket_path");
  if (!options.batches && !options.batching_file.empty())
    throw BadInput("--batching_parameters_file needs --enable_batching");
  if (flags.grpc_port != 0) options.grpc_port = flags.grpc_port;
  if (flags.rest_port != 0) options.rest_port = flags.rest_port;
  options.limits.request_seconds = flags.rest_timeout_ms / 1e3;
  options.source.retry_seconds = flags.retry_micros / 1e6;
  options.workers = std::max(flags.rest_threads, flags.grpc_threads);
  options.tls.covers_rest = !flags.is_rest_plain;
  ModelOptions& model = options.versions.model;
  if (flags.session_threads > 0) model.threads = flags.session_threads;
  if (!flags.tags.empty()) model.tags = Split(flags.tags, ',');
  if (!flags.mixed_precision.empty()) model.precision = "bf16";
}

}  // namespace

int ModelServerMain(int argc, char** argv) {
  CLI::App app("Serves models with TensorFlow Serving's protocols.", "tensorflow_model_server");
  app.set_version_flag("--version", fmt::format("TensorFlow ModelServer: {0} (Anabranch {1})\n"
                                                "TensorFlow Library: {0}",
                                                TF_Version(), AB_Version()));
  app.allow_extras();
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  serve::ServerOptions options;
  ServingFlags flags;
  AddServingFlags(app, options, flags);

  // In a script, "--flag=$UNSET" leaves the default. The parser takes its words last first.
  std::vector<std::string> words(std::reverse_iterator(argv + argc),
                                 std::reverse_iterator(argv + 1));
  std::erase_if(words, [](const std::string& word) { return word.find('=') + 1 == word.size(); });
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  std::set<std::string> seen;
  for (const std::string& word : app.remaining()) {
    const std::string name = word.substr(0, word.find('='));
    // The health service is always on.
    if (name != "--enable_grpc_healthcheck_service" && seen.insert(name).second)
      PrintNote(fmt::format("warning: {} has no effect here", name));
  }
  Complete(flags, options);
  LoadServerModule().serve(options);
  return 0;
}

}  // namespace anabranch::cli
