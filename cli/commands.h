// The subcommands. Each prints its result, or throws.
#pragma once

#include <anabranch/anabranch.h>

#include <string>
#include <vector>

#include "cli/terminal.h"
#include "data/common/server_module.h"
#include "data/read/source.h"

namespace anabranch::cli {

struct ClusterArguments {
  std::string file;
  std::string tls_folder;
  std::string timeout;
};

struct WorkerArguments {
  ClusterArguments cluster;
  std::string job;
  int task = -1;
  ContextOptions options;
  std::string folder;
  std::string listen_host;
  bool is_insecure = false;
};

struct ModelArguments {
  std::string path;
  std::string signature;
  ModelOptions options{.is_restricted = true};
  int replicas = 1;
  ClusterArguments cluster;
};

struct InspectArguments {
  ModelArguments model;
  bool json = false;
  bool plan = false;
  std::string graph_file;
  std::vector<std::string> shapes;
};

struct InputArguments {
  std::vector<std::string> files;    // "[NAME=]FILE"
  std::vector<std::string> columns;  // "[NAME=]COLUMN,..."
  SourceOptions reading;
};

struct RunArguments {
  ModelArguments model;
  InputArguments input;
  std::string output;
  std::string format;
  int64_t batch_size = 0;  // Zero: as suits the files and the model.
  int64_t top = 0;
  bool softmax = false;
  std::string labels;
};

struct BenchArguments {
  ModelArguments model;
  std::vector<std::string> shapes;
  double seconds = 2;
  bool profile = false;
  std::string trace_file;
  bool json = false;
};

struct TrainArguments {
  ModelArguments model;
  InputArguments input;
  std::string labels;
  std::vector<std::string> label_columns;
  std::vector<std::string> validation;
  std::string validation_labels;
  bool has_new_head = false;
  std::vector<std::string> class_weights;
  std::string output_folder;
  TrainerOptions trainer;
  FitOptions fit;
  bool is_alone = false;  // Whatever launcher has started it.
};

struct ConvertArguments {
  ModelArguments model;
  std::string output;
  std::vector<std::string> shapes;
};

struct QuantizeArguments {
  ModelArguments model;
  InputArguments input;
  std::string output_folder;
  double max_error = 0.025;
  int64_t rows = 256;
  int64_t batch_size = 8;
  bool json = false;
};

struct ServeArguments {
  ModelArguments model;
  std::string name;
  int rest_port = 8501;
  std::optional<int> grpc_port;
  serve::ServerOptions server;
};

void Serve(const ServeArguments& arguments);
void Quantize(const QuantizeArguments& arguments);
void Convert(const ConvertArguments& arguments);
void Inspect(const InspectArguments& arguments);
void Run(const RunArguments& arguments);
void Train(const TrainArguments& arguments);
void Work(const WorkerArguments& arguments);
void Bench(const BenchArguments& arguments);

// Runs the command that the arguments name, and returns the exit status.
int Main(int argc, char** argv);

}  // namespace anabranch::cli
