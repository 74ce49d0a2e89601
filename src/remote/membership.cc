#include "remote/membership.h"

#include "base/limits.h"
#include "format/proto/graph_def.h"
#include "parallel/rendezvous.h"
#include "remote/leader.h"
#include "runtime/session/device_name.h"

namespace ab::remote {
namespace {

wire::MeetRequest RequestFor(const Invitation& invitation, const Exchange& exchange,
                             const Member& self) {
  wire::MeetRequest request;
  request.set_group_key(invitation.group_key);
  request.set_instance_key(invitation.instance_key);
  request.set_group_size(invitation.group_size);
  request.set_timeout_seconds(invitation.timeout_seconds);
  request.set_kind(static_cast<uint32_t>(exchange.kind));
  request.set_merge(exchange.merge);
  request.set_divides(exchange.divides);
  request.set_device(std::string(self.device));
  request.set_terms(self.terms);
  if (self.input != nullptr) request.set_input(EncodeTensor(*self.input));
  request.set_output_dtype(static_cast<int>(self.output->dtype()));
  request.set_output_shape(SerializeShapeProto(self.output->shape()));
  return request;
}

// A later call on the same connection shows that the leader has heard of the cancellation. Only
// then may the others try again with the same keys.
std::string CallOrWithdraw(const Peer& leader, const wire::MeetRequest& request, double seconds,
                           const Environment& environment) {
  try {
    return leader.Call(kMeet, request, seconds, &environment, true);
  } catch (const Error& error) {
    if (error.code() != Code::kCancelled) throw;
    try {
      leader.Call(kGetStatus, wire::Devices(), 1);
    } catch (const Error&) {
      throw Error(error);
    }
    throw;
  }
}

Tensor TensorIn(const std::string& reply) {
  return ParseTensorProto(Decode<wire::TensorResponse>(reply).tensor());
}

}  // namespace

const Peer& Membership::PeerOf(const std::string& task) {
  const std::lock_guard lock(mutex_);
  return peers_.try_emplace(task, task, cluster_.AddressOf(task), settings_).first->second;
}

void Membership::Attach(Resources& shared) {
  const auto self = shared_from_this();
  MeetingPlace::Of(shared)->SetWay([self, this](const Invitation& invitation,
                                                const Exchange& exchange, Member member,
                                                const Environment& environment) {
    const std::string device = cluster_.task + "/device:" + DeviceName::Of(member.device).Short();
    member.device = device;
    if (leads()) return own_leader_->Meet(context_id_, invitation, exchange, member, environment);
    wire::MeetRequest request = RequestFor(invitation, exchange, member);
    request.set_context_id(context_id_);
    const double seconds =
        invitation.timeout_seconds > 0 ? invitation.timeout_seconds : kDefaultWaitSeconds;
    const Tensor result = TensorIn(CallOrWithdraw(
        PeerOf(cluster_.leader), request, seconds + settings_.timeout_seconds, environment));
    Require(result.dtype() == member.output->dtype() && result.shape() == member.output->shape(),
            "the leader gave {}, not {}", result, *member.output);
    CopyElements(result, 0, *member.output, 0, result.size());
  });
  Rendezvous::Of(shared)->JoinCluster(
      static_cast<int64_t>(context_id_),
      [self, this](const std::string& key, const Environment& environment) {
        const size_t end = key.find(';');
        const std::string sender =
            end == std::string::npos ? cluster_.task : DeviceName::Of(key.substr(0, end)).Task();
        if (sender == cluster_.task || !cluster_.addresses.contains(sender)) return Tensor();
        wire::RecvTensorRequest request;
        request.set_step_id(environment.step_id);
        request.set_key(key);
        return TensorIn(
            PeerOf(sender).Call(kRecvTensor, request, kDefaultWaitSeconds, &environment));
      });
}

wire::CoordinationResponse Membership::Coordinate(wire::CoordinationRequest request) {
  request.set_task(cluster_.task);
  if (leads()) return own_leader_->Coordinate(request, Environment::Sealed());
  const bool waits = request.verb() == wire::CoordinationRequest::GET ||
                     request.verb() == wire::CoordinationRequest::BARRIER;
  const double seconds = settings_.timeout_seconds + (waits ? Leader::SecondsToWait(request) : 0);
  return Decode<wire::CoordinationResponse>(
      PeerOf(cluster_.leader).Call(kCoordinate, request, seconds, nullptr, true));
}

// On a connection of its own, since an old one may not have noticed yet that the task is back.
void Membership::CheckHealth(const std::string& task, double seconds) {
  Peer(task, cluster_.AddressOf(task), settings_)
      .Call(kGetStatus, wire::Devices(), seconds > 0 ? seconds : settings_.timeout_seconds);
}

}  // namespace ab::remote
