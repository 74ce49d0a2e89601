// What the module that serve/ makes offers the command line. docs/serving.md explains each option.
#pragma once

#include <anabranch/anabranch.h>

#include <optional>
#include <string>
#include <vector>

namespace anabranch::serve {

// How each version is loaded.
struct VersionOptions {
  ModelOptions model;
  std::string default_signature;
  int replicas = 1;
  bool warms_up = true;
  bool checks_method_names = false;
};

// Which models are served.
struct SourceOptions {
  std::string config_file;
  // Without a config file.
  std::string name = "default";
  std::string path;
  // The path may be a model itself, and one that does not load ends the program.
  bool is_any_model = false;

  double config_poll_seconds = 0;  // Zero, here and below: never again.
  double folder_poll_seconds = 1;
  int load_retries = 5;
  double retry_seconds = 60;
  bool allows_early_labels = false;
  std::vector<std::string> allowed_folders;
};

struct Limits {
  size_t body_bytes = size_t{128} << 20;
  size_t queue_bytes = size_t{512} << 20;
  size_t queue_length = 1024;
  size_t connections = 4096;
  double client_seconds = 10;
  double request_seconds = 30;  // For REST. A gRPC client sets its own.
  double shutdown_seconds = 30;
};

struct TlsFiles {
  std::string config_file;
  // Without a config file.
  std::string certificate;
  std::string key;
  std::string client_authority;
  bool covers_rest = true;
};

struct ServerOptions {
  VersionOptions versions;
  SourceOptions source;
  Limits limits;
  TlsFiles tls;

  std::string host;              // Empty: every interface.
  std::optional<int> rest_port;  // Zero: any that is free.
  std::optional<int> grpc_port;
  std::string grpc_socket;
  std::string grpc_arguments;
  bool allows_other_origins = false;
  bool answers_in_tensor_content = false;

  int workers = 0;  // Zero: two for each core.
  bool batches = false;
  std::string batching_file;
  bool has_metrics = false;
  std::string monitoring_file;
};

struct ServerModule {
  // Returns after SIGTERM or SIGINT, or throws if it cannot start.
  void (*serve)(const ServerOptions& options);
};

}  // namespace anabranch::serve

namespace anabranch::data {

const serve::ServerModule& LoadServerModule();

}  // namespace anabranch::data
