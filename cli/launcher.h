// The programs that start many processes at once: mpirun, mpiexec, srun and their kind.
#pragma once

#include <optional>

namespace anabranch::cli {

// If a launcher has started this process among others, joins them on MPI and returns its rank.
// Throws if MPI does not find them all.
std::optional<int> JoinLaunchedProcesses();

}  // namespace anabranch::cli
