#include "parallel/mpi.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <thread>

#include "base/limits.h"
#include "base/module.h"
#include "base/os/process.h"
#include "base/threads.h"

namespace ab {
namespace {

void CheckMpi(const char* error) {
  if (error != nullptr) throw Internal("MPI failed: {}", error);
}

// What the members tell each other first. MPI itself would hang on a mismatch or a missing member.
struct Greeting {
  bool has_input;
  char terms[255];
};

// MPI may write here long after a wait for it was given up, which then stays the last.
struct MpiState {
  std::mutex mutex;
  Greeting own{};
  std::vector<Greeting> all;
  bool is_out_of_step = false;
};

void Greet(MpiState& state, const Invitation& invitation, const Member& self,
           const Environment& environment) {
  if (state.is_out_of_step)
    throw FailedPrecondition("an earlier collective on MPI was given up, so no other can follow");
  state.own = {self.input != nullptr, {}};
  fmt::format("{} with keys {} and {}", self.terms, invitation.group_key, invitation.instance_key)
      .copy(state.own.terms, sizeof(state.own.terms) - 1);
  state.all.resize(Mpi().size);
  state.is_out_of_step = true;
  CheckMpi(Mpi().start_all_gather(&state.own, state.all.data(), sizeof(Greeting)));
  const float seconds =
      invitation.timeout_seconds > 0 ? invitation.timeout_seconds : kDefaultWaitSeconds;
  for (const auto start = Environment::Clock::now(); !SpinUntil([] { return Mpi().is_gathered(); });
       std::this_thread::yield()) {
    environment.CheckAlive();
    if (std::chrono::duration<float>(Environment::Clock::now() - start).count() > seconds) {
      throw DeadlineExceeded("not all of the {} MPI processes came within {} seconds", Mpi().size,
                             seconds);
    }
  }
  state.is_out_of_step = false;
  for (size_t rank = 1; rank < state.all.size(); ++rank) {
    const std::string_view first = state.all[0].terms;
    const std::string_view other = state.all[rank].terms;
    Require(first == other, "the members disagree: rank 0 has {}, but rank {} has {}", first, rank,
            other);
  }
}

void AllReduceOnMpi(const Exchange& exchange, const Tensor& input, Tensor& output) {
  constexpr DType kTypes[] = {DType::kFloat, DType::kDouble, DType::kInt32, DType::kInt64};
  constexpr std::string_view kMerges[] = {"Add", "Mul", "Min", "Max"};
  const auto type = static_cast<MpiModule::Type>(std::ranges::find(kTypes, input.dtype()) - kTypes);
  const auto merge =
      static_cast<MpiModule::Merge>(std::ranges::find(kMerges, exchange.merge) - kMerges);
  CheckMpi(
      Mpi().all_reduce(input.bytes(), output.bytes(), static_cast<int>(input.size()), type, merge));
  if (!exchange.divides) return;
  Dispatch<Union<Floats, Indices>>(output.dtype(), [&]<class T> {
    const auto size = static_cast<T>(Mpi().size);
    for (T& value : output.values<T>()) value /= size;
  });
}

// Open MPI and MPICH have different ABIs, and so a module each. MPICH's launcher and
// `srun --mpi=pmi2` speak PMI, which Open MPI does not.
std::string_view MpiModuleName() {
  const bool speaks_pmi = os::Variable("PMI_SIZE") && !os::Variable("OMPI_COMM_WORLD_SIZE");
  return (speaks_pmi || !HasModule("mpi")) && HasModule("mpich") ? "mpich" : "mpi";
}

}  // namespace

const MpiModule& Mpi() {
  static const MpiModule* const module =
      reinterpret_cast<MpiEntry*>(LoadModule(MpiModuleName(), "a collective on MPI", kMpiEntry))();
  if (module == nullptr) throw FailedPrecondition("MPI cannot be started");
  return *module;
}

void MeetOnMpi(const Invitation& invitation, const Exchange& exchange, const Member& self,
               const Environment& environment) {
  const int size = Mpi().size;
  Require(invitation.group_size == size, "on MPI a group is all the {} processes, not {}", size,
          invitation.group_size);
  const Tensor& own = self.input != nullptr ? *self.input : *self.output;
  Require(own.byte_size() <= INT_MAX, "a collective on MPI takes at most 2 GB, not {}. Split it.",
          own);
  static MpiState& state = *new MpiState;
  const std::lock_guard lock(state.mutex);
  Greet(state, invitation, self, environment);
  if (exchange.kind == Exchange::Kind::kReduce) return AllReduceOnMpi(exchange, own, *self.output);

  Tensor all(own.dtype(), Concat({size}, own.shape()));
  CheckMpi(Mpi().all_gather(own.bytes(), all.bytes(), static_cast<int>(own.byte_size())));
  std::vector<Tensor> inputs(size);
  std::vector<Member> members(size, self);
  std::vector<const Member*> addresses(size);
  for (int rank = 0; rank < size; ++rank) {
    inputs[rank] = all.Row(rank);
    members[rank].input = state.all[rank].has_input ? &inputs[rank] : nullptr;
    addresses[rank] = &members[rank];
  }
  DoShare(exchange, addresses, Mpi().rank);
}

}  // namespace ab
