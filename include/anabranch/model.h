// Models, run by their own names for signatures, inputs and outputs. Many threads may run one model
// at once. What a model hands out by pointer lasts as long as the model.
#ifndef ANABRANCH_MODEL_H_
#define ANABRANCH_MODEL_H_

#include "tensorflow/c/eager/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Loading

typedef struct AB_ModelOptions AB_ModelOptions;
typedef struct AB_Model AB_Model;

TF_CAPI_EXPORT AB_ModelOptions* AB_NewModelOptions(void);
TF_CAPI_EXPORT void AB_DeleteModelOptions(AB_ModelOptions* options);
// With no tag, the graph tagged "serve" is loaded, or else the only one.
TF_CAPI_EXPORT void AB_ModelOptionsAddTag(AB_ModelOptions* options, const char* tag);
// The most threads that one run uses, the caller's included. One starts none; zero means all cores.
TF_CAPI_EXPORT void AB_ModelOptionsSetThreads(AB_ModelOptions* options, int threads);
// Replaces the model's signatures by one that gives these tensors, named as "node" or "node:1".
TF_CAPI_EXPORT void AB_ModelOptionsAddOutput(AB_ModelOptions* options, const char* tensor);
// Makes this tensor an input, so that what leads to it does not run. The model then has one
// signature, with the outputs that were added or else those of its usual one.
TF_CAPI_EXPORT void AB_ModelOptionsAddInput(AB_ModelOptions* options, const char* tensor);
// A TFLite model's LSTMs and RNNs then start where the last run ended, as in LiteRT, and not at
// zero. Such a model is for one stream, and so for one caller at a time.
TF_CAPI_EXPORT void AB_ModelOptionsSetKeepState(AB_ModelOptions* options, bool keeps_state);
// A TFLite model's signatures are then its first subgraph and those of its own signatures. They,
// their inputs and their outputs are named by their indices in the file, such as "0".
TF_CAPI_EXPORT void AB_ModelOptionsSetNumberedNames(AB_ModelOptions* options, bool are_numbered);
// An input's shape is then not held against the signature's, as in TF_SessionRun. The ops still
// check theirs.
TF_CAPI_EXPORT void AB_ModelOptionsSetAnyShapes(AB_ModelOptions* options, bool takes_any_shapes);
// "f32", "bf16" or "int8": the numbers in which products with the model's weights are done, where
// that is faster on this CPU. docs/precision.md has the defaults and the errors.
TF_CAPI_EXPORT void AB_ModelOptionsSetPrecision(AB_ModelOptions* options, const char* precision,
                                                TF_Status* status);
// Where it runs: "CPU", or a device of a PJRT plugin such as "GPU:1". The default is the first
// device of the plugins that are loaded, or else the CPU.
TF_CAPI_EXPORT void AB_ModelOptionsSetDevice(AB_ModelOptions* options, const char* device);
// Turns off "fold", "fuse" or "arena", to find out what it does.
TF_CAPI_EXPORT void AB_ModelOptionsDisablePass(AB_ModelOptions* options, const char* pass,
                                               TF_Status* status);

// Confines the model: it may read only inside its own folder, and write nowhere.
TF_CAPI_EXPORT void AB_ModelOptionsSetRestricted(AB_ModelOptions* options, bool is_restricted);

// A run that takes longer, loading included, ends after its current step with TF_DEADLINE_EXCEEDED.
TF_CAPI_EXPORT void AB_ModelOptionsSetTimeout(AB_ModelOptions* options, int64_t milliseconds);

// Called after each step of a run, on the thread that runs it. If it returns true, the run ends
// with TF_CANCELLED.
TF_CAPI_EXPORT void AB_ModelOptionsSetInterrupt(AB_ModelOptions* options,
                                                bool (*is_interrupted)(void* argument),
                                                void* argument);

// `path` is a SavedModel's folder or a folder of numbered versions, a TFLite file, a frozen
// GraphDef, binary or text, or a .tar.gz of one of them. A GraphDef gets one signature, from its
// placeholders to the tensors that nothing reads, and its tables are filled. `options` may be null.
TF_CAPI_EXPORT AB_Model* AB_LoadModel(const char* path, const AB_ModelOptions* options,
                                      TF_Status* status);
// The same for a TFLite file in memory, which is not needed afterwards. Its path is empty.
TF_CAPI_EXPORT AB_Model* AB_LoadTfliteBytes(const void* bytes, size_t length,
                                            const AB_ModelOptions* options, TF_Status* status);
TF_CAPI_EXPORT void AB_DeleteModel(AB_Model* model);

// The SavedModel's folder or the file that `path` led to. An archive's lasts as long as the model.
TF_CAPI_EXPORT const char* AB_ModelPath(const AB_Model* model);

