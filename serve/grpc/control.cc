#include "serve/grpc/control.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>

#include "serve/models/report.h"
#include "serve/schema/health.pb.h"

namespace anabranch::serve {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::internal::RpcMethod;
using grpc::internal::RpcServiceMethod;

// It adds its methods as generated code does.
class BlockingService : public grpc::Service {
 protected:
  template <class In, class F>
  void Add(const char* path, F handle) {
    using Out = std::invoke_result_t<F, const In&>;
    const auto guarded = [handle](BlockingService*, grpc::ServerContext*, const In* in, Out* out) {
      try {
        *out = handle(*in);
        return grpc::Status::OK;
      } catch (const std::exception&) {
        return ToGrpc(CurrentFailure());
      }
    };
    AddMethod(new RpcServiceMethod(
        path, RpcMethod::NORMAL_RPC,
        new grpc::internal::RpcMethodHandler<BlockingService, In, Out>(guarded, this)));
  }
};

class ModelService final : public BlockingService {
 public:
  explicit ModelService(const Services& services) {
    Add<api::GetModelStatusRequest>(
        "/tensorflow.serving.ModelService/GetModelStatus",
        [&catalog = services.catalog](const auto& in) { return catalog.Status(in.model_spec()); });
    Add<api::ReloadConfigRequest>(
        "/tensorflow.serving.ModelService/HandleReloadConfigRequest",
        [&loader = services.loader](const auto& in) { return Reload(loader, in.config()); });
  }

 private:
  static api::ReloadConfigResponse Reload(Loader& loader,
                                          const api::ModelServerConfig& config) try {
    loader.Reload(config);
    Log("a client has reloaded the config");
    api::ReloadConfigResponse response;
    response.mutable_status();
    return response;
  } catch (const Error& error) {
    Log("a client's config has failed: {}", error.what());
    throw;
  }
};

class HealthService final : public BlockingService {
 public:
  explicit HealthService(const Catalog& catalog) : catalog_(catalog) {
    Add<HealthCheckRequest>("/grpc.health.v1.Health/Check", [this](const auto& in) {
      HealthCheckResponse response = StatusOf(in.service());
      if (response.status() != HealthCheckResponse::SERVICE_UNKNOWN) return response;
      throw Failure(TF_NOT_FOUND, "{} is no service and no model", Quoted(in.service()));
    });
    AddMethod(new RpcServiceMethod(
        "/grpc.health.v1.Health/Watch", RpcMethod::SERVER_STREAMING,
        new grpc::internal::ServerStreamingHandler<HealthService, HealthCheckRequest,
                                                   HealthCheckResponse>(&HealthService::Watch,
                                                                        this)));
  }

 private:
  HealthCheckResponse StatusOf(const std::string& name) const {
    const bool is_whole = name.empty() || name == "tensorflow.serving.PredictionService" ||
                          name == "tensorflow.serving.ModelService" ||
                          name == "PredictionService" || name == "ModelService";
    const std::optional<bool> is_ready = is_whole ? catalog_.IsReady() : catalog_.IsReady(name);
    HealthCheckResponse response;
    response.set_status(!is_ready   ? HealthCheckResponse::SERVICE_UNKNOWN
                        : *is_ready ? HealthCheckResponse::SERVING
                                    : HealthCheckResponse::NOT_SERVING);
    return response;
  }

  // Each holds a thread, and some must be left for the other methods.
  grpc::Status Watch(grpc::ServerContext* context, const HealthCheckRequest* in,
                     grpc::ServerWriter<HealthCheckResponse>* out) {
    constexpr int kMostWatchers = 96;
    constexpr std::chrono::milliseconds kInterval{100};
    const bool has_room = ++watchers_ <= kMostWatchers;
    for (int last = -1; has_room && !context->IsCancelled();) {
      const bool is_stopping = catalog_.is_stopping();
      const HealthCheckResponse now = StatusOf(in->service());
      if (std::exchange(last, now.status()) != now.status()) out->Write(now);
      if (is_stopping) break;
      std::this_thread::sleep_for(kInterval);
    }
    --watchers_;
    return {grpc::UNAVAILABLE, has_room ? "the server is stopping" : "too many clients watch"};
  }

  const Catalog& catalog_;
  std::atomic<int> watchers_ = 0;
};

}  // namespace

grpc::Status ToGrpc(const Reply& failure) {
  // A longer message would not fit the metadata that carries it.
  constexpr size_t kLongest = 2000;
  return {static_cast<grpc::StatusCode>(failure.code),
          data::Printable(failure.bytes.substr(0, kLongest))};
}

std::vector<std::unique_ptr<grpc::Service>> ControlServices(const Services& services) {
  std::vector<std::unique_ptr<grpc::Service>> all;
  all.push_back(std::make_unique<ModelService>(services));
  all.push_back(std::make_unique<HealthService>(services.catalog));
  return all;
}

}  // namespace anabranch::serve
