// Ops and kernels that a test defines. They stay registered, so each test has names of its own.
#pragma once

#include "api/helpers.h"
#include "tensorflow/c/kernels_experimental.h"
#include "tensorflow/c/ops.h"

namespace anabranch {

using Specs = std::vector<const char*>;

inline TF_OpDefinitionBuilder* DescribeOp(const char* name, const Specs& inputs,
                                          const Specs& outputs, const Specs& attrs = {}) {
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder(name);
  for (const char* spec : inputs) TF_OpDefinitionBuilderAddInput(op, spec);
  for (const char* spec : outputs) TF_OpDefinitionBuilderAddOutput(op, spec);
  for (const char* spec : attrs) TF_OpDefinitionBuilderAddAttr(op, spec);
  return op;
}

inline void DefineOp(const char* name, const Specs& inputs, const Specs& outputs,
                     const Specs& attrs = {}) {
  detail::Call(TF_RegisterOpDefinition, DescribeOp(name, inputs, outputs, attrs));
}

inline void DefineKernel(const char* op, void (*compute)(void*, TF_OpKernelContext*),
                         void* (*create)(TF_OpKernelConstruction*) = nullptr,
                         void (*destroy)(void*) = nullptr) {
  detail::Call(TF_RegisterKernelBuilder, op,
               TF_NewKernelBuilder(op, "CPU", create, compute, destroy));
}

inline void Give(TF_OpKernelContext* context, const Tensor& value) {
  detail::Call(TF_SetOutput, context, 0, value.get());
}

inline std::string TextOf(TF_StringView view) { return {view.data, view.len}; }

}  // namespace anabranch
