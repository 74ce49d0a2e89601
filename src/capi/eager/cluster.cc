// Servers, remote devices and coordination, from several headers.
#include "remote/cluster.h"

#include "anabranch/c_api.h"
#include "capi/eager/types.h"
#include "format/proto/text_format.h"
#include "parallel/mpi.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

struct TF_Server : remote::Server {
  using Server::Server;
};

namespace {

using Coordination = remote::wire::CoordinationRequest;

remote::Cluster& ClusterOf(TFE_Context* context) {
  std::call_once(NotNull(context, "the context").cluster_made,
                 [&] { context->cluster = std::make_shared<remote::Cluster>(*context); });
  return *context->cluster;
}

void Connect(TFE_Context* context, const void* proto, size_t length,
             const remote::Cluster::Options& options, TF_Status* status) {
  Guard(status, [&] { ClusterOf(context).Connect(ServerDef(BytesOf(proto, length)), options); });
}

double Seconds(int64_t milliseconds) { return static_cast<double>(milliseconds) / 1000; }

remote::wire::CoordinationResponse Coordinate(TFE_Context* context, Coordination::Verb verb,
                                              std::string_view key, int64_t timeout_ms = 0,
                                              std::string_view value = "", int code = 0) {
  Coordination request;
  request.set_verb(verb);
  request.set_key(std::string(key));
  request.set_timeout_ms(timeout_ms);
  request.set_value(std::string(value));
  request.set_code(code);
  return ClusterOf(context).membership()->Coordinate(std::move(request));
}

}  // namespace

TF_Server* TF_NewServer(const void* proto, size_t length, TF_Status* status) {
  return Guard(status, [&] {
    return new TF_Server(ServerDef(BytesOf(proto, length)), remote::Settings::FromEnvironment());
  });
}

void TF_ServerStart(TF_Server* server, TF_Status* status) {
  Guard(status, [&] { NotNull(server, "the server").Start(); });
}

void TF_ServerStop(TF_Server* server, TF_Status* status) {
  Guard(status, [&] { NotNull(server, "the server").Stop(); });
}

void TF_ServerJoin(TF_Server* server, TF_Status* status) {
  Guard(status, [&] { NotNull(server, "the server").Join(); });
}

const char* TF_ServerTarget(TF_Server* server) { return server->target().c_str(); }

void TF_DeleteServer(TF_Server* server) { delete server; }

TF_Buffer* TFE_GetServerDef(const char* text, TF_Status* status) {
  return Guard(status, [&] { return NewBuffer(ServerDefTextToBinary(Text(text))); });
}

void TFE_ContextSetServerDef(TFE_Context* context, int keep_alive_seconds, const void* proto,
                             size_t length, TF_Status* status) {
  Connect(context, proto, length, {keep_alive_seconds}, status);
}

void TFE_ContextSetServerDefWithTimeout(TFE_Context* context, int keep_alive_seconds,
                                        const void* proto, size_t length, int64_t timeout_ms,
                                        TF_Status* status, bool clears_others) {
  Connect(context, proto, length, {keep_alive_seconds, Seconds(timeout_ms), false, clears_others},
          status);
}

void TFE_ContextSetServerDefWithTimeoutAndRetries(TFE_Context* context, int keep_alive_seconds,
                                                  const void* proto, size_t length,
                                                  int64_t timeout_ms, int retries,
                                                  TF_Status* status, bool clears_others) {
  Connect(context, proto, length,
          {keep_alive_seconds, Seconds(timeout_ms) * (1.0 + std::max(retries, 0)), false,
           clears_others},
          status);
}

void TFE_ContextUpdateServerDef(TFE_Context* context, int keep_alive_seconds, const void* proto,
                                size_t length, TF_Status* status) {
  Connect(context, proto, length, {keep_alive_seconds, 0, true}, status);
}

void TFE_ContextUpdateServerDefWithTimeout(TFE_Context* context, int keep_alive_seconds,
                                           const void* proto, size_t length, int64_t timeout_ms,
                                           TF_Status* status) {
  Connect(context, proto, length, {keep_alive_seconds, Seconds(timeout_ms), true}, status);
}

