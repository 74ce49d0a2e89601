#include <array>
#include <type_traits>

#include "capi/fixture.h"
#include "tensorflow/c/eager/c_api_experimental.h"

// No header of ours declares these. The parameters are TensorFlow's, with void for its own types.
extern "C" {
struct RendezvousThunk {
  std::array<void*, 4> members;
};

void TF_FinishWhileHelper(const TF_WhileParams*, TF_Status*, TF_Output*);
void TF_EnqueueNamedTensor(TF_Session*, int, TF_Tensor*, TF_Status*);
TF_Tensor* TF_DequeueNamedTensor(TF_Session*, int, TF_Status*);
void* TF_GetStream(void*, TF_Status*);
void TF_CreatePluginResource(void*, const char*, const char*, void*, void (*)(void*), TF_Status*);
void TF_LookupOrCreatePluginResource(void*, const char*, const char*, void**, void* (*)(void*),
                                     void*, void (*)(void*), TF_Status*);
void* TF_CreateVariableInfoFromContext(void*, int, TF_Status*);
void TF_LockVariableInfos(void**, int, TF_Status*);
void TF_AllocateTempForVariableInfo(void*, void*, TF_Status*);
TF_Tensor* TF_GetTensorFromVariableInfo(void*, TF_Status*);
void TF_DeleteVariableInfo(void*);
void* TF_GetCoordinationServiceAgent(void*);
bool TF_CoordinationServiceIsInitialized(void*);
void TF_CoordinationServiceInsertKeyValue(const char*, int64_t, const char*, int64_t, void*,
                                          TF_Status*);
TF_Buffer* TF_CoordinationServiceGetKeyValue(const char*, int64_t, void*, TF_Status*);
TF_Buffer* TF_CoordinationServiceGetKeyValueWithTimeout(const char*, int64_t, int64_t, void*,
                                                        TF_Status*);
TF_Buffer* TF_CoordinationServiceTryGetKeyValue(const char*, int64_t, void*, TF_Status*);
void TF_CoordinationServiceDeleteKeyValue(const char*, int64_t, void*, TF_Status*);
void TF_CreateAndSetPjRtCApiClient(const char*, TF_Status*, void*, int);
void TF_ResetPjRtCClient(const char*, TF_Status*);
void* TF_GetPjRtCClient(const char*, TF_Status*);
void* TF_GetPjRtCBuffer(TF_Tensor*, TF_Status*);
void TF_CreatePjRtBuffer(TF_Tensor*, void*, const char*, TF_Status*);
void* TF_GetDevice(void*);
RendezvousThunk TF_GetRendezvous(void*);
void TF_EnableXLACompilation(TF_SessionOptions*, unsigned char);
void TF_SetXlaAutoJitMode(const char*);
void TF_SetXlaMinClusterSize(int);
void TF_SetXlaConstantFoldingDisabled(unsigned char);
unsigned char TF_SetXlaEnableLazyCompilation(unsigned char);
unsigned char TF_SetTfXlaCpuGlobalJit(unsigned char);
unsigned char TF_GetXlaAutoJitEnabled();
unsigned char TF_GetXlaConstantFoldingDisabled();
}

// Its name is C's, but its result is not.
std::unique_ptr<int, void (*)(int*)> AcquireFlexDelegate() __asm__("TF_AcquireFlexDelegate");

