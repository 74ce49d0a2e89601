// remote/transport.h on gRPC. It uses the method handlers that generated code does, with raw bytes.
#include <grpc/support/log.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <chrono>
#include <mutex>

#include "base/os/export.h"
#include "remote/transport.h"

namespace ab::remote {
namespace {

using grpc::ByteBuffer;
using grpc::internal::RpcMethod;
using SystemClock = std::chrono::system_clock;

ByteBuffer ToBuffer(std::string bytes) {
  auto* owned = new std::string(std::move(bytes));
  const grpc::Slice slice(
      owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owned);
  return {&slice, 1};
}

std::string ToBytes(const ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (!buffer.Dump(&slices).ok()) return bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices)
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return bytes;
}

Reply FailureOf(const grpc::Status& status) {
  if (status.ok()) return {grpc::UNAVAILABLE, "the stream has ended"};
  return {status.error_code(), status.error_message()};
}

class GrpcStream final : public Stream {
 public:
  GrpcStream(std::shared_ptr<grpc::Channel> channel, const char* method)
      : channel_(std::move(channel)) {
    context_.set_initial_metadata_corked(
        true);  // So that nothing blocks before it can be cancelled.
    stream_.reset(grpc::internal::ClientReaderWriterFactory<ByteBuffer, ByteBuffer>::Create(
        channel_.get(), {method, RpcMethod::BIDI_STREAMING}, &context_));
  }
  ~GrpcStream() override { context_.TryCancel(); }

  // A failure shows when the reply is read.
  void Write(std::string request) override {
    const std::lock_guard lock(writing_);
    if (failure_.code == 0) stream_->Write(ToBuffer(std::move(request)));
  }

  Reply Read() override {
    ByteBuffer reply;
    if (failure_.code == 0 && stream_->Read(&reply)) return {0, ToBytes(reply)};
    const std::lock_guard lock(writing_);
    if (failure_.code == 0) failure_ = FailureOf(stream_->Finish());
    return failure_;
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>> stream_;
  std::mutex writing_;
  Reply failure_;
};

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(const std::string& address, const Tls& tls) {
    constexpr int kRetryMs = 100;
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kRetryMs);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kRetryMs);
    channel_ = grpc::CreateCustomChannel(
        address,
        tls.authority.empty() ? grpc::InsecureChannelCredentials()
                              : grpc::SslCredentials({tls.authority, tls.key, tls.certificate}),
        arguments);
  }

  Reply Call(const char* method, std::string request, double seconds, bool patient,
             const std::function<bool()>& gives_up) override {
    grpc::ClientContext context;
    context.set_wait_for_ready(patient);
    context.set_deadline(SystemClock::now() +
                         std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000)));
    grpc::CompletionQueue queue;
    const auto call = grpc::GenericStub(channel_).PrepareUnaryCall(
        &context, method, ToBuffer(std::move(request)), &queue);
    ByteBuffer reply;
    grpc::Status status;
    call->StartCall();
    call->Finish(&reply, &status, this);
    void* tag = nullptr;
    bool ok = false;
    while (queue.AsyncNext(&tag, &ok, SystemClock::now() + std::chrono::milliseconds(5)) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (gives_up && gives_up()) context.TryCancel();
    }
    return status.ok() ? Reply{0, ToBytes(reply)} : FailureOf(status);
  }

  std::unique_ptr<Stream> Open(const char* method) override {
    return std::make_unique<GrpcStream>(channel_, method);
  }

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

// On the wire, a single call is a stream of one request.
class GrpcListener final : public Listener, public grpc::Service {
 public:
  GrpcListener(const std::string& address, const Tls& tls, const std::vector<Method>& methods) {
    for (const Method& method : methods) {
      const auto serve = [method](GrpcListener*, grpc::ServerContext* context, Requests* requests) {
        return Serve(method, *context, *requests);
      };
      AddMethod(new grpc::internal::RpcServiceMethod(
          method.name, RpcMethod::BIDI_STREAMING,
          new grpc::internal::BidiStreamingHandler<GrpcListener, ByteBuffer, ByteBuffer>(serve,
                                                                                         this)));
    }
    grpc::SslServerCredentialsOptions mutual(
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    mutual.pem_root_certs = tls.authority;
    mutual.pem_key_cert_pairs = {{tls.key, tls.certificate}};
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(-1);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddListeningPort(address,
                             tls.authority.empty() ? grpc::InsecureServerCredentials()
                                                   : grpc::SslServerCredentials(mutual),
                             &port_);
    server_ = builder.RegisterService(this).BuildAndStart();
  }
  ~GrpcListener() override {
    if (server_) server_->Shutdown(SystemClock::now());
  }

  int port() const override { return server_ ? port_ : 0; }

 private:
  using Requests = grpc::ServerReaderWriter<ByteBuffer, ByteBuffer>;

  static grpc::Status Serve(const Method& method, grpc::ServerContext& context,
                            Requests& requests) {
    // A longer message would not fit the metadata that carries it.
    constexpr size_t kLongestError = 2000;
    const std::function<bool()> is_cancelled = [&] { return context.IsCancelled(); };
    for (ByteBuffer request; requests.Read(&request);) {
      Reply reply = method.handle(ToBytes(request), is_cancelled);
      if (reply.code != 0)
        return {static_cast<grpc::StatusCode>(reply.code), reply.bytes.substr(0, kLongestError)};
      if (!requests.Write(ToBuffer(std::move(reply.bytes)))) break;
    }
    return grpc::Status::OK;
  }

  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

std::unique_ptr<Channel> Connect(const std::string& address, const Tls& tls) {
  return std::make_unique<GrpcChannel>(address, tls);
}

std::unique_ptr<Listener> Listen(const std::string& address, const Tls& tls,
                                 const std::vector<Method>& methods) {
  auto listener = std::make_unique<GrpcListener>(address, tls, methods);
  return listener->port() == 0 ? nullptr : std::move(listener);
}

}  // namespace
}  // namespace ab::remote

extern "C" AB_EXPORT const ab::remote::Transport* AB_GrpcModule1() {
  static constexpr ab::remote::Transport kTransport{&ab::remote::Connect, &ab::remote::Listen};
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  grpc_init();  // For good: shutting down between channels would only cost time.
  return &kTransport;
}
