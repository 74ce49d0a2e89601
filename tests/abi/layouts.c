// Prints the size of each public struct and the offsets of its members. Being C, it also shows that
// the headers are.
#include <stdio.h>

#include "anabranch/c_api.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"
#include "tensorflow/c/eager/dlpack.h"
#include "tensorflow/c/env.h"
#include "tensorflow/c/experimental/grappler/grappler.h"
#include "tensorflow/c/kernels_experimental.h"
#include "tensorflow/c/logging.h"
#include "tensorflow/c/ops.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#define SIZE(type) printf("%s %zu\n", #type, sizeof(type))
#define AT(type, member) printf("%s.%s %zu\n", #type, #member, offsetof(type, member))

int main(void) {
  SIZE(TfLiteTensor);
  AT(TfLiteTensor, type);
  AT(TfLiteTensor, data);
  AT(TfLiteTensor, dims);
  AT(TfLiteTensor, params);
  AT(TfLiteTensor, allocation_type);
  AT(TfLiteTensor, bytes);
  AT(TfLiteTensor, name);
  AT(TfLiteTensor, quantization);
  AT(TfLiteTensor, dims_signature);
  SIZE(TfLiteDelegate);
  AT(TfLiteDelegate, Prepare);
  SIZE(TfLiteXNNPackDelegateOptions);
  AT(TfLiteXNNPackDelegateOptions, num_threads);
  SIZE(TF_Buffer);
  AT(TF_Buffer, data);
  AT(TF_Buffer, length);
  AT(TF_Buffer, data_deallocator);
  SIZE(TF_Output);
  AT(TF_Output, oper);
  AT(TF_Output, index);
  SIZE(TF_Input);
  AT(TF_Input, oper);
  AT(TF_Input, index);
  SIZE(TF_StringView);
  AT(TF_StringView, data);
  AT(TF_StringView, len);
  SIZE(TF_AttrMetadata);
  AT(TF_AttrMetadata, is_list);
  AT(TF_AttrMetadata, list_size);
  AT(TF_AttrMetadata, type);
  AT(TF_AttrMetadata, total_size);
  SIZE(TF_WhileParams);
  AT(TF_WhileParams, ninputs);
  AT(TF_WhileParams, cond_graph);
  AT(TF_WhileParams, cond_inputs);
  AT(TF_WhileParams, cond_output);
  AT(TF_WhileParams, body_graph);
  AT(TF_WhileParams, body_inputs);
  AT(TF_WhileParams, body_outputs);
  AT(TF_WhileParams, name);
  SIZE(TF_TString);
  SIZE(TF_AllocatorAttributes);
  AT(TF_AllocatorAttributes, struct_size);
  AT(TF_AllocatorAttributes, on_host);
  SIZE(TF_InputRange_Args);
  AT(TF_InputRange_Args, struct_size);
  AT(TF_InputRange_Args, priv);
  AT(TF_InputRange_Args, start);
  AT(TF_InputRange_Args, stop);
  AT(TF_InputRange_Args, status);
  SIZE(TF_ShapeAndType);
  AT(TF_ShapeAndType, num_dims);
  AT(TF_ShapeAndType, dims);
  AT(TF_ShapeAndType, dtype);
  SIZE(TF_ShapeAndTypeList);
  AT(TF_ShapeAndTypeList, num_items);
  AT(TF_ShapeAndTypeList, items);
  SIZE(TF_Shape);
  AT(TF_Shape, num_dims);
  AT(TF_Shape, dim_sizes);
  SIZE(TF_FileStatistics);
  AT(TF_FileStatistics, length);
  AT(TF_FileStatistics, mtime_nsec);
  AT(TF_FileStatistics, is_directory);
  SIZE(TF_ThreadOptions);
  AT(TF_ThreadOptions, stack_size);
  AT(TF_ThreadOptions, guard_size);
  AT(TF_ThreadOptions, numa_node);
  SIZE(TFE_CancelCallback);
  AT(TFE_CancelCallback, callback);
  AT(TFE_CancelCallback, context);
  SIZE(TFE_CustomDevice);
  AT(TFE_CustomDevice, version);
  AT(TFE_CustomDevice, copy_tensor_to_device);
  AT(TFE_CustomDevice, copy_tensor_from_device);
  AT(TFE_CustomDevice, execute);
  AT(TFE_CustomDevice, delete_device);
  AT(TFE_CustomDevice, pack);
  AT(TFE_CustomDevice, shall_pin_to_this_device);
  SIZE(TFE_CustomDeviceTensorHandle);
  AT(TFE_CustomDeviceTensorHandle, version);
  AT(TFE_CustomDeviceTensorHandle, num_dims);
  AT(TFE_CustomDeviceTensorHandle, dim);
  AT(TFE_CustomDeviceTensorHandle, deallocator);
  AT(TFE_CustomDeviceTensorHandle, summarize);
  SIZE(TP_Optimizer);
  AT(TP_Optimizer, struct_size);
  AT(TP_Optimizer, ext);
  AT(TP_Optimizer, create_func);
  AT(TP_Optimizer, optimize_func);
  AT(TP_Optimizer, destroy_func);
  SIZE(TP_OptimizerConfigs);
  AT(TP_OptimizerConfigs, struct_size);
  AT(TP_OptimizerConfigs, ext);
  AT(TP_OptimizerConfigs, constant_folding);
  AT(TP_OptimizerConfigs, remapping);
  AT(TP_OptimizerConfigs, scoped_allocator_optimization);
  SIZE(TP_OptimizerRegistrationParams);
  AT(TP_OptimizerRegistrationParams, struct_size);
  AT(TP_OptimizerRegistrationParams, ext);
  AT(TP_OptimizerRegistrationParams, major_version);
  AT(TP_OptimizerRegistrationParams, minor_version);
  AT(TP_OptimizerRegistrationParams, patch_version);
  AT(TP_OptimizerRegistrationParams, device_type);
  AT(TP_OptimizerRegistrationParams, optimizer_configs);
  AT(TP_OptimizerRegistrationParams, optimizer);
  SIZE(AB_TensorSpec);
  AT(AB_TensorSpec, name);
  AT(AB_TensorSpec, tensor);
  AT(AB_TensorSpec, dtype);
  AT(AB_TensorSpec, num_dims);
  AT(AB_TensorSpec, dims);
  SIZE(AB_ProfileStep);
  AT(AB_ProfileStep, op);
  AT(AB_ProfileStep, node);
  AT(AB_ProfileStep, calls);
  AT(AB_ProfileStep, seconds);
  AT(AB_ProfileStep, flops);
  SIZE(AB_ProfileEvent);
  AT(AB_ProfileEvent, step);
  AT(AB_ProfileEvent, start);
  AT(AB_ProfileEvent, seconds);
  SIZE(AB_Variable);
  AT(AB_Variable, handle);
  AT(AB_Variable, dtype);
  AT(AB_Variable, num_dims);
  AT(AB_Variable, dims);
  SIZE(AB_Rows);
  AT(AB_Rows, names);
  AT(AB_Rows, inputs);
  AT(AB_Rows, num_inputs);
  AT(AB_Rows, labels);
  SIZE(AB_Quantization);
  AT(AB_Quantization, scale);
  AT(AB_Quantization, zero_point);
  SIZE(AB_DataSet);
  AT(AB_DataSet, num_rows);
  AT(AB_DataSet, gather);
  AT(AB_DataSet, argument);
  // These may grow at their ends.
  AT(AB_OptimizerOptions, kind);
  AT(AB_OptimizerOptions, learning_rate);
  AT(AB_OptimizerOptions, momentum);
  AT(AB_OptimizerOptions, beta1);
  AT(AB_OptimizerOptions, beta2);
  AT(AB_OptimizerOptions, epsilon);
  AT(AB_OptimizerOptions, weight_decay);
  AT(AB_GroupOptions, key);
  AT(AB_GroupOptions, timeout_seconds);
  AT(AB_GroupOptions, bucket_size);
  AT(AB_GroupOptions, uses_mpi);
  AT(AB_TrainerOptions, loss);
  AT(AB_TrainerOptions, probabilities);
  AT(AB_TrainerOptions, signature);
  AT(AB_TrainerOptions, output);
  AT(AB_TrainerOptions, only);
  AT(AB_TrainerOptions, num_only);
  AT(AB_TrainerOptions, optimizer);
  AT(AB_TrainerOptions, group);
  AT(AB_FitOptions, epochs);
  AT(AB_FitOptions, batch_size);
  AT(AB_FitOptions, validation_split);
  AT(AB_FitOptions, seed);
  AT(AB_FitOptions, checkpoint);
  AT(AB_FitOptions, checkpoint_seconds);
  AT(AB_FitOptions, resume);
  AT(AB_FitOptions, writes_checkpoint);
  AT(AB_FitOptions, on_step);
  AT(AB_FitOptions, argument);
  AT(AB_FitOptions, validation);
  AT(AB_FitOptions, patience);
  AT(AB_FitOptions, keeps_best);
  AT(AB_FitOptions, class_weights);
  AT(AB_FitOptions, num_class_weights);
  AT(AB_FitOptions, fingerprint);
  AT(AB_HeadOptions, signature);
  AT(AB_HeadOptions, output);
  AT(AB_HeadOptions, part);
  AT(AB_HeadOptions, activation);
  AT(AB_HeadOptions, features);
  AT(AB_HeadOptions, units);
  AT(AB_EpochResult, loss);
  AT(AB_EpochResult, accuracy);
  AT(AB_EpochResult, validation_loss);
  AT(AB_EpochResult, validation_accuracy);
  AT(AB_FitProgress, step);
  AT(AB_FitProgress, steps_per_epoch);
  AT(AB_FitProgress, steps);
  AT(AB_FitProgress, current);
  AT(AB_FitProgress, history);
  AT(AB_FitProgress, num_epochs);
  AT(AB_FitProgress, best_epoch);
  AT(AB_QuantizeOutcome, layers);
  AT(AB_QuantizeOutcome, quantized_layers);
  AT(AB_QuantizeOutcome, error);
  return 0;
}