namespace capi_test {
namespace {

class Unimplemented : public Fixture {
 protected:
  // Calls the function with the status, and with zero for every other argument.
  template <class Result, class... Args>
  void ExpectRefusal(const std::string& name, Result (*function)(Args...)) {
    const auto argument = [&]<class T>(std::type_identity<T>) -> T {
      if constexpr (std::is_same_v<T, TF_Status*>) return status_;
      return {};
    };
    if constexpr (std::is_void_v<Result>) {
      function(argument(std::type_identity<Args>())...);
    } else {
      EXPECT_EQ(function(argument(std::type_identity<Args>())...), nullptr) << name;
    }
    EXPECT_TRUE(Is(TF_UNIMPLEMENTED, name));
  }
};

TEST_F(Unimplemented, FunctionsNameThemselvesInTheStatus) {
#define EXPECT_REFUSAL(function) ExpectRefusal(#function, function)
  EXPECT_REFUSAL(TF_GraphImportGraphDefWithResultsNoSerialization);
  EXPECT_REFUSAL(TF_FinishWhileHelper);
  EXPECT_REFUSAL(TF_RegisterFilesystemPlugin);
  EXPECT_REFUSAL(TF_EnqueueNamedTensor);
  EXPECT_REFUSAL(TF_DequeueNamedTensor);
  EXPECT_REFUSAL(TFE_GetTaskStates);
  EXPECT_REFUSAL(TF_GetStream);
  EXPECT_REFUSAL(TF_CreatePluginResource);
  EXPECT_REFUSAL(TF_LookupOrCreatePluginResource);
  EXPECT_REFUSAL(TF_CreateVariableInfoFromContext);
  EXPECT_REFUSAL(TF_LockVariableInfos);
  EXPECT_REFUSAL(TF_AllocateTempForVariableInfo);
  EXPECT_REFUSAL(TF_GetTensorFromVariableInfo);
  EXPECT_REFUSAL(TF_CoordinationServiceInsertKeyValue);
  EXPECT_REFUSAL(TF_CoordinationServiceGetKeyValue);
  EXPECT_REFUSAL(TF_CoordinationServiceGetKeyValueWithTimeout);
  EXPECT_REFUSAL(TF_CoordinationServiceTryGetKeyValue);
  EXPECT_REFUSAL(TF_CoordinationServiceDeleteKeyValue);
  EXPECT_REFUSAL(TF_CreateAndSetPjRtCApiClient);
  EXPECT_REFUSAL(TF_ResetPjRtCClient);
  EXPECT_REFUSAL(TF_GetPjRtCClient);
  EXPECT_REFUSAL(TF_GetPjRtCBuffer);
  EXPECT_REFUSAL(TF_CreatePjRtBuffer);
#undef EXPECT_REFUSAL
}

TEST_F(Unimplemented, FunctionsWithoutAStatusGiveNothing) {
  EXPECT_EQ(TF_GetDevice(nullptr), nullptr);
  EXPECT_EQ(TF_GetCoordinationServiceAgent(nullptr), nullptr);
  EXPECT_FALSE(TF_CoordinationServiceIsInitialized(nullptr));
  EXPECT_EQ(TF_GetRendezvous(nullptr).members, (std::array<void*, 4>{}));
  EXPECT_EQ(AcquireFlexDelegate(), nullptr);
}

TEST_F(Unimplemented, DeletingAVariableInfoTouchesNothing) {
  int64_t not_one = 7;
  TF_DeleteVariableInfo(&not_one);
  EXPECT_EQ(not_one, 7);
}

TEST_F(Unimplemented, XlaStaysOffAndGraphsRun) {
  const SessionOptions options(TF_NewSessionOptions());
  TF_EnableXLACompilation(options, 1);
  TF_SetXlaAutoJitMode("2");
  TF_SetXlaMinClusterSize(1);
  TF_SetXlaConstantFoldingDisabled(1);
  EXPECT_EQ(TF_GetXlaAutoJitEnabled(), 0);
  EXPECT_EQ(TF_GetXlaConstantFoldingDisabled(), 0);
  // In TensorFlow, these give what the call before has set.
  for (const auto set : {TF_SetXlaEnableLazyCompilation, TF_SetTfXlaCpuGlobalJit}) {
    set(1);
    EXPECT_EQ(set(1), 0);
  }
  session_ = TF_NewSession(graph_, options, status_);
  EXPECT_TRUE(Is(TF_OK));
  EXPECT_EQ(Fetch(Add(graph_, "Neg", "y", {Constant(graph_, "two", 2)})), Floats{-2});
}

}  // namespace
}  // namespace capi_test
