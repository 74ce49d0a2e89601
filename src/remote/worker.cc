#include "remote/worker.h"

#include <algorithm>

#include "base/start_thread.h"

namespace ab::remote {

void Tenancy::MoveDropsTo(wire::EnqueueRequest& request) {
  const std::lock_guard lock(mutex);
  for (const auto& [op, count] : std::exchange(dropped, {})) {
    for (int i = 0; i < count; ++i) {
      wire::Handle& handle = *request.add_queue()->mutable_drop();
      handle.set_op_id(op);
      handle.set_output_num(i);
    }
  }
  // The client's own functions stay, as one may come back under its name on another flow.
  for (auto at = registered.lower_bound(std::string(kExportedPrefix));
       at != registered.end() && at->first.starts_with(kExportedPrefix);) {
    if (!at->second.expired()) {
      ++at;
      continue;
    }
    request.add_queue()->mutable_remove_function()->set_name(at->first);
    at = registered.erase(at);
  }
}

Worker::Worker(const std::string& task, Terms terms, double seconds, bool clears_others)
    : task_(task),
      context_id_(terms.context_id),
      timeout_seconds_(terms.settings.timeout_seconds),
      terms_(std::move(terms)),
      peer_(std::make_shared<const Peer>(task, terms_.cluster.AddressOf(task), terms_.settings)) {
  const wire::Devices all = CreateContext(*peer_, seconds, clears_others);
  for (const wire::Device& device : all.devices()) devices_.push_back(device.name());
  watcher_ = StartThread([this] { Watch(); });
}

wire::Devices Worker::CreateContext(const Peer& peer, double seconds, bool clears_others) {
  const auto devices =
      Decode<wire::Devices>(peer.Call(kGetStatus, wire::Devices(), seconds, nullptr, true));
  wire::CreateContextRequest request;
  request.set_server_def(terms_.cluster.As(task_));
  request.set_keep_alive_secs(terms_.keep_alive_seconds);
  request.set_context_id(context_id_);
  request.set_context_view_id(view_id_);
  request.set_clear_existing_contexts(clears_others);
  *request.mutable_cluster_devices() = devices.devices();
  peer.Call(kCreateContext, request, seconds);
  return devices;
}

void Worker::Update(const ServerDef& cluster) {
  tenancy();
  const std::lock_guard lock(connecting_);
  terms_.cluster = cluster;
  wire::UpdateContextRequest request;
  request.set_server_def(cluster.As(task_));
  request.set_context_id(context_id_);
  request.set_context_view_id(view_id_ + 1);
  *request.mutable_cluster_devices() =
      Decode<wire::Devices>(peer()->Call(kGetStatus, wire::Devices(), timeout_seconds_)).devices();
  peer()->Call(kUpdateContext, request, timeout_seconds_);
  ++view_id_;
}

wire::ContextRequest Worker::AboutContext() const {
  wire::ContextRequest request;
  request.set_context_id(context_id_);
  return request;
}

std::shared_ptr<const Peer> Worker::peer() {
  const std::lock_guard lock(mutex_);
  return peer_;
}

// On a new connection: the old one may be waiting before it tries again.
void Worker::Reconnect() {
  const std::lock_guard connecting(connecting_);
  if (!is_suspect_) return;
  const auto fresh =
      std::make_shared<const Peer>(task_, terms_.cluster.AddressOf(task_), terms_.settings);
  bool has_restarted = false;
  try {
    fresh->Call(kKeepAlive, AboutContext(), timeout_seconds_);
  } catch (const Error& error) {
    if (error.code() == Code::kUnavailable || error.code() == Code::kDeadlineExceeded) throw;
    CreateContext(*fresh, timeout_seconds_, false);
    has_restarted = true;
  }
  const std::lock_guard lock(mutex_);
  peer_ = fresh;
  idle_.clear();
  if (has_restarted) tenancy_ = std::make_shared<Tenancy>();
  is_suspect_ = false;
}

std::shared_ptr<Tenancy> Worker::tenancy() {
  if (closed_.requested()) throw Unavailable("{} is no longer in the cluster", task_);
  if (is_suspect_) Reconnect();
  const std::lock_guard lock(mutex_);
  return tenancy_;
}

bool Worker::IsAlive() {
  try {
    NoteFailure();
    tenancy();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::shared_ptr<Flow> Worker::TakeFlow() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) {
    std::erase_if(flows_, [](const auto& flow) { return flow.expired(); });
    flows_.push_back(idle_.emplace_back(std::make_shared<Flow>(peer_)));
  }
  std::shared_ptr<Flow> flow = std::move(idle_.back());
  idle_.pop_back();
  return flow;
}

void Worker::ReturnFlow(std::shared_ptr<Flow> flow) {
  const std::lock_guard lock(mutex_);
  if (!flow->is_broken()) idle_.push_back(std::move(flow));
}

void Worker::BreakFlows(const Error& reason) {
  const std::lock_guard lock(mutex_);
  is_suspect_ = true;
  idle_.clear();
  for (const auto& each : flows_) {
    if (const std::shared_ptr<Flow> flow = each.lock()) flow->Break(reason);
  }
}

void Worker::AwaitCancelled() {
  try {
    peer()->Call(kWaitQueueDone, AboutContext(), timeout_seconds_ / 4);
  } catch (const Error&) {
    NoteFailure();
  }
}

void Worker::SendDrops() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Tenancy> current = tenancy_;
  lock.unlock();
  wire::EnqueueRequest request;
  request.set_context_id(context_id_);
  current->MoveDropsTo(request);
  const Environment environment{.files = FileAccess::None(), .cancellation = &closed_};
  if (request.queue_size() > 0) peer()->Call(kEnqueue, request, timeout_seconds_ / 2, &environment);
}

// A worker that is frozen keeps its connections open, so only a question can tell.
void Worker::Watch() {
  const Environment environment{.files = FileAccess::None(), .cancellation = &closed_};
  const std::chrono::duration<double> pause(std::min(timeout_seconds_ / 4, 0.5));
  for (std::unique_lock lock(mutex_);
       !closing_.wait_for(lock, pause, [&] { return closed_.requested(); }); lock.lock()) {
    const std::shared_ptr<const Peer> asked = peer_;
    lock.unlock();
    try {
      asked->Call(kKeepAlive, AboutContext(), timeout_seconds_ - 2 * pause.count(), &environment);
      SendDrops();
    } catch (const Error& error) {
      if (asked == peer())
        BreakFlows(Unavailable("{}. The worker has stopped answering.", error.message()));
    }
  }
}

void Worker::Close() {
  if (!watcher_.joinable()) return;
  const bool answers = !is_suspect_;
  {
    const std::lock_guard lock(mutex_);
    closed_.Cancel();
    closing_.notify_all();
  }
  watcher_.join();
  BreakFlows(Unavailable("{} is no longer in the cluster", task_));
  wire::ContextRequest request = AboutContext();
  request.set_context_view_id(view_id_);
  try {
    peer()->Call(kCloseContext, request, answers ? timeout_seconds_ / 4 : 0.1);
  } catch (const Error&) {
    return;  // The keep-alive time will end it.
  }
}

}  // namespace ab::remote
