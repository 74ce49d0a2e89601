#include "cli/cluster.h"

#include <cstdlib>
#include <fstream>

#include "base/os/program.h"
#include "base/os/service.h"
#include "cli/terminal.h"
#include "data/common/json.h"
#include "data/run/replica_devices.h"

namespace anabranch::cli {
namespace {

// The file, or with no file TF_CONFIG, in the form of TF_CONFIG.
Json ReadConfig(const std::string& path) {
  const char* variable = std::getenv("TF_CONFIG");
  if (path.empty() && variable == nullptr) throw BadInput("give --cluster FILE, or set TF_CONFIG");
  std::ifstream file(path);
  if (!path.empty() && !file) throw BadInput("cannot read {}", path);
  const Json json =
      path.empty() ? Json::parse(variable, nullptr, false) : Json::parse(file, nullptr, false);
  return json.contains("cluster") ? json : Json{{"cluster", json}};
}

Cluster ClusterIn(const Json& config, const std::string& path) {
  try {
    return config.at("cluster").get<Cluster>();
  } catch (const Json::exception&) {
    throw BadInput(R"({} is no cluster. Write it like {{"worker": ["host1:2222", "host2:2222"]}}.)",
                   path.empty() ? "TF_CONFIG" : path);
  }
}

// The library reads these settings from the environment.
void Export(const char* variable, const std::string& value) {
  if (!value.empty()) os::SetVariable(variable, value);
}

std::vector<std::string> DevicesFor(const Context& context, const ModelArguments& arguments,
                                    const Model& model) {
  if (arguments.cluster.file.empty()) return data::ReplicaDevices(model, context);
  Export("ANABRANCH_TLS", arguments.cluster.tls_folder);
  Export("ANABRANCH_TIMEOUT", arguments.cluster.timeout);
  return Connect(context, ClusterIn(ReadConfig(arguments.cluster.file), arguments.cluster.file));
}

}  // namespace

Placement::Placement(const ModelArguments& arguments, const Model& model)
    : context({.cpus = arguments.replicas, .threads = arguments.options.threads}),
      device(context, DevicesFor(context, arguments, model)) {}

void Work(const WorkerArguments& arguments) {
  const Json config = ReadConfig(arguments.cluster.file);
  const Cluster cluster = ClusterIn(config, arguments.cluster.file);
  const Json own = config.value("task", Json::object());
  const std::string job = arguments.job.empty() ? own.value("type", "worker") : arguments.job;
  const int task = arguments.task >= 0 ? arguments.task : own.value("index", 0);
  Export("ANABRANCH_TLS", arguments.cluster.tls_folder);
  Export("ANABRANCH_TIMEOUT", arguments.cluster.timeout);
  Export("ANABRANCH_WORKER_FOLDER", arguments.folder);
  Export("ANABRANCH_LISTEN", arguments.listen_host);
  Export("ANABRANCH_INSECURE", arguments.is_insecure ? "1" : "");

  os::CatchStopRequests();
  const Server server(cluster, job, task, arguments.options);
  fmt::print("/job:{}/task:{} listens on {}\n", Printable(job), task, Printable(server.target()));
  std::fflush(stdout);
  while (!os::AwaitStopRequest(std::chrono::hours(1))) continue;
}

}  // namespace anabranch::cli
