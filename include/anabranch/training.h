// Training: optimizers, data-parallel steps, and fine-tuning a model. docs/training.md is the
// guide.
//
// Each struct of options starts with its size, so that it can grow. Start from its AB_*_INIT, which
// has the defaults; a null pointer means those too. Delete each object before its context.
#ifndef ANABRANCH_TRAINING_H_
#define ANABRANCH_TRAINING_H_

#include "anabranch/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Optimizers. The rules and their defaults are Keras's.

typedef enum AB_OptimizerKind { AB_SGD, AB_ADAM, AB_ADAMW } AB_OptimizerKind;

typedef struct AB_OptimizerOptions {
  size_t struct_size;
  int kind;  // An AB_OptimizerKind.
  double learning_rate;
  double momentum;  // SGD.
  double beta1;     // Adam and AdamW.
  double beta2;
  double epsilon;
  double weight_decay;  // AdamW.
} AB_OptimizerOptions;

#define AB_OPTIMIZER_OPTIONS_INIT \
  { sizeof(AB_OptimizerOptions), AB_ADAM, 1e-3, 0, 0.9, 0.999, 1e-7, 0.004 }

// A resource variable, which is mirrored if its handle is on a parallel device.
typedef struct AB_Variable {
  TFE_TensorHandle* handle;
  TF_DataType dtype;
  int num_dims;
  const int64_t* dims;
} AB_Variable;

typedef struct AB_Optimizer AB_Optimizer;

TF_CAPI_EXPORT AB_Optimizer* AB_NewOptimizer(TFE_Context* context, const AB_Variable* variables,
                                             int count, const AB_OptimizerOptions* options,
                                             TF_Status* status);
TF_CAPI_EXPORT void AB_DeleteOptimizer(AB_Optimizer* optimizer);

// Takes a gradient for each variable as AB_TapeGradient gives them; `indices` may be null. It runs
// ops, so it can be traced.
TF_CAPI_EXPORT void AB_OptimizerApply(const AB_Optimizer* optimizer,
                                      TFE_TensorHandle* const* values,
                                      TFE_TensorHandle* const* indices, int count,
                                      TF_Status* status);

// What it updates, and its own state: the count of steps, then each variable's moments. The
// optimizer owns them. An index that is out of range gives null.
TF_CAPI_EXPORT const AB_Variable* AB_OptimizerVariable(const AB_Optimizer* optimizer, int index);
TF_CAPI_EXPORT const AB_Variable* AB_OptimizerState(const AB_Optimizer* optimizer, int index);

// ---- Steps, with a batch's rows shared out among the components of a parallel device.

// The replicas that sum their gradients.
typedef struct AB_GroupOptions {
  size_t struct_size;
  int key;                // Groups that work at the same time need different keys.
  float timeout_seconds;  // How long a replica waits for the others. Zero: ten minutes.
  int64_t bucket_size;    // Smaller gradients are joined up to this many elements.
  // The replicas are the processes of MPI, each with a device of one component. All are given the
  // whole batch.
  bool uses_mpi;
} AB_GroupOptions;

#define AB_GROUP_OPTIONS_INIT \
  { sizeof(AB_GroupOptions), 0x41420000, 0, 1 << 18, false }

// Given some rows of each input, it returns float vectors with a number for each row: the loss, and
// then any metrics. They stay the caller's, and must last until its next call or AB_NewTrainingStep
// returns.
typedef TFE_TensorHandle* const* (*AB_Measure)(void* argument, TFE_TensorHandle* const* inputs,
                                               int num_inputs, int* num_outputs, TF_Status* status);

typedef struct AB_TrainingStep AB_TrainingStep;

// Traces `measure`, on this thread. The optimizer's variables must be on `device`; null is CPU:0.
TF_CAPI_EXPORT AB_TrainingStep* AB_NewTrainingStep(const AB_Optimizer* optimizer,
                                                   const char* device,
                                                   const TF_DataType* input_types, int num_inputs,
                                                   AB_Measure measure, void* argument,
                                                   const AB_GroupOptions* group, TF_Status* status);
TF_CAPI_EXPORT void AB_DeleteTrainingStep(AB_TrainingStep* step);

