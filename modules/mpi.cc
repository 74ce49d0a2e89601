// parallel/mpi_module.h on MPI. It has a communicator of its own, so the host may use MPI too.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <cstdlib>

#include "base/os/export.h"
#include "parallel/mpi_module.h"

namespace ab {
namespace {

MPI_Comm communicator;
MPI_Request pending = MPI_REQUEST_NULL;

const char* TextOf(int code) {
  static char text[MPI_MAX_ERROR_STRING];
  if (code == MPI_SUCCESS) return nullptr;
  int length = 0;
  MPI_Error_string(code, text, &length);
  return text;
}

const char* AllReduce(const void* in, void* out, int count, MpiModule::Type type,
                      MpiModule::Merge merge) {
  const MPI_Datatype types[] = {MPI_FLOAT, MPI_DOUBLE, MPI_INT32_T, MPI_INT64_T};
  const MPI_Op merges[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
  return TextOf(MPI_Allreduce(in, out, count, types[static_cast<int>(type)],
                              merges[static_cast<int>(merge)], communicator));
}

const char* AllGather(const void* in, void* out, int bytes) {
  return TextOf(MPI_Allgather(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, communicator));
}

const char* StartAllGather(const void* in, void* out, int bytes) {
  return TextOf(MPI_Iallgather(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, communicator, &pending));
}

bool IsGathered() {
  int is_done = 0;
  MPI_Test(&pending, &is_done, MPI_STATUS_IGNORE);
  return is_done != 0;
}

// MPI_Finalize waits for the others. After a failure they wait for us instead, until mpirun, seeing
// this process end unfinalised, ends them.
void FinishUnlessFailed(int status, void* /*unused*/) {
  int is_finished = 0;
  MPI_Finalized(&is_finished);
  if (status == 0 && is_finished == 0 && pending == MPI_REQUEST_NULL) MPI_Finalize();
}

bool Start() {
  int is_started = 0;
  int level = 0;
  MPI_Initialized(&is_started);
  if (is_started == 0) {
    if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level) != MPI_SUCCESS)
      return false;
    on_exit(FinishUnlessFailed, nullptr);
  }
  return MPI_Comm_dup(MPI_COMM_WORLD, &communicator) == MPI_SUCCESS &&
         MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN) == MPI_SUCCESS;
}

}  // namespace
}  // namespace ab

extern "C" AB_EXPORT const ab::MpiModule* AB_MpiModule1() {
  static ab::MpiModule module{
      0, 0, &ab::AllReduce, &ab::AllGather, &ab::StartAllGather, &ab::IsGathered};
  if (!ab::Start()) return nullptr;
  MPI_Comm_rank(ab::communicator, &module.rank);
  MPI_Comm_size(ab::communicator, &module.size);
  return &module;
}