// The full name of the device that it runs on.
TF_CAPI_EXPORT const char* AB_ModelDevice(const AB_Model* model);

// Whether it has layers whose state AB_ModelOptionsSetKeepState keeps.
TF_CAPI_EXPORT bool AB_ModelHasRecurrentState(const AB_Model* model);
// Takes a TFLite model's kept state and its variables back to their start, for a new stream.
TF_CAPI_EXPORT void AB_ModelResetState(const AB_Model* model, TF_Status* status);

// ---- What a model has. An index that is out of range gives null.

typedef struct AB_Signature AB_Signature;

typedef struct AB_TensorSpec {
  const char* name;
  const char* tensor;  // Its name in the graph, for TF_SessionRun: "StatefulPartitionedCall:0".
  TF_DataType dtype;
  int num_dims;  // -1 if unknown, as a size may be.
  const int64_t* dims;
} AB_TensorSpec;

TF_CAPI_EXPORT int AB_ModelNumSignatures(const AB_Model* model);
TF_CAPI_EXPORT const AB_Signature* AB_ModelSignature(const AB_Model* model, int index);
// A null or empty name means "serving_default", "default", or the only one.
TF_CAPI_EXPORT const AB_Signature* AB_ModelFindSignature(const AB_Model* model, const char* name,
                                                         TF_Status* status);

TF_CAPI_EXPORT const char* AB_SignatureName(const AB_Signature* signature);
// Such as "tensorflow/serving/regress". It is "tensorflow/serving/predict" if the file gives none.
TF_CAPI_EXPORT const char* AB_SignatureMethodName(const AB_Signature* signature);
TF_CAPI_EXPORT int AB_SignatureNumInputs(const AB_Signature* signature);
TF_CAPI_EXPORT const AB_TensorSpec* AB_SignatureInput(const AB_Signature* signature, int index);
TF_CAPI_EXPORT int AB_SignatureNumOutputs(const AB_Signature* signature);
TF_CAPI_EXPORT const AB_TensorSpec* AB_SignatureOutput(const AB_Signature* signature, int index);

// An integer n stands for (n - zero_point) * scale.
typedef struct AB_Quantization {
  double scale;  // Zero if the tensor is not quantized.
  int64_t zero_point;
} AB_Quantization;

// `spec` is one that AB_SignatureInput or AB_SignatureOutput gave for this signature.
TF_CAPI_EXPORT AB_Quantization AB_SignatureQuantization(const AB_Signature* signature,
                                                        const AB_TensorSpec* spec);

// Reports why the signature cannot run, such as the ops that it needs and this library lacks.
TF_CAPI_EXPORT void AB_SignatureCheck(const AB_Signature* signature, TF_Status* status);

// Whether a run can leave a trace: in a variable, a table, a random generator or a file.
TF_CAPI_EXPORT bool AB_SignatureChangesState(const AB_Signature* signature, TF_Status* status);

TF_CAPI_EXPORT int AB_ModelNumVariables(const AB_Model* model);
TF_CAPI_EXPORT const AB_TensorSpec* AB_ModelVariable(const AB_Model* model, int index);

// The ops anywhere in the model that this library lacks, each followed by a newline.
TF_CAPI_EXPORT void AB_ModelMissingOps(const AB_Model* model, TF_Buffer* names, TF_Status* status);

// ---- Running

typedef struct AB_Profile AB_Profile;

// The inputs must have the signature's names, dtypes and shapes. Only the named outputs are
// computed; the caller deletes them, and gets nulls on an error. `profile` may be null.
TF_CAPI_EXPORT void AB_SignatureRun(const AB_Signature* signature, const char* const* input_names,
                                    TF_Tensor* const* inputs, int num_inputs,
                                    const char* const* output_names, TF_Tensor** outputs,
                                    int num_outputs, AB_Profile* profile, TF_Status* status);

// Compiles what AB_SignatureRun needs for inputs of these shapes, and runs nothing. Each output is
// zeros of the shape that it will have, or null if that depends on the data.
TF_CAPI_EXPORT void AB_SignaturePrepare(const AB_Signature* signature,
                                        const char* const* input_names, TF_Tensor* const* inputs,
                                        int num_inputs, const char* const* output_names,
                                        TF_Tensor** outputs, int num_outputs, TF_Status* status);

// Reports what a run would about the inputs' names, dtypes and shapes.
TF_CAPI_EXPORT void AB_SignatureCheckInputs(const AB_Signature* signature,
                                            const char* const* input_names,
                                            TF_Tensor* const* inputs, int num_inputs,
                                            TF_Status* status);