// Gives the means over the batch of the loss and the metrics, as a float vector. If it `updates`,
// it then applies the optimizer.
TF_CAPI_EXPORT TF_Tensor* AB_TrainingStepRun(const AB_TrainingStep* step, TF_Tensor* const* batch,
                                             int num_inputs, bool updates, TF_Status* status);

// ---- Fine-tuning a SavedModel, by differentiating one of its signatures.

typedef enum AB_Loss { AB_MEAN_SQUARED_ERROR, AB_CROSS_ENTROPY, AB_BINARY_CROSS_ENTROPY } AB_Loss;

typedef struct AB_TrainerOptions {
  size_t struct_size;
  int loss;  // An AB_Loss.
  // Whether the output is probabilities and not logits. -1: if a Softmax or a Sigmoid makes it.
  int probabilities;
  const char* signature;
  const char* output;       // The one that is compared with the labels, if there are several.
  const char* const* only;  // Shell patterns for the variables to train. None: all trainable.
  int num_only;
  const AB_OptimizerOptions* optimizer;
  const AB_GroupOptions* group;
} AB_TrainerOptions;

#define AB_TRAINER_OPTIONS_INIT \
  { sizeof(AB_TrainerOptions), AB_CROSS_ENTROPY, -1, NULL, NULL, NULL, 0, NULL, NULL }

// A signature's inputs by their names, and labels with as many rows.
typedef struct AB_Rows {
  const char* const* names;
  TF_Tensor* const* inputs;
  int num_inputs;
  const TF_Tensor* labels;
} AB_Rows;

typedef struct AB_Trainer AB_Trainer;

// It trains copies of the model's variables on `device`, where null is CPU:0, and leaves the model
// alone until AB_TrainerCommit. It runs the model on the first of the rows, and checks all their
// labels.
TF_CAPI_EXPORT AB_Trainer* AB_NewTrainer(const AB_Model* model, TFE_Context* context,
                                         const char* device, const AB_Rows* rows,
                                         const AB_TrainerOptions* options, TF_Status* status);
TF_CAPI_EXPORT void AB_DeleteTrainer(AB_Trainer* trainer);

// As AB_TrainingStepRun. It gives the loss, and the accuracy unless the loss is the squared error.
TF_CAPI_EXPORT TF_Tensor* AB_TrainerRun(const AB_Trainer* trainer, const AB_Rows* batch,
                                        bool updates, TF_Status* status);
// Reports a label that the loss does not take. The first is counted as row `first_row`, from zero.
TF_CAPI_EXPORT void AB_TrainerCheckLabels(const AB_Trainer* trainer, const TF_Tensor* labels,
                                          int64_t first_row, TF_Status* status);
// Gives the model the trained values.
TF_CAPI_EXPORT void AB_TrainerCommit(const AB_Trainer* trainer, TF_Status* status);
// The trainer owns it.
TF_CAPI_EXPORT const AB_Optimizer* AB_TrainerOptimizer(const AB_Trainer* trainer);

// Its state is the model's variables and the optimizer's. An index that is out of range gives a
// null name. Restoring changes nothing unless every name is there and fits.
TF_CAPI_EXPORT const char* AB_TrainerStateName(const AB_Trainer* trainer, int index);
TF_CAPI_EXPORT TF_Tensor* AB_TrainerReadState(const AB_Trainer* trainer, int index,
                                              TF_Status* status);
TF_CAPI_EXPORT void AB_TrainerRestore(const AB_Trainer* trainer, const char* const* names,
                                      TF_Tensor* const* values, int count, TF_Status* status);

// ---- Epochs of shuffled batches, with validation and checkpoints.

// Rows that need not be in memory.
typedef struct AB_DataSet {
  int64_t num_rows;
  // Gives the rows of these numbers, in this order. They stay the caller's, and must last until its
  // next call.
  const AB_Rows* (*gather)(void* argument, const int64_t* rows, int64_t count, TF_Status* status);
  void* argument;
} AB_DataSet;

// Means over an epoch's rows. What was not measured is NaN.
typedef struct AB_EpochResult {
  double loss;
  double accuracy;
  double validation_loss;
  double validation_accuracy;
} AB_EpochResult;

