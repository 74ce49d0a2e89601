// The collective ops. The first versions have their group in attributes, the second in inputs.
#include "framework/op.h"
#include "parallel/meeting.h"
#include "parallel/mpi.h"

namespace ab {
namespace {

using enum Exchange::Kind;

// Whether input 0 is the tensor. The group's size, its key and the instance's key come next.
bool HasData(const OpInstance& instance) {
  return instance.op->name().find("Recv") == std::string_view::npos;
}

int64_t GroupSize(const Site& site) {
  const int64_t size =
      site.attrs().Has("group_size") ? site.attrs().GetInt("group_size") : site.Int(1);
  Require(size > 0, "group_size must be positive, not {}", size);
  return size;
}

Invitation InvitationOf(const Call& call) {
  const Attrs& attrs = call.attrs();
  const auto number = [&](std::string_view name, int position) {
    return attrs.Has(name) ? attrs.GetInt(name)
                           : call.input(position + (HasData(call.instance()) ? 1 : 0)).ToInteger();
  };
  return {number("group_key", 1), number("instance_key", 2), number("group_size", 0),
          attrs.GetFloat("timeout_seconds")};
}

Kernel PrepareCollective(const Site& site, Exchange::Kind kind) {
  constexpr std::string_view kNames[] = {"reduction", "reduce-scatter", "gather", "all-to-all",
                                         "broadcast"};
  Exchange exchange{kind};
  std::string terms(kNames[static_cast<int>(kind)]);
  if (site.attrs().Has("merge_op")) {
    exchange = {kind, site.attrs().GetString("merge_op"),
                site.attrs().GetString("final_op") == "Div"};
    terms += fmt::format(" by {} then {}", exchange.merge, site.attrs().GetString("final_op"));
  }
  const bool has_data = HasData(site.instance());
  terms += fmt::format(" of {}{}", site.attrs().GetType("T"),
                       has_data ? site.shape(0) : site.output_shape(0));
  const bool uses_mpi = site.attrs().GetString("communication_hint") == "mpi";
  return [exchange, terms, has_data, uses_mpi](Call& call) {
    const Invitation invitation = InvitationOf(call);
    const Member self{call.environment().device,
                      fmt::format("a {} among {}", terms, invitation.group_size),
                      has_data ? &call.input(0) : nullptr, &call.output(0)};
    if (uses_mpi) return MeetOnMpi(invitation, exchange, self, call.environment());
    MeetingPlace::Of(*call.environment().shared_resources)
        ->Meet(invitation, exchange, self, call.environment());
  };
}

constexpr std::string_view kGroupAttrs = "group_size: int; group_key: int; instance_key: int; ";
constexpr std::string_view kMergeAttrs =
    "merge_op: {'Min', 'Max', 'Mul', 'Add'}; final_op: {'Id', 'Div'}; ";
constexpr std::string_view kWaitAttrs =
    "communication_hint: string = 'auto'; timeout_seconds: float = 0";
constexpr std::string_view kNumbers = "T: {floating, index}; ";
constexpr std::string_view kNumbersOrBools = "T: {bool, half, float, double, index}; ";

Op DefineCollective(std::string definition, Exchange::Kind kind, void (*rule)(Inference&)) {
  return Define(std::move(definition))
      .Stateful()
      .MayBlock()
      .ComputesInFloat()
      .Shape(rule)
      .Prepare([kind](const Site& site) { return PrepareCollective(site, kind); });
}

std::string FirstVersion(std::string_view head, std::string_view types,
                         std::string_view attrs = "shape: shape; ") {
  return fmt::format("{} -> (data: T) where {}{}{}{}", head, types, kGroupAttrs, attrs, kWaitAttrs);
}

std::string SecondVersion(std::string_view name, std::string_view types, bool merges) {
  return fmt::format(
      "{}(input: T, const group_size: int32, group_key: int32, instance_key: int32, "
      "ordering_token: Nordering_token*resource) -> (data: T) where {}{}{}; "
      "is_stateless: bool = false; Nordering_token: int >= 0 = 0{}",
      name, types, merges ? kMergeAttrs : "", kWaitAttrs,
      merges ? "; max_subdivs_per_device: int = -1" : "");
}

void GatheredShape(Inference& c) {
  Shape shape = c.shape_of_rank_at_least(0, 1);
  shape[0] = MultiplyDims(shape[0], GroupSize(c));
  c.SetShape(0, shape);
}

void ShapeOfEachShare(Inference& c) {
  Shape shape = c.shape_of_rank_at_least(0, 1);
  Require(shape[0] == kUnknown || shape[0] % GroupSize(c) == 0,
          "the rows of {} cannot be shared evenly among {} members", shape, GroupSize(c));
  if (shape[0] != kUnknown) shape[0] /= GroupSize(c);
  c.SetShape(0, shape);
}

// A sum or a mean is its own adjoint. The negative key keeps it apart from the forward ops.
Symbols ReductionGradient(const Backward& b) {
  if (b.attrs().GetString("merge_op") != "Add") throw Unimplemented("only a sum has a gradient");
  if (b.num_inputs() == 1)
    return {
        b.Kin("CollectiveReduce", {b.dy()}, {{"instance_key", ~b.attrs().GetInt("instance_key")}})};
  return {b.Kin("CollectiveReduceV2", {b.dy(), b.x(1), b.x(2), Emit("Invert", {b.x(3)})},
                {{"Nordering_token", int64_t{0}}})};
}

const Op kCollectiveReduce =
    DefineCollective(FirstVersion("CollectiveReduce(input: T)", kNumbers,
                                  std::string(kMergeAttrs) +
                                      "subdiv_offsets: list(int); wait_for: list(int) = []; "),
                     kReduce, SameShape)
        .Gradient(ReductionGradient);
const Op kCollectiveReduceV2 =
    DefineCollective(SecondVersion("CollectiveReduceV2", kNumbers, true), kReduce, SameShape)
        .Gradient(ReductionGradient);
const Op kCollectiveReduceScatterV2 = DefineCollective(
    SecondVersion("CollectiveReduceScatterV2", kNumbers, true), kReduceScatter, ShapeOfEachShare);

constexpr std::string_view kGathered = "T: {half, float, double, index}; ";
const Op kCollectiveGather =
    DefineCollective(FirstVersion("CollectiveGather(input: T)", kGathered), kGather, GatheredShape);
const Op kCollectiveGatherV2 =
    DefineCollective(SecondVersion("CollectiveGatherV2", kGathered, false), kGather, GatheredShape);
const Op kCollectiveAllToAllV2 = DefineCollective(
    SecondVersion("CollectiveAllToAllV2", kNumbers, false), kAllToAll, [](Inference& c) {
      ShapeOfEachShare(c);
      SameShape(c);
    });

const Op kCollectiveBcastSend = DefineCollective(
    FirstVersion("CollectiveBcastSend(input: T)", kNumbersOrBools), kBroadcast, SameShape);
const Op kCollectiveBcastRecv = DefineCollective(
    FirstVersion("CollectiveBcastRecv()", kNumbersOrBools), kBroadcast, [](Inference& c) {
      const Shape& shape = c.attrs().GetShape("shape");
      Require(shape.is_complete(), "'shape' must be fully known, but is {}", shape);
      c.SetShape(0, shape);
    });
const Op kCollectiveBcastSendV2 =
    DefineCollective(fmt::format("CollectiveBcastSendV2(input: T, group_size: int32, group_key: "
                                 "int32, instance_key: int32) -> (data: T) where {}{}",
                                 kNumbersOrBools, kWaitAttrs),
                     kBroadcast, SameShape);
const Op kCollectiveBcastRecvV2 = DefineCollective(
    fmt::format("CollectiveBcastRecvV2(group_size: int32, group_key: int32, instance_key: int32, "
                "const shape: Tshape) -> (data: T) where {}Tshape: index = int32; {}",
                kNumbersOrBools, kWaitAttrs),
    kBroadcast, [](Inference& c) { c.SetShape(0, c.ValueAsShape(3)); });

}  // namespace
}  // namespace ab
