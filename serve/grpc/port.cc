// PredictionService takes no thread for a call: one thread receives, and the workers answer.
#include "serve/grpc/port.h"

#include <absl/strings/numbers.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/async_unary_call.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "serve/grpc/control.h"
#include "serve/models/report.h"
#include "serve/protocol/prediction_service.h"

namespace anabranch::serve {
namespace {

// Its methods take and give bytes, so that the workers do the parsing.
struct PredictionService final : grpc::Service {
  explicit PredictionService(const Services& all) : services(all) {
    for (int index = 0; const PredictionMethod& method : PredictionMethods()) {
      AddMethod(new grpc::internal::RpcServiceMethod(
          method.path, grpc::internal::RpcMethod::NORMAL_RPC, nullptr));
      MarkMethodRaw(index++);
    }
  }
  using grpc::Service::RequestAsyncUnary;

  const Services services;
};

class Call final : public Request, public std::enable_shared_from_this<Call> {
 public:
  // What a completion queue gives back. It keeps its call alive until then.
  struct Event {
    // Under a lock of our own, as ThreadSanitizer cannot see the queue's.
    std::shared_ptr<Call> Keep(std::shared_ptr<Call> other) {
      const std::lock_guard lock(mutex);
      return std::exchange(call, std::move(other));
    }

    void Happen(bool is_ok) {
      const std::shared_ptr<Call> kept = Keep(nullptr);
      if (handle != nullptr) (*kept.*handle)(is_ok);
    }

    void (Call::*handle)(bool is_ok) = nullptr;
    std::shared_ptr<Call> call{};
    std::mutex mutex{};
  };

  Call(PredictionService& service, int index, grpc::ServerCompletionQueue& queue)
      : Request(service.services.load, "GRPC"), service_(service), index_(index), queue_(queue) {}

  static void Expect(PredictionService& service, int index, grpc::ServerCompletionQueue& queue) {
    const auto call = std::make_shared<Call>(service, index, queue);
    call->arrived_.Keep(call);
    call->ended_.Keep(call);
    call->context_.AsyncNotifyWhenDone(&call->ended_);
    service.RequestAsyncUnary(index, &call->context_, &call->payload_, &call->writer_, &queue,
                              &queue, &call->arrived_);
  }

  void Answer(Reply reply) override {
    answered_.Keep(shared_from_this());
    if (reply.code != TF_OK) return writer_.FinishWithError(ToGrpc(reply), &answered_);
    auto* owned = new std::string(std::move(reply.bytes));
    const grpc::Slice slice(
        owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
        owned);
    writer_.Finish({&slice, 1}, grpc::Status::OK, &answered_);
  }

 private:
  void OnArrival(bool is_ok) {
    // A call that never began never ends either.
    if (!is_ok) return ended_.Happen(false);
    Expect(service_, index_, queue_);
    const PredictionMethod& chosen = PredictionMethods()[index_];
    method = chosen.name;
    service_.services.dispatcher.Submit(shared_from_this(), payload_.Length(),
                                        [this, &chosen](const Decoding& decoding) {
                                          grpc::ByteBuffer payload;
                                          payload.Swap(&payload_);
                                          grpc::ProtoBufferReader bytes(&payload);
                                          return chosen.decode(bytes, decoding);
                                        });
  }

  // After the answer, or before it when the deadline passes or the client goes.
  void OnEnd(bool /*is_ok*/) { is_abandoned = true; }

  PredictionService& service_;
  const int index_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  grpc::ByteBuffer payload_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_{&context_};
  Event arrived_{&Call::OnArrival};
  Event ended_{&Call::OnEnd};
  Event answered_;
};

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const api::SSLConfig& tls) {
  if (tls.server_key().empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls.client_verify() ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                          : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_root_certs = tls.custom_ca();
  options.pem_key_cert_pairs = {{tls.server_key(), tls.server_cert()}};
  return grpc::SslServerCredentials(options);
}

void SetLimits(const ServerOptions& options, grpc::ServerBuilder& builder) {
  constexpr int kMostControlThreads = 128;
  const Limits& limits = options.limits;
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(std::min<size_t>(limits.body_bytes, INT32_MAX)));
  // Those that are still arriving count here, and not yet in the queue.
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .Resize(2 * std::max(limits.queue_bytes, limits.body_bytes))
                               .SetMaxThreads(kMostControlThreads));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             static_cast<int>(1000 * limits.client_seconds));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  for (const std::string& argument : data::Split(options.grpc_arguments, ',')) {
    if (argument.empty()) continue;
    const size_t sign = argument.find('=');
    if (sign == std::string::npos) throw BadInput("{} is no NAME=VALUE", Quoted(argument));
    const std::string value = argument.substr(sign + 1);
    if (int number = 0; absl::SimpleAtoi(value, &number)) {
      builder.AddChannelArgument(argument.substr(0, sign), number);
    } else {
      builder.AddChannelArgument(argument.substr(0, sign), value);
    }
  }
}

class GrpcPort final : public Port {
 public:
  explicit GrpcPort(const Services& services)
      : prediction_(services), control_(ControlServices(services)) {
    constexpr unsigned kCoresForEachQueue = 8;
    constexpr int kCallsExpected = 8;
    const ServerOptions& options = services.options;
    grpc::ServerBuilder builder;
    SetLimits(options, builder);
    const std::string host = options.host.empty() ? "::" : options.host;
    const std::string address =
        fmt::format(fmt::runtime(host.find(':') == std::string::npos ? "{}:{}" : "[{}]:{}"), host,
                    options.grpc_port.value_or(0));
    const auto credentials = CredentialsFor(services.tls);
    if (options.grpc_port) builder.AddListeningPort(address, credentials, &number_);
    if (!options.grpc_socket.empty())
      builder.AddListeningPort("unix:" + options.grpc_socket, credentials);
    builder.RegisterService(&prediction_);
    for (const auto& service : control_) builder.RegisterService(service.get());
    while (queues_.size() <= std::thread::hardware_concurrency() / kCoresForEachQueue)
      queues_.push_back(builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (!server_) {
      throw Failure(
          TF_UNAVAILABLE, "cannot listen for gRPC on {}. Choose a port that is free{}.",
          options.grpc_port ? address : options.grpc_socket,
          services.tls.server_key().empty() ? "" : ", and check the key and certificates");
    }
    for (const auto& queue : queues_) {
      for (int i = 0; i < kCallsExpected * std::ssize(PredictionMethods()); ++i)
        Call::Expect(prediction_, i / kCallsExpected, *queue);
      threads_.emplace_back([&own = *queue] {
        void* event = nullptr;
        for (bool is_ok = false; own.Next(&event, &is_ok);)
          static_cast<Call::Event*>(event)->Happen(is_ok);
      });
    }
  }

  ~GrpcPort() override {
    GrpcPort::Close(Clock::now());
    for (const auto& queue : queues_) queue->Shutdown();
    for (std::thread& thread : threads_) thread.join();
    server_.reset();
  }

  int number() const override { return number_; }

  void Close(Clock::time_point deadline) override {
    server_->Shutdown(std::chrono::system_clock::now() + (deadline - Clock::now()));
  }

 private:
  PredictionService prediction_;
  const std::vector<std::unique_ptr<grpc::Service>> control_;
  int number_ = 0;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Port> ListenForGrpc(const Services& services) {
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  return std::make_unique<GrpcPort>(services);
}

}  // namespace anabranch::serve
