#include "cli/launcher.h"

#include <cstdlib>

#include "cli/terminal.h"

namespace anabranch::cli {
namespace {

int NumberIn(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

struct Launch {
  const char* variable;
  int least_processes;
};

// The inner launcher comes first, as mpirun may run inside srun's step.
std::optional<Launch> FindLaunch() {
  for (const char* size :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (NumberIn(size) > 0) return Launch{size, NumberIn(size)};
  }
  // A batch script has the job's count of tasks too, but is one process: task 0 of no step.
  if (NumberIn("SLURM_NTASKS") > 1 &&
      (NumberIn("SLURM_PROCID") > 0 || std::getenv("SLURM_STEP_ID") != nullptr))
    return Launch{"SLURM_NTASKS", NumberIn("SLURM_NTASKS")};
  for (const char* rank : {"PMIX_RANK", "PMI_RANK", "PALS_RANKID"}) {
    if (std::getenv(rank) != nullptr) return Launch{rank, NumberIn(rank) + 1};
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> JoinLaunchedProcesses() {
  const std::optional<Launch> launch = FindLaunch();
  // With only a rank to go by, the first process cannot tell whether it has company.
  if (!launch ||
      (launch->least_processes == 1 && !std::string_view(launch->variable).ends_with("RANK")))
    return std::nullopt;
  int rank = 0;
  int size = 0;
  std::string problem;
  try {
    detail::Call(AB_MpiWorld, &rank, &size);
    if (size >= launch->least_processes) return rank;
    problem = fmt::format("MPI finds only {} of them", size);
  } catch (const Error& error) {
    problem = error.what();
  }
  throw Error(
      TF_FAILED_PRECONDITION,
      fmt::format("{}={} says that a launcher has started several processes, but they cannot "
                  "train together: {}. Use Open MPI's mpirun, MPICH's mpiexec, or srun with "
                  "--mpi=pmix or --mpi=pmi2. Or give each process --alone and an --output of "
                  "its own.",
                  launch->variable, std::getenv(launch->variable), problem));
}

}  // namespace anabranch::cli
