#ifndef TENSORFLOW_LITE_C_C_API_EXPERIMENTAL_H_
#define TENSORFLOW_LITE_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/lite/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// Takes the state of LSTMs, RNNs and SVDFs back to its start.
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter);

TFL_CAPI_EXPORT int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter,
                                                             int32_t input);
TFL_CAPI_EXPORT int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter,
                                                              int32_t output);

// Gives an input or an output the caller's memory, which must be large enough when tensors are
// allocated. Unless the flags say otherwise, it must be aligned to 64 bytes.
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(
    TfLiteInterpreter* interpreter, int index, const TfLiteCustomAllocation* memory, int64_t flags);

TFL_CAPI_EXPORT TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner);

// The registration is not used. A model loads if the library has the operator itself, and is
// otherwise refused by the operator's name.
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options,
                                                         const char* name,
                                                         const TfLiteRegistration* registration,
                                                         int32_t least_version,
                                                         int32_t greatest_version);

// A builtin operator's number in the file format.
typedef int TfLiteBuiltinOperator;
// A program's own kernels cannot run, so after this no interpreter is made.
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options,
                                                          TfLiteBuiltinOperator op,
                                                          const TfLiteRegistration* registration,
                                                          int32_t least_version,
                                                          int32_t greatest_version);

// Any delegate but XNNPACK's gives kTfLiteDelegateError, and leaves the interpreter as it was.
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(
    const TfLiteInterpreter* interpreter, TfLiteDelegate* delegate);
// NNAPI is such a delegate.
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options,
                                                         bool enable);
// An interpreter is then made in spite of a refused delegate, which is still reported.
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetEnableDelegateFallback(
    TfLiteInterpreterOptions* options, bool enable);

#ifdef __cplusplus
}
#endif

#endif  // TENSORFLOW_LITE_C_C_API_EXPERIMENTAL_H_
