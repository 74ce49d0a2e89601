// tensorflow/c/c_api.h: sessions.
#include "runtime/session/session.h"

#include <algorithm>

#include "base/page_release.h"
#include "capi/graph/types.h"
#include "format/proto/messages.h"
#include "runtime/model/restore.h"
#include "runtime/session/accelerators.h"
#include "runtime/session/partial_run.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

namespace {

// Every TF_Session, for TF_Reset. Never freed: a client may delete a session as the process ends.
struct OpenSessions {
  static OpenSessions& Get() {
    static auto* const open = new OpenSessions;
    return *open;
  }

  Mutex mutex;
  std::set<std::shared_ptr<Session>> sessions;
};

}  // namespace

struct TF_Session {
  struct LockedPartialRun {
    LockedPartialRun(Session& owner, const Session::Request& whole) : run(owner, whole) {}

    PartialRun run;
    std::mutex mutex;
  };

  explicit TF_Session(std::shared_ptr<Session> opened) : session(std::move(opened)) {
    const std::lock_guard lock(OpenSessions::Get().mutex);
    OpenSessions::Get().sessions.insert(session);
  }

  ~TF_Session() {
    const std::lock_guard lock(OpenSessions::Get().mutex);
    OpenSessions::Get().sessions.erase(session);
  }

  const std::shared_ptr<Session> session;

  Mutex mutex;
  std::map<std::string, std::shared_ptr<LockedPartialRun>, std::less<>> partial_runs;  // By handle.
  int64_t handles_given = 0;
};

namespace {

Config ConfigOf(const TF_SessionOptions* options) {
  if (options == nullptr) return {};
  if (!options->target.empty()) {
    throw Unimplemented("the session target '{}' is not supported. Leave it empty to run here.",
                        options->target);
  }
  return options->config;
}

Session& SessionOf(TF_Session* session) { return *NotNull(session, "the session").session; }

RunOptions RunOptionsOf(const TF_Buffer* buffer) {
  return BytesOf(buffer).empty() ? RunOptions() : ParseRunOptions(BytesOf(buffer));
}

// Calls `run(inputs, outputs)` with the client's tensors, and gives the client the results.
template <class F>
void RunWith(std::span<TF_Tensor* const> inputs, std::span<TF_Tensor*> results, const F& run) {
  std::ranges::fill(results, nullptr);
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size() + results.size());
  for (const TF_Tensor* input : inputs) tensors.push_back(Unwrap(input));
  tensors.resize(inputs.size() + results.size());
  const std::span<Tensor> fetched = std::span(tensors).last(results.size());
  run(std::span(tensors).first(inputs.size()), fetched);
  WrapResults(fetched, results);
}

// A profile has each step's total time, so the steps are laid end to end.
std::string RunMetadataOf(const Profile& profile, std::chrono::system_clock::time_point start) {
  std::vector<StepTime> steps;
  for (const Profile::Entry& entry : profile.entries()) {
    const auto duration = std::chrono::ceil<std::chrono::system_clock::duration>(
        std::chrono::duration<double>(entry.seconds));
    steps.push_back({entry.node, entry.op, start, duration});
    start += duration;
  }
  return SerializeRunMetadata(DeviceName::Host().text(), steps);
}

void RunTraced(Session& session, const Session::Request& request, std::span<const Tensor> inputs,
               std::span<Tensor> outputs, const RunOptions& options, TF_Buffer* run_metadata) {
  Profile profile;
  const auto start = std::chrono::system_clock::now();
  session.Run(request, inputs, outputs, options, &profile);
  Fill(run_metadata, RunMetadataOf(profile, start));
}

std::shared_ptr<TF_Session::LockedPartialRun> PartialRunOf(TF_Session& session,
                                                           std::string_view handle) {
  const std::lock_guard lock(session.mutex);
  const auto found = session.partial_runs.find(handle);
  Require(found != session.partial_runs.end(),
          "the session has no partial run '{}'. One ends when all is fed and fetched.", handle);
  return found->second;
}

}  // namespace

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }

void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status) {
  Guard(status, [&] { MergeConfig(BytesOf(proto, length), NotNull(options, "`options`").config); });
}

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  Guard(nullptr, [&] { options->target = Text(target); });
}

TF_Buffer* TF_CreateConfig(unsigned char enable_xla, unsigned char gpu_memory_may_grow,
                           unsigned int num_cpu_devices) {
  return Guard(nullptr, [&] {
    return NewBuffer(SerializeConfig(enable_xla != 0, gpu_memory_may_grow != 0, num_cpu_devices));
  });
}

