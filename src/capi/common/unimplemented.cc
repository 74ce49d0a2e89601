// What programs link against and this library does not do. docs/migrating.md lists it.
#include <memory>

#include "capi/common/guard.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

namespace {

constexpr std::string_view kOnlyCpus =
    "It serves plugins that add a kind of device, and only CPUs are supported.";
constexpr std::string_view kNoQueues = "Feed and fetch the tensors instead of queueing them.";

std::nullptr_t Refuse(std::string_view function, std::string_view advice, TF_Status* status) {
  Guard(status,
        [&] { throw Unimplemented("Anabranch does not implement {}. {}", function, advice); });
  return nullptr;
}

}  // namespace

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph* /*graph*/, const TF_Buffer* /*graph_def*/,
    const TF_ImportGraphDefOptions* /*options*/, TF_Status* status) {
  return Refuse(__func__, "Use TF_GraphImportGraphDefWithResults.", status);
}

void TF_RegisterFilesystemPlugin(const char* /*path*/, TF_Status* status) {
  Refuse(__func__, "Copy the files to a local folder.", status);
}

// No header of ours declares the rest, so only the place of each one's status matters.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define AB_REFUSE(name, advice, ...) \
  extern "C" TF_CAPI_EXPORT void* name(__VA_ARGS__) { return Refuse(#name, advice, status); }
#define AB_ANSWER(result, name) \
  extern "C" TF_CAPI_EXPORT result name() { return {}; }
#define AB_IGNORE(name) \
  extern "C" TF_CAPI_EXPORT void name() {}
// NOLINTEND(bugprone-macro-parentheses)

AB_REFUSE(TF_DequeueNamedTensor, kNoQueues, void*, int, TF_Status* status)
AB_REFUSE(TF_EnqueueNamedTensor, kNoQueues, void*, int, void*, TF_Status* status)
AB_REFUSE(TF_GetStream, kOnlyCpus, void*, TF_Status* status)
AB_REFUSE(TF_CreatePluginResource, kOnlyCpus, void*, void*, void*, void*, void*, TF_Status* status)
AB_REFUSE(TF_LookupOrCreatePluginResource, kOnlyCpus, void*, void*, void*, void*, void*, void*,
          void*, TF_Status* status)
AB_REFUSE(TF_CreateVariableInfoFromContext, kOnlyCpus, void*, int, TF_Status* status)
AB_REFUSE(TF_LockVariableInfos, kOnlyCpus, void*, int, TF_Status* status)
AB_REFUSE(TF_AllocateTempForVariableInfo, kOnlyCpus, void*, void*, TF_Status* status)
AB_REFUSE(TF_GetTensorFromVariableInfo, kOnlyCpus, void*, TF_Status* status)
AB_REFUSE(TF_CoordinationServiceInsertKeyValue, kOnlyCpus, void*, int64_t, void*, int64_t, void*,
          TF_Status* status)
AB_REFUSE(TF_CoordinationServiceGetKeyValue, kOnlyCpus, void*, int64_t, void*, TF_Status* status)
AB_REFUSE(TF_CoordinationServiceGetKeyValueWithTimeout, kOnlyCpus, void*, int64_t, int64_t, void*,
          TF_Status* status)
AB_REFUSE(TF_CoordinationServiceTryGetKeyValue, kOnlyCpus, void*, int64_t, void*, TF_Status* status)
AB_REFUSE(TF_CoordinationServiceDeleteKeyValue, kOnlyCpus, void*, int64_t, void*, TF_Status* status)
AB_REFUSE(TF_CreateAndSetPjRtCApiClient, kOnlyCpus, void*, TF_Status* status)
AB_REFUSE(TF_ResetPjRtCClient, kOnlyCpus, void*, TF_Status* status)
AB_REFUSE(TF_GetPjRtCClient, kOnlyCpus, void*, TF_Status* status)
AB_REFUSE(TF_GetPjRtCBuffer, kOnlyCpus, void*, TF_Status* status)
AB_REFUSE(TF_CreatePjRtBuffer, kOnlyCpus, void*, void*, void*, TF_Status* status)

// These have no status. They answer that there is no such thing.
struct NoRendezvous {
  void* members[4];
};

AB_ANSWER(NoRendezvous, TF_GetRendezvous)
AB_ANSWER(void*, TF_GetDevice)
AB_ANSWER(void*, TF_GetCoordinationServiceAgent)
AB_ANSWER(bool, TF_CoordinationServiceIsInitialized)
AB_IGNORE(TF_DeleteVariableInfo)
AB_REFUSE(TF_FinishWhileHelper, "Use TF_FinishWhile.", void*, TF_Status* status)

// It returns a C++ smart pointer, which is null here.
TF_CAPI_EXPORT std::unique_ptr<int, void (*)(int*)> NoFlexDelegate() __asm__(
    "TF_AcquireFlexDelegate");
std::unique_ptr<int, void (*)(int*)> NoFlexDelegate() { return {nullptr, nullptr}; }

// There is no XLA to configure: every graph is compiled, by our own compiler.
AB_IGNORE(TF_EnableXLACompilation)
AB_IGNORE(TF_SetXlaAutoJitMode)
AB_IGNORE(TF_SetXlaMinClusterSize)
AB_IGNORE(TF_SetXlaConstantFoldingDisabled)
AB_ANSWER(unsigned char, TF_SetXlaEnableLazyCompilation)
AB_ANSWER(unsigned char, TF_SetTfXlaCpuGlobalJit)
AB_ANSWER(unsigned char, TF_GetXlaAutoJitEnabled)
AB_ANSWER(unsigned char, TF_GetXlaConstantFoldingDisabled)
