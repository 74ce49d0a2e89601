#include "remote/leader.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "format/proto/graph_def.h"

namespace ab::remote {
namespace {

// The work trusts each member's sizes, which for one that calls in nothing else has checked.
void RequireFittingSizes(const Exchange& exchange, int64_t members, const Tensor& input,
                         const Tensor& output) {
  using enum Exchange::Kind;
  Require(members > 0 && IsPlain(output.dtype()) && (input || exchange.kind == kBroadcast),
          "the collective is malformed");
  if (!input) return;
  const int64_t given = CheckedMultiply(input.size(), exchange.kind == kGather ? members : 1);
  const int64_t wanted =
      CheckedMultiply(output.size(), exchange.kind == kReduceScatter ? members : 1);
  Require(input.dtype() == output.dtype() && given == wanted, "a collective cannot make {} of {}",
          output, input);
}

}  // namespace

void Leader::Meet(uint64_t context_id, const Invitation& invitation, const Exchange& exchange,
                  const Member& member, const Environment& environment) {
  std::unique_lock lock(mutex_);
  std::erase_if(places_, [](const auto& place) { return place.second.expired(); });
  std::shared_ptr<MeetingPlace> place = places_[context_id].lock();
  if (!place) places_[context_id] = place = std::make_shared<MeetingPlace>();
  lock.unlock();
  Member checked = member;
  checked.terms += fmt::format(" ({} to {})", static_cast<int>(exchange.kind), *member.output);
  place->MeetHere(invitation, exchange, checked, environment);
}

wire::TensorResponse Leader::Meet(const wire::MeetRequest& request,
                                  const Environment& environment) {
  Require(request.kind() <= static_cast<uint32_t>(Exchange::Kind::kBroadcast),
          "there is no such collective");
  const Exchange exchange{static_cast<Exchange::Kind>(request.kind()), request.merge(),
                          request.divides()};
  const Tensor input = request.input().empty() ? Tensor() : ParseTensorProto(request.input());
  Tensor output = Tensor::Zeros(static_cast<DType>(request.output_dtype()),
                                ParseShapeProto(request.output_shape()));
  RequireFittingSizes(exchange, request.group_size(), input, output);
  Meet(request.context_id(),
       {request.group_key(), request.instance_key(), request.group_size(),
        request.timeout_seconds()},
       exchange, {request.device(), request.terms(), input ? &input : nullptr, &output},
       environment);
  wire::TensorResponse response;
  response.set_tensor(EncodeTensor(output));
  return response;
}

double Leader::SecondsToWait(const wire::CoordinationRequest& request) {
  return request.timeout_ms() > 0 ? static_cast<double>(request.timeout_ms()) / 1000
                                  : kDefaultWaitSeconds;
}

void Leader::PassBarrier(std::unique_lock<std::mutex>& lock,
                         const wire::CoordinationRequest& request, const Environment& environment) {
  Require(tasks_.contains(request.task()), "{} is not a task of the cluster", request.task());
  std::shared_ptr<Barrier>& slot = barriers_[request.key()];
  if (!slot) slot = std::make_shared<Barrier>();
  const std::shared_ptr<Barrier> barrier = slot;
  barrier->arrived.insert(request.task());
  const auto is_passed = [&] { return barrier->arrived.size() == tasks_.size(); };
  if (is_passed()) barriers_.erase(request.key());
  changed_.notify_all();
  environment.Await(lock, changed_, SecondsToWait(request),
                    [&] { return is_passed() || barrier->error || !errors_.empty(); });
  if (is_passed()) return;
  if (!barrier->error) {
    std::vector<std::string> missing;
    std::ranges::set_difference(tasks_, barrier->arrived, std::back_inserter(missing));
    barrier->error = errors_.empty() ? DeadlineExceeded("the barrier '{}' still waits for {}",
                                                        request.key(), Join(missing))
                                     : errors_.begin()->second.Within(errors_.begin()->first);
    barriers_.erase(request.key());
  }
  throw Error(*barrier->error);
}

wire::CoordinationResponse Leader::Coordinate(const wire::CoordinationRequest& request,
                                              const Environment& environment) {
  using Request = wire::CoordinationRequest;
  const std::string& key = request.key();
  wire::CoordinationResponse response;
  std::unique_lock lock(mutex_);
  switch (request.verb()) {
    case Request::INSERT:
      if (!values_.emplace(key, request.value()).second)
        throw AlreadyExists("the key '{}' has a value already. Delete it first.", key);
      break;
    case Request::GET:
      if (!environment.Await(lock, changed_, SecondsToWait(request),
                             [&] { return values_.contains(key); })) {
        throw DeadlineExceeded("no task has inserted the key '{}'", key);
      }
      response.set_value(values_[key]);
      break;
    case Request::DELETE:
      std::erase_if(values_, [&](const auto& entry) {
        return entry.first == key || entry.first.starts_with(key + "/");
      });
      break;
    case Request::BARRIER:
      PassBarrier(lock, request, environment);
      break;
    case Request::REPORT_ERROR:
      Require(request.code() > 0 && request.code() <= static_cast<int>(Code::kUnauthenticated),
              "{} is no error's code", request.code());
      errors_.insert_or_assign(request.task(),
                               Error(static_cast<Code>(request.code()), request.value()));
      break;
    case Request::GET_ERROR:
      if (const auto found = errors_.find(key); found != errors_.end()) {
        response.set_code(static_cast<int>(found->second.code()));
        response.set_value(found->second.message());
      }
      break;
    default:
      throw Unimplemented("this task does not know the coordination call {}",
                          static_cast<int>(request.verb()));
  }
  changed_.notify_all();
  return response;
}

}  // namespace ab::remote