// Only the library makes these two, and may add members at their ends.
typedef struct AB_FitProgress {
  int64_t step;  // Done so far, over all epochs.
  int64_t steps_per_epoch;
  int64_t steps;                  // It shrinks to `step` when patience runs out.
  const AB_EpochResult* current;  // Of this epoch so far.
  const AB_EpochResult* const* history;
  int64_t num_epochs;  // In the history.
  int64_t best_epoch;  // The one of the least validation loss, from 1. Zero if there is none.
} AB_FitProgress;

typedef struct AB_FitOptions {
  size_t struct_size;
  int64_t epochs;
  int64_t batch_size;       // Over all replicas.
  double validation_split;  // This share of the rows, chosen by the seed, is held out.
  int64_t seed;
  // A prefix, or null. It is written after each epoch, on stopping, and in between this often.
  const char* checkpoint;
  double checkpoint_seconds;
  bool resume;             // From the checkpoint, which must exist.
  bool writes_checkpoint;  // Of several processes that share it, only one should.
  // Called after each step, unless it is null. If it returns false, training saves and stops. If it
  // sets an error, training stops at once.
  bool (*on_step)(void* argument, const AB_FitProgress* progress, TF_Status* status);
  void* argument;
  const AB_DataSet* validation;  // In place of a split.
  int64_t patience;              // Unless zero, it ends after this many epochs without a new best.
  bool keeps_best;               // At the end, the trainer has the variables of the best epoch.
  // A row's loss is multiplied by its class's weight, except in validation. One a class, or none.
  const float* class_weights;
  int num_class_weights;
  uint64_t fingerprint;  // Of the rows. Unless it is zero, resuming refuses another.
} AB_FitOptions;

#define AB_FIT_OPTIONS_INIT                                                                      \
  {                                                                                              \
    sizeof(AB_FitOptions), 1, 32, 0, 0, NULL, 60, false, true, NULL, NULL, NULL, 0, false, NULL, \
        0, 0                                                                                     \
  }

// A run that is stopped and resumed ends with the same weights as an unbroken one. Once the loss or
// a weight is not finite, it gives TF_ABORTED and leaves the checkpoint as it was.
TF_CAPI_EXPORT AB_FitProgress* AB_Fit(const AB_Trainer* trainer, const AB_Rows* rows,
                                      const AB_FitOptions* options, TF_Status* status);
TF_CAPI_EXPORT AB_FitProgress* AB_FitDataSet(const AB_Trainer* trainer, const AB_DataSet* data,
                                             const AB_FitOptions* options, TF_Status* status);
TF_CAPI_EXPORT void AB_DeleteFitProgress(AB_FitProgress* progress);

// ---- Transfer learning: a new last layer, which is dense and starts at zero.

typedef enum AB_HeadPart {
  AB_WHOLE_MODEL,
  // What the head reads, as a row of floats for each row. The output is named "features" if a dense
  // layer is left out. If the model ends in none, it keeps its name, and the head goes on top.
  AB_FEATURES_ONLY,
  // From the input "features". Its variables have the names that they have in the whole model.
  AB_HEAD_ONLY
} AB_HeadPart;

typedef enum AB_Activation { AB_LINEAR, AB_SOFTMAX, AB_SIGMOID } AB_Activation;

typedef struct AB_HeadOptions {
  size_t struct_size;
  const char* signature;
  const char* output;  // The one whose layer is replaced, if there are several.
  int part;            // An AB_HeadPart. AB_FEATURES_ONLY needs none of the rest.
  int activation;      // An AB_Activation.
  int64_t features;    // In a row.
  int64_t units;
} AB_HeadOptions;

#define AB_HEAD_OPTIONS_INIT \
  { sizeof(AB_HeadOptions), NULL, NULL, AB_WHOLE_MODEL, AB_LINEAR, 0, 0 }

// A model of that one signature and output, which can be trained and saved even if `base` is a
// TFLite file or a frozen graph. It shares the weights of `base` until either is written to, and
// may outlive it.
TF_CAPI_EXPORT AB_Model* AB_NewModelWithHead(const AB_Model* base, const AB_HeadOptions* options,
                                             TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif  // ANABRANCH_TRAINING_H_
