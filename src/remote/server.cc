#include "remote/server.h"

#include <algorithm>

#include "base/os/process.h"
#include "base/start_thread.h"
#include "parallel/rendezvous.h"
#include "remote/membership.h"

namespace ab::remote {
namespace {

bool IsLoopback(const std::string& host) {
  return host == "localhost" || host == "[::1]" || os::IsLoopbackIpv4(host);
}

std::set<std::string> TasksOf(const ServerDef& cluster) {
  std::set<std::string> tasks;
  for (const auto& each : cluster.addresses) tasks.insert(each.first);
  return tasks;
}

// `handle(request, is_cancelled)` gives the response, or throws.
template <class Request, class F>
Method MethodOf(const char* name, F handle) {
  return {name,
          [handle](const std::string& bytes, const std::function<bool()>& is_cancelled) -> Reply {
            try {
              return {0, Encode(handle(Decode<Request>(bytes), is_cancelled))};
            } catch (...) {
              const Error error = CurrentError();
              return {static_cast<int>(error.code()), error.message()};
            }
          }};
}

// The same for `handle(request, environment)`, which waits.
template <class Request, class F>
Method WaitingMethodOf(const char* name, F handle) {
  return MethodOf<Request>(name, [handle](const Request& request,
                                          const std::function<bool()>& is_cancelled) {
    Cancellation cancellation(is_cancelled);
    return handle(request, Environment{.files = FileAccess::None(), .cancellation = &cancellation});
  });
}

}  // namespace

Server::Server(ServerDef cluster, Settings settings)
    : cluster_(std::move(cluster)),
      settings_(std::move(settings)),
      leader_(std::make_shared<Leader>(TasksOf(cluster_))),
      address_(cluster_.AddressOf(cluster_.task)) {
  const size_t colon = address_.rfind(':');
  Require(colon != std::string::npos, "the address '{}' needs a port, as in localhost:2222",
          address_);
  const std::string host = address_.substr(0, colon);
  const std::string port =
      cluster_.port != 0 ? std::to_string(cluster_.port) : address_.substr(colon + 1);
  address_ = host + ":" + port;
  // The name by which others know us may resolve to loopback here, or be a gateway's.
  std::string own_host = IsLoopback(host) ? host : "[::]";
  if (!settings_.listen_host.empty()) own_host = settings_.listen_host;
  listen_address_ = own_host + ":" + port;
  if (!IsLoopback(own_host) && settings_.tls.authority.empty() && !settings_.allows_insecure) {
    throw FailedPrecondition(
        "a worker runs whatever it is sent, so it does not listen on '{}' without TLS. Give it "
        "certificates with --tls or ANABRANCH_TLS, or on a network that you trust use --insecure "
        "or ANABRANCH_INSECURE=1.",
        settings_.listen_host.empty() ? address_ : listen_address_);
  }
  target_ = "grpc://" + address_;
  Grpc();
}

void Server::Start() {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) throw FailedPrecondition("a server that was stopped cannot start again");
  if (listener_) return;
  listener_ = Grpc().listen(listen_address_, settings_.tls, Methods());
  if (!listener_)
    throw Unavailable(
        "cannot listen on {}. The port may be taken, the host another, or the certificates wrong.",
        listen_address_);
  target_ = fmt::format("grpc://{}:{}", address_.substr(0, address_.rfind(':')), listener_->port());
  reaper_ = StartThread([this] { CloseSilentContexts(); });
}

void Server::Stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  std::unique_ptr<Listener> listener = std::move(listener_);
  std::thread reaper = std::move(reaper_);
  changed_.notify_all();
  lock.unlock();
  listener.reset();
  if (reaper.joinable()) reaper.join();
  CloseContexts([](uint64_t, const Client&) { return true; });
}

void Server::Join() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_stopped_ || !listener_; });
}

void Server::CloseContexts(FunctionRef<bool(uint64_t, const Client&)> is_chosen) {
  std::vector<std::shared_ptr<HostedContext>> closed;  // Freed without the lock.
  const std::lock_guard lock(mutex_);
  std::erase_if(clients_, [&](const auto& entry) {
    if (!is_chosen(entry.first, entry.second)) return false;
    closed.emplace_back(entry.second.context)->Close();
    rendezvous_->EndStep(static_cast<int64_t>(entry.first));
    return true;
  });
}

void Server::CloseSilentContexts() {
  for (std::unique_lock lock(mutex_); !is_stopped_; lock.lock()) {
    clients_.empty() ? changed_.wait(lock) : void(changed_.wait_for(lock, std::chrono::seconds(1)));
    lock.unlock();
    CloseContexts([](uint64_t, const Client& client) {
      return client.keep_alive.count() > 0 && Clock::now() - client.last_heard > client.keep_alive;
    });
  }
}

Server::Client Server::RenewLease(uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = clients_.find(id);
  if (found == clients_.end())
    throw Aborted(
        "it does not know this client. It has restarted, or has not heard from it for too long.");
  found->second.last_heard = Clock::now();
  return found->second;
}

