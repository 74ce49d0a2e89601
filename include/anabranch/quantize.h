// Turning a float model into one that computes in bytes. docs/precision.md says how it works.
#ifndef ANABRANCH_QUANTIZE_H_
#define ANABRANCH_QUANTIZE_H_

#include "anabranch/model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct AB_QuantizeOutcome {
  int layers;  // Those that are wide enough to gain.
  int quantized_layers;
  // Of the worst output, on the calibration rows. For floats, it is the norm of the difference from
  // the original's values over their own norm. For other types, it is the share that differ.
  double error;
} AB_QuantizeOutcome;

// Writes that one signature as a SavedModel, to a folder that holds none. The most sensitive layers
// stay in float, as many as `max_error` needs. `inputs` has the tensors of each calibration batch
// in turn. Keep a batch small: the inputs of all its layers are in memory at once.
TF_CAPI_EXPORT AB_QuantizeOutcome AB_SignatureQuantize(const AB_Signature* signature,
                                                       const char* const* input_names,
                                                       TF_Tensor* const* inputs, int num_inputs,
                                                       int num_batches, double max_error,
                                                       const char* folder, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif  // ANABRANCH_QUANTIZE_H_
