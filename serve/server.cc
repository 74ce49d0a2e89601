// Puts the server together, and takes it apart at a signal.

#include <future>

#include "base/os/export.h"
#include "base/os/pages.h"
#include "base/os/service.h"
#include "serve/grpc/port.h"
#include "serve/http/port.h"
#include "serve/models/config.h"
#include "serve/models/report.h"
#include "serve/protocol/json_writer.h"
#include "serve/protocol/warm_up.h"

namespace anabranch::serve {
namespace {

// Meanwhile it gives the system what a burst of large requests has left in the heaps.
void AwaitSignal(const Load& load) {
  constexpr size_t kWorthReturning = 32 << 20;
  for (size_t peak = 0; !os::AwaitStopRequest(std::chrono::seconds(1));) {
    const size_t bytes = load.bytes;
    peak = std::max(peak, bytes);
    if (peak < kWorthReturning || bytes > peak / 4) continue;
    os::TrimHeap();
    peak = bytes;
  }
}

api::SSLConfig ReadTls(const TlsFiles& files) {
  auto tls = ReadConfig<api::SSLConfig>(files.config_file);
  if (!files.key.empty()) {
    tls.set_server_key(ReadWhole(files.key));
    tls.set_server_cert(ReadWhole(files.certificate));
    tls.set_client_verify(!files.client_authority.empty());
    if (tls.client_verify()) tls.set_custom_ca(ReadWhole(files.client_authority));
  }
  const bool is_wanted = !files.config_file.empty() || !files.key.empty();
  if (is_wanted && (tls.server_key().empty() || tls.server_cert().empty()))
    throw BadInput("TLS needs both a server_key and a server_cert");
  if (tls.client_verify() == tls.custom_ca().empty() && is_wanted) {
    if (tls.client_verify()) throw BadInput("to verify clients, TLS needs a custom_ca");
    Log("warning: without client_verify, the custom_ca is not used and any client may connect");
  }
  return tls;
}

std::string MetricsPath(const ServerOptions& options) {
  const auto config =
      ReadConfig<api::MonitoringConfig>(options.monitoring_file).prometheus_config();
  if (!options.has_metrics && !config.enable()) return "";
  return config.path().empty() ? "/monitoring/prometheus/metrics" : config.path();
}

std::optional<Batching> BatchingFor(const ServerOptions& options) {
  if (!options.batches) return std::nullopt;
  const auto parameters = ReadConfig<api::BatchingParameters>(options.batching_file);
  if (parameters.batch_timeout_micros().value() > 0)
    Log("warning: batch_timeout_micros has no effect here: a batch never waits to fill up");
  return Batching(parameters, options.versions.replicas);
}

LoadVersion LoadingWith(const VersionOptions& options, Metrics& metrics) {
  return [&](const std::string& name, int64_t number, const std::string& path) {
    const ShouldStop should_stop = [] { return os::AwaitStopRequest({}); };
    try {
      if (should_stop()) throw Error(TF_CANCELLED, "the server is stopping");
      const auto version = std::make_shared<Version>(name, number, path, options, should_stop);
      if (options.warms_up) WarmUp(version, should_stop);
      metrics.CountLoad(name, true);
      return version;
    } catch (const std::exception&) {
      metrics.CountLoad(name, false);
      throw;
    }
  };
}

std::string CurlLine(const Services& services, const std::string& site) {
  constexpr size_t kLongestBody = 400;
  const ServerOptions& options = services.options;
  std::string curl = "curl";
  if (!options.tls.key.empty()) curl += " --cacert CA.pem";
  if (!options.tls.client_authority.empty()) curl += " --cert CLIENT.pem --key CLIENT.key";
  const std::string url = site + "/v1/models/" + options.source.name;
  try {
    api::ModelSpec spec;
    spec.set_name(options.source.name);
    std::string body = ExampleInJson(services.catalog.Find(spec)->endpoint("", TF_NOT_FOUND));
    if (body.size() > kLongestBody || body.find('\'') != std::string::npos)
      return fmt::format("{0} -s {1}/example | {0} -d @- {1}:predict", curl, url);
    return fmt::format("{} -d '{}' {}:predict", curl, body, url);
  } catch (const Error&) {
    return fmt::format("{} {}/metadata", curl, url);
  }
}

void Announce(const Services& services, const Port* rest, const Port* grpc) {
  const ServerOptions& options = services.options;
  const std::string host = options.host.empty()                          ? "0.0.0.0"
                           : options.host.find(':') == std::string::npos ? options.host
                                                                         : "[" + options.host + "]";
  const bool is_secure = !services.tls.server_key().empty() && options.tls.covers_rest;
  const std::string site =
      rest == nullptr ? ""
                      : fmt::format("http{}://{}:{}", is_secure ? "s" : "", host, rest->number());
  if (!options.source.is_any_model) {
    if (options.grpc_port) Log("gRPC listens on {}:{}", host, grpc->number());
    if (!options.grpc_socket.empty()) Log("gRPC listens on {}", options.grpc_socket);
    if (rest != nullptr) Log("REST listens on {}", site);
    return;
  }
  fmt::print("Serving {} on {}, and over gRPC on {}:{}. Try:\n\n  {}\n\n", options.source.name,
             site, host, grpc->number(), data::Printable(CurlLine(services, site)));
  std::fflush(stdout);
}

void Serve(const ServerOptions& options) {
  os::CatchStopRequests();
  os::AllowMoreOpenFiles();
  google::protobuf::SetLogHandler(nullptr);  // It would log each request that has bad UTF-8.
  const api::SSLConfig tls = ReadTls(options.tls);
  const std::string metrics_path = MetricsPath(options);
  std::optional<Batching> batching = BatchingFor(options);

  Load load{options.limits};
  Metrics metrics(load);
  Catalog catalog;
  Loader loader(options.source, LoadingWith(options.versions, metrics), catalog);
  // The workers must end before the ports do, as they answer through them.
  std::unique_ptr<Port> rest;
  std::unique_ptr<Port> grpc;
  Dispatcher dispatcher(options, std::move(batching), catalog, metrics);
  const Services services{options, tls, catalog, loader, dispatcher, metrics, load};
  const auto close = [&](double seconds) {
    catalog.BeginToStop();
    const Clock::time_point deadline = Clock::now() + DurationOf(seconds);
    std::future<void> other = std::async(std::launch::async, [&] {
      if (grpc) grpc->Close(deadline);
    });
    if (rest) rest->Close(deadline);
    other.get();
  };
  try {
    if (options.rest_port) rest = ListenForRest(services, metrics_path);
    if (options.grpc_port || !options.grpc_socket.empty()) grpc = ListenForGrpc(services);
    Announce(services, rest.get(), grpc.get());
  } catch (const std::exception&) {
    close(0);
    throw;
  }
  AwaitSignal(load);
  Log("stopping, with {} requests to finish", load.requests.load());
  close(options.limits.shutdown_seconds);
}

}  // namespace
}  // namespace anabranch::serve

extern "C" AB_EXPORT const anabranch::serve::ServerModule anabranch_server_1 = {
    anabranch::serve::Serve};