// The program after each stage of compiling it for these inputs, as text for people.
TF_CAPI_EXPORT void AB_SignatureExplain(const AB_Signature* signature,
                                        const char* const* input_names, TF_Tensor* const* inputs,
                                        int num_inputs, TF_Buffer* text, TF_Status* status);

// The signature for inputs of these shapes as StableHLO text, with the weights in it. Its `main`
// takes the inputs and gives the outputs in the signature's order.
TF_CAPI_EXPORT void AB_SignatureToStableHlo(const AB_Signature* signature,
                                            const char* const* input_names,
                                            TF_Tensor* const* inputs, int num_inputs,
                                            TF_Buffer* text, TF_Status* status);

// The program that runs for these inputs, in Graphviz's DOT language.
TF_CAPI_EXPORT void AB_SignatureDraw(const AB_Signature* signature, const char* const* input_names,
                                     TF_Tensor* const* inputs, int num_inputs, TF_Buffer* dot,
                                     TF_Status* status);

// Makes the signature a function of the context, if it is none yet, and returns its name for
// TFE_NewOp. Its inputs and outputs are in the signature's order. It goes with the model, and so
// does all that the context has made for it.
//
// Each device that runs it, such as a component of a parallel device, gets its own mirror of the
// model's variables. A mirror follows the model's variable, and shares its memory, until a run on
// that device writes to it. AB_ModelWriteVariable sets every mirror.
TF_CAPI_EXPORT const char* AB_ContextLinkSignature(TFE_Context* context,
                                                   const AB_Signature* signature,
                                                   TF_Status* status);

// The same, but the function may outlive the model, until TFE_ContextRemoveFunction. Deleted models
// that only such functions keep, and that are not called, are unloaded beyond 32 MiB in all if
// their files can give them back. A later call loads its model again.
TF_CAPI_EXPORT const char* AB_ContextAddSignature(TFE_Context* context,
                                                  const AB_Signature* signature, TF_Status* status);

// ---- Training. anabranch/gradients.h has the rest.

// Like AB_ContextAddSignature, but after its inputs the function takes a handle for each of the
// model's variables, in their order, and works on those.
TF_CAPI_EXPORT const char* AB_ContextAddTrainableSignature(TFE_Context* context,
                                                           const AB_Signature* signature,
                                                           TF_Status* status);
// Whether a Softmax or a Sigmoid makes the output, so that it is no logits.
TF_CAPI_EXPORT bool AB_SignatureGivesProbabilities(const AB_Signature* signature, int output,
                                                   TF_Status* status);

TF_CAPI_EXPORT TF_Tensor* AB_ModelReadVariable(const AB_Model* model, int index, TF_Status* status);
// The value must have the variable's dtype and shape. No file changes.
TF_CAPI_EXPORT void AB_ModelWriteVariable(const AB_Model* model, int index, const TF_Tensor* value,
                                          TF_Status* status);

// The next two read the model's folder again.

// Sets one flag for each variable: whether the model's author meant it to be trained.
TF_CAPI_EXPORT void AB_ModelTrainableVariables(const AB_Model* model, bool* flags,
                                               TF_Status* status);
// Writes a SavedModel with the variables as they are now, to any folder but the model's own. A
// TFLite model or a frozen graph is converted, as it was when loaded.
TF_CAPI_EXPORT void AB_SaveModel(const AB_Model* model, const char* folder, TF_Status* status);

// ---- Profiles: where the time of some runs went. For one thread at a time.

// A step of the plan, which may be several ops fused, with its totals.
typedef struct AB_ProfileStep {
  const char* op;
  const char* node;
  int64_t calls;
  double seconds;
  double flops;  // Zero if they are not counted.
} AB_ProfileStep;

// One call of a step.
typedef struct AB_ProfileEvent {
  int step;
  double start;  // In seconds since the profile was made.
  double seconds;
} AB_ProfileEvent;

TF_CAPI_EXPORT AB_Profile* AB_NewProfile(void);
TF_CAPI_EXPORT void AB_DeleteProfile(AB_Profile* profile);

// The names last until the profile is next used in a run. Only the first 100,000 events are kept.
// An index that is out of range gives zeros.
TF_CAPI_EXPORT int AB_ProfileNumSteps(const AB_Profile* profile);
TF_CAPI_EXPORT AB_ProfileStep AB_ProfileGetStep(const AB_Profile* profile, int index);
TF_CAPI_EXPORT int AB_ProfileNumEvents(const AB_Profile* profile);
TF_CAPI_EXPORT AB_ProfileEvent AB_ProfileGetEvent(const AB_Profile* profile, int index);

#ifdef __cplusplus
}
#endif

#endif  // ANABRANCH_MODEL_H_