bool TFE_ContextCheckAlive(TFE_Context* context, const char* task, TF_Status* status) {
  return Guard(status, [&] { return ClusterOf(context).IsAlive(std::string(Text(task))); });
}

uint64_t TFE_GetContextId(TFE_Context* context) {
  return Guard(nullptr, [&] { return ClusterOf(context).context_id(); });
}

void TFE_EnableCollectiveOps(TFE_Context* context, const void* proto, size_t length,
                             TF_Status* status) {
  Guard(status, [&] { ClusterOf(context).Join(ServerDef(BytesOf(proto, length))); });
}

void TFE_InitializeLocalOnlyContext(TFE_Context* context, int /*keep_alive_seconds*/,
                                    const void* proto, size_t length, TF_Status* status) {
  TFE_EnableCollectiveOps(context, proto, length, status);
}

void TFE_AbortCollectiveOps(TFE_Context* context, TF_Status* status) {
  Guard(nullptr, [&] {
    const bool has_reason = status != nullptr && status->code != Code::kOk;
    MeetingPlace::Of(Unwrap(context).shared_resources())
        ->Abort(has_reason ? Error(status->code, status->message)
                           : Aborted("collectives were aborted"));
  });
}

void TFE_CollectiveOpsCheckPeerHealth(TFE_Context* context, const char* task, int64_t timeout_ms,
                                      TF_Status* status) {
  Guard(status, [&] {
    ClusterOf(context).membership()->CheckHealth(DeviceName::Of(Text(task)).Task(),
                                                 Seconds(timeout_ms));
  });
}

void TFE_InsertConfigKeyValue(TFE_Context* context, const char* key, const char* value,
                              TF_Status* status) {
  Guard(status, [&] { Coordinate(context, Coordination::INSERT, Text(key), 0, Text(value)); });
}

void TFE_GetConfigKeyValue(TFE_Context* context, const char* key, int64_t timeout_ms,
                           TF_Buffer* value, TF_Status* status) {
  Guard(status, [&] {
    Fill(value, Coordinate(context, Coordination::GET, Text(key), timeout_ms).value());
  });
}

void TFE_DeleteConfigKeyValue(TFE_Context* context, const char* key, TF_Status* status) {
  Guard(status, [&] { Coordinate(context, Coordination::DELETE, Text(key)); });
}

void TFE_WaitAtBarrier(TFE_Context* context, const char* barrier, int64_t timeout_ms,
                       TF_Status* status) {
  Guard(status, [&] { Coordinate(context, Coordination::BARRIER, Text(barrier), timeout_ms); });
}

void TFE_ReportErrorToCluster(TFE_Context* context, int code, const char* message,
                              TF_Status* status) {
  Guard(status,
        [&] { Coordinate(context, Coordination::REPORT_ERROR, "", 0, Text(message), code); });
}

void AB_ContextGetTaskState(TFE_Context* context, const char* task, TF_Status* state) {
  Guard(state, [&] {
    const std::string name = DeviceName::Of(Text(task)).Task();
    const auto reported = Coordinate(context, Coordination::GET_ERROR, name);
    if (reported.code() != 0) throw Error(static_cast<Code>(reported.code()), reported.value());
    ClusterOf(context).membership()->CheckHealth(name, 0);
  });
}

void TFE_GetTaskStates(TFE_Context* /*context*/, const TF_Buffer* /*tasks*/, void* /*states*/,
                       TF_Status* status) {
  Guard(status, [] {
    throw Unimplemented(
        "TFE_GetTaskStates takes arrays of TensorFlow's own C++ objects. Use "
        "AB_ContextGetTaskState.");
  });
}

void AB_MpiWorld(int* rank, int* size, TF_Status* status) {
  Guard(status, [&] {
    NotNull(rank, "`rank`") = Mpi().rank;
    NotNull(size, "`size`") = Mpi().size;
  });
}