wire::Devices Server::Devices() const {
  wire::Devices all;
  for (int i = 0; i < std::max(cluster_.config.cpu_devices, 1); ++i) {
    wire::Device& device = *all.add_devices();
    device.set_name(fmt::format("{}/device:CPU:{}", cluster_.task, i));
    device.set_device_type("CPU");
    device.set_incarnation(incarnation_);
  }
  return all;
}

void Server::Attach(HostedContext& context, const std::string& server_def, uint64_t id) const {
  ServerDef theirs(server_def);
  Require(theirs.task == cluster_.task, "this is {}, but the client takes it for {}", cluster_.task,
          theirs.task);
  Rendezvous::Of(context.shared_resources())->ShareTensorsWith(*rendezvous_);
  std::make_shared<Membership>(std::move(theirs), settings_, id, leader_)
      ->Attach(context.shared_resources());
}

wire::CreateContextResponse Server::CreateContext(const wire::CreateContextRequest& request) {
  const auto context = std::make_shared<HostedContext>(
      cluster_.config, cluster_.task,
      FileAccess::OfHost().Narrowed(
          {settings_.folder, true, "A worker reaches only the folder that --folder gives it."}));
  Attach(*context, request.server_def(), request.context_id());
  CloseContexts([&](uint64_t id, const Client&) {
    return id == request.context_id() || request.clear_existing_contexts();
  });
  const std::lock_guard lock(mutex_);
  const std::chrono::seconds keep_alive(std::min<int64_t>(request.keep_alive_secs(), INT32_MAX));
  clients_[request.context_id()] = {context, request.context_view_id(), keep_alive, Clock::now()};
  changed_.notify_all();
  wire::CreateContextResponse response;
  *response.mutable_devices() = Devices().devices();
  return response;
}

wire::TensorResponse Server::RecvTensor(const wire::RecvTensorRequest& request,
                                        Environment environment) {
  if (request.key().find(fmt::format(";{:016x};", incarnation_)) == std::string::npos ||
      !request.key().starts_with(cluster_.task + "/")) {
    throw Aborted("'{}' is to come from another task, or from this one before it restarted",
                  request.key());
  }
  environment.step_id = request.step_id();
  wire::TensorResponse response;
  response.set_tensor(EncodeTensor(rendezvous_->Receive(request.key(), environment)));
  return response;
}

std::vector<Method> Server::Methods() {
  using Cancelled = const HostedContext::Cancelled&;
  using wire::ContextRequest;
  const auto enqueue = [this](const wire::EnqueueRequest& request, Cancelled is_cancelled) {
    return RenewLease(request.context_id()).context->Enqueue(request, is_cancelled);
  };
  return {
      MethodOf<wire::Devices>(kGetStatus, [this](const auto&, Cancelled) { return Devices(); }),
      MethodOf<wire::CreateContextRequest>(
          kCreateContext,
          [this](const auto& request, Cancelled) { return CreateContext(request); }),
      MethodOf<wire::UpdateContextRequest>(kUpdateContext,
                                           [this](const auto& request, Cancelled) {
                                             Attach(*RenewLease(request.context_id()).context,
                                                    request.server_def(), request.context_id());
                                             const std::lock_guard lock(mutex_);
                                             if (clients_.contains(request.context_id()))
                                               clients_[request.context_id()].view_id =
                                                   request.context_view_id();
                                             return Devices();
                                           }),
      MethodOf<wire::EnqueueRequest>(kEnqueue, enqueue),
      MethodOf<wire::EnqueueRequest>(kStreamingEnqueue, enqueue),
      MethodOf<wire::RunComponentFunctionRequest>(
          kRunComponentFunction,
          [this](const auto& request, Cancelled is_cancelled) {
            wire::Outputs outputs =
                RenewLease(request.context_id())
                    .context->Execute(request.operation(),
                                      {request.output_num().data(),
                                       static_cast<size_t>(request.output_num_size())},
                                      is_cancelled);
            outputs.clear_devices();
            return outputs;
          }),
      MethodOf<ContextRequest>(kWaitQueueDone,
                               [this](const auto& request, Cancelled) {
                                 RenewLease(request.context_id()).context->AwaitCancelled();
                                 return wire::Outputs();
                               }),
      MethodOf<ContextRequest>(kKeepAlive,
                               [this](const auto& request, Cancelled) {
                                 wire::KeepAliveResponse response;
                                 response.set_context_view_id(
                                     RenewLease(request.context_id()).view_id);
                                 return response;
                               }),
      MethodOf<ContextRequest>(kCloseContext,
                               [this](const auto& request, Cancelled) {
                                 CloseContexts([&](uint64_t id, const Client& client) {
                                   return id == request.context_id() &&
                                          client.view_id <= request.context_view_id();
                                 });
                                 return wire::Outputs();
                               }),
      WaitingMethodOf<wire::RecvTensorRequest>(
          kRecvTensor,
          [this](const auto& request, const Environment& e) { return RecvTensor(request, e); }),
      WaitingMethodOf<wire::MeetRequest>(
          kMeet,
          [this](const auto& request, const Environment& e) { return leader_->Meet(request, e); }),
      WaitingMethodOf<wire::CoordinationRequest>(kCoordinate,
                                                 [this](const auto& request, const Environment& e) {
                                                   return leader_->Coordinate(request, e);
                                                 }),
  };
}

}  // namespace ab::remote