TF_Buffer* TF_CreateRunOptions(unsigned char enable_full_trace) {
  return Guard(nullptr, [&] { return NewBuffer(SerializeRunOptions(enable_full_trace != 0)); });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return Guard(status, [&] {
    return new TF_Session{
        std::make_shared<Session>(NotNull(graph, "the graph").graph, ConfigOf(options))};
  });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return Guard(status, [&] {
    std::set<std::string> tag_set;
    for (const char* tag : Items(tags, num_tags)) tag_set.emplace(Text(tag));
    SavedModel saved = ReadSavedModel(std::string(Text(folder)), tag_set);
    auto session = std::make_shared<Session>(NotNull(graph, "the graph").graph, ConfigOf(options));
    Restore(saved, *session, RunOptionsOf(run_options));
    if (meta_graph_def != nullptr) Fill(meta_graph_def, saved.meta_graph);
    return new TF_Session{std::move(session)};
  });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status) {
  Guard(status, [&] {
    RunWith(Items(input_values, num_inputs), Items(output_values, num_outputs),
            [&](auto fed, auto fetched) {
              const auto feeds = UnwrapAll(inputs, num_inputs);
              const auto fetches = UnwrapAll(outputs, num_outputs);
              const auto nodes = UnwrapAll(targets, num_targets);
              const RunOptions options = RunOptionsOf(run_options);
              Require(run_metadata == nullptr || run_metadata->data == nullptr,
                      "`run_metadata` must be empty. Pass a new buffer from TF_NewBuffer.");
              if (options.trace && run_metadata != nullptr) {
                RunTraced(SessionOf(session), {feeds, fetches, nodes}, fed, fetched, options,
                          run_metadata);
              } else {
                SessionOf(session).Run({feeds, fetches, nodes}, fed, fetched, options);
                if (run_metadata != nullptr) Fill(run_metadata, "");
              }
            });
  });
}

void TF_SessionPRunSetup(TF_Session* session, const TF_Output* inputs, int num_inputs,
                         const TF_Output* outputs, int num_outputs,
                         const TF_Operation* const* targets, int num_targets, const char** handle,
                         TF_Status* status) {
  Guard(status, [&] {
    NotNull(handle, "`handle`") = nullptr;
    auto run = std::make_shared<TF_Session::LockedPartialRun>(
        SessionOf(session),
        Session::Request{UnwrapAll(inputs, num_inputs), UnwrapAll(outputs, num_outputs),
                         UnwrapAll(targets, num_targets)});
    const std::lock_guard lock(session->mutex);
    const std::string name = fmt::format("partial run {}", ++session->handles_given);
    auto text = std::make_unique<char[]>(name.size() + 1);
    name.copy(text.get(), name.size());
    session->partial_runs.emplace(name, std::move(run));
    *handle = text.release();
  });
}

void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* inputs,
                    TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                    TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                    int num_targets, TF_Status* status) {
  Guard(status, [&] {
    RunWith(Items(input_values, num_inputs), Items(output_values, num_outputs),
            [&](auto fed, auto fetched) {
              const auto partial = PartialRunOf(NotNull(session, "the session"), Text(handle));
              const std::lock_guard run_lock(partial->mutex);
              partial->run.Step({UnwrapAll(inputs, num_inputs), UnwrapAll(outputs, num_outputs),
                                 UnwrapAll(targets, num_targets)},
                                fed, fetched);
              const std::lock_guard session_lock(session->mutex);
              if (partial->run.is_finished()) session->partial_runs.erase(handle);
            });
  });
}

void TF_DeletePRunHandle(const char* handle) { delete[] handle; }

void TF_ExtendSession(TF_Session* session, TF_Status* status) {
  Guard(status, [&] { SessionOf(session); });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  const ScopedPageRelease release;
  Guard(status, [&] { SessionOf(session).Close(); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  const ScopedPageRelease release;
  Guard(status, [&] { delete session; });
}

void TF_Reset(const TF_SessionOptions* options, const char** /*containers*/, int /*num_containers*/,
              TF_Status* status) {
  Guard(status, [&] {
    ConfigOf(options);
    const std::lock_guard lock(OpenSessions::Get().mutex);
    for (const std::shared_ptr<Session>& session : OpenSessions::Get().sessions) session->Close();
  });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return Guard(status, [&] {
    auto list = std::make_unique<TF_DeviceList>();
    for (int i = 0; i < std::max(SessionOf(session).config().cpu_devices, 1); ++i) {
      list->devices.push_back(&DeviceName::LocalCpu(i));
    }
    for (const Accelerator& accelerator : Accelerators(SessionOf(session).config().allows_gpus))
      list->devices.push_back(accelerator.name);
    return list.release();
  });
}
