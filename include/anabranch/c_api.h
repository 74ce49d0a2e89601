// Anabranch's additions to TensorFlow's C ABI.
#ifndef ANABRANCH_C_API_H_
#define ANABRANCH_C_API_H_

#include "anabranch/gradients.h"
#include "anabranch/model.h"
#include "anabranch/parallel_device.h"
#include "anabranch/quantize.h"
#include "anabranch/training.h"
#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// This library's own version, such as "0.1.0".
TF_CAPI_EXPORT const char* AB_Version(void);

// "float", "int32", "string" and so on, or "unknown".
TF_CAPI_EXPORT const char* AB_DataTypeName(TF_DataType type);

// The most threads that one run or op uses, the caller's included, without writing a ConfigProto.
// One starts none; zero means all cores. A later ConfigProto changes it only if it has a number
// too.
TF_CAPI_EXPORT void AB_SessionOptionsSetThreads(TF_SessionOptions* options, int threads);
TF_CAPI_EXPORT void AB_ContextOptionsSetThreads(TFE_ContextOptions* options, int threads);

// The same for TF_LoadSessionFromSavedModel as AB_ModelOptionsSetRestricted. Any other session may
// then use no file at all.
TF_CAPI_EXPORT void AB_SessionOptionsSetRestricted(TF_SessionOptions* options, bool is_restricted);

// Bounds the bytes that the process holds in tensors, packed weights and working space, from now
// on. What would pass it is TF_RESOURCE_EXHAUSTED. Zero means no bound.
TF_CAPI_EXPORT void AB_SetMemoryLimit(size_t bytes);

// From now on, keeps large weights in `folder` in the form in which they are used, and maps them
// from there. Later starts are then quicker, and processes share one copy. Null means no folder.
// Zero bytes means the default bound. Whatever is wrong with the folder costs only time.
TF_CAPI_EXPORT void AB_SetWeightCache(const char* folder, size_t most_bytes);

// Adds the devices of a PJRT plugin, such as GPU:0, to the process. Sessions and models that are
// made afterwards run on the first. `plugin` is the library's path or the name of an installed
// wheel, perhaps with options: "xla-cpu-pjrt,cpu_device_count=2". See docs/gpus.md.
TF_CAPI_EXPORT void AB_LoadPjrtPlugin(const char* plugin, TF_Status* status);

// A tensor of numbers or bools over the caller's memory. Unlike TF_NewTensor it never copies, and
// needs only the elements' own alignment. `release` may be null. It is called when the library is
// done, on an error too.
TF_CAPI_EXPORT TF_Tensor* AB_NewTensorOver(TF_DataType c_type, const int64_t* dims, int num_dims,
                                           void* data, void (*release)(void* argument),
                                           void* argument, TF_Status* status);

// Gives `state` the error that a task of the context's cluster has reported, or the one from trying
// to reach it. It is TF_OK for a task that is well.
TF_CAPI_EXPORT void AB_ContextGetTaskState(TFE_Context* context, const char* task,
                                           TF_Status* state);

// This process's place among those that an MPI launcher started. It starts MPI unless the caller
// has. A collective whose communication_hint is "mpi" has each of them as one member.
TF_CAPI_EXPORT void AB_MpiWorld(int* rank, int* size, TF_Status* status);

// The Castagnoli checksum, on which those of checkpoints and TFRecord files are built.
TF_CAPI_EXPORT uint32_t AB_Crc32c(const void* bytes, size_t length);

// NumPy's .npy files, of numbers, bools or strings. A file is written whole or not at all.
TF_CAPI_EXPORT TF_Tensor* AB_ReadNpy(const char* path, TF_Status* status);
// From memory. `name` is for messages.
TF_CAPI_EXPORT TF_Tensor* AB_ParseNpy(const void* bytes, size_t length, const char* name,
                                      TF_Status* status);
TF_CAPI_EXPORT void AB_WriteNpy(const char* path, const TF_Tensor* tensor, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif  // ANABRANCH_C_API_H_
