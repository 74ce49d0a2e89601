// tensorflow/c/c_api.h: the sessions that know tensors by name.
#include <algorithm>

#include "capi/graph/types.h"
#include "graph/import.h"

using namespace ab;
using namespace ab::capi;

struct TF_DeprecatedSession {
  TF_Graph graph;
  TF_Session* session = nullptr;
};

namespace {

// A run's tensors and targets, found by name.
struct Resolved {
  TF_Session* session;
  std::vector<TF_Output> inputs{};
  std::vector<TF_Output> outputs{};
  std::vector<const TF_Operation*> targets{};
};

Resolved Resolve(TF_DeprecatedSession* session, std::span<const char*> inputs,
                 std::span<const char*> outputs, std::span<const char*> targets) {
  const LockedGraph graph(&NotNull(session, "the session").graph);
  if (graph->nodes().empty())
    throw FailedPrecondition("the session has no graph. Call TF_ExtendGraph first.");
  Resolved run{session->session};
  for (const char* name : inputs) run.inputs.push_back(Wrap(graph->GetOutput(Text(name))));
  for (const char* name : outputs) run.outputs.push_back(Wrap(graph->GetOutput(Text(name))));
  for (const char* name : targets) {
    Node* node = graph->Find(SplitOutputName(Text(name)).first);
    if (node == nullptr) throw NotFound("the graph has no node '{}'", Text(name));
    run.targets.push_back(Wrap(node));
  }
  return run;
}

// Guards a body that calls the C API, which reports to the status that it is given.
template <class F>
void Forward(TF_Status* status, const F& body) {
  Guard(status, [&] {
    TF_Status inner;
    body(&inner);
    ThrowIfFailed(inner);
  });
}

}  // namespace

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options, TF_Status* status) {
  std::unique_ptr<TF_DeprecatedSession> made;
  Forward(status, [&](TF_Status* inner) {
    made = std::make_unique<TF_DeprecatedSession>();
    made->session = TF_NewSession(&made->graph, options, inner);
  });
  return made && made->session != nullptr ? made.release() : nullptr;
}

void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  TF_CloseSession(session == nullptr ? nullptr : session->session, status);
}

void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  TF_DeleteSession(session == nullptr ? nullptr : session->session, status);
  delete session;
}

TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session, TF_Status* status) {
  return TF_SessionListDevices(session == nullptr ? nullptr : session->session, status);
}

void TF_ExtendGraph(TF_DeprecatedSession* session, const void* proto, size_t length,
                    TF_Status* status) {
  Guard(status, [&] {
    GraphDef def = ParseGraphDef(BytesOf(proto, length));
    Import(std::move(def), *LockedGraph(&NotNull(session, "the session").graph),
           {.extends_graph = true});
  });
}

void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options, const char** input_names,
            TF_Tensor** inputs, int num_inputs, const char** output_names, TF_Tensor** outputs,
            int num_outputs, const char** target_names, int num_targets, TF_Buffer* run_metadata,
            TF_Status* status) {
  Forward(status, [&](TF_Status* inner) {
    std::ranges::fill(Items(outputs, num_outputs), nullptr);
    const Resolved run =
        Resolve(session, Items(input_names, num_inputs), Items(output_names, num_outputs),
                Items(target_names, num_targets));
    TF_SessionRun(run.session, run_options, run.inputs.data(), inputs, num_inputs,
                  run.outputs.data(), outputs, num_outputs, run.targets.data(), num_targets,
                  run_metadata, inner);
  });
}

void TF_PRunSetup(TF_DeprecatedSession* session, const char** input_names, int num_inputs,
                  const char** output_names, int num_outputs, const char** target_names,
                  int num_targets, const char** handle, TF_Status* status) {
  Forward(status, [&](TF_Status* inner) {
    NotNull(handle, "`handle`") = nullptr;
    const Resolved run =
        Resolve(session, Items(input_names, num_inputs), Items(output_names, num_outputs),
                Items(target_names, num_targets));
    TF_SessionPRunSetup(run.session, run.inputs.data(), num_inputs, run.outputs.data(), num_outputs,
                        run.targets.data(), num_targets, handle, inner);
  });
}

void TF_PRun(TF_DeprecatedSession* session, const char* handle, const char** input_names,
             TF_Tensor** inputs, int num_inputs, const char** output_names, TF_Tensor** outputs,
             int num_outputs, const char** target_names, int num_targets, TF_Status* status) {
  Forward(status, [&](TF_Status* inner) {
    std::ranges::fill(Items(outputs, num_outputs), nullptr);
    const Resolved run =
        Resolve(session, Items(input_names, num_inputs), Items(output_names, num_outputs),
                Items(target_names, num_targets));
    TF_SessionPRun(run.session, handle, run.inputs.data(), inputs, num_inputs, run.outputs.data(),
                   outputs, num_outputs, run.targets.data(), num_targets, inner);
  });
}
