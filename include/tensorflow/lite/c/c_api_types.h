// The small types of TFLite's C interface.
#ifndef TENSORFLOW_LITE_C_C_API_TYPES_H_
#define TENSORFLOW_LITE_C_C_API_TYPES_H_

#include <stdint.h>

#if !defined(_WIN32)
#define TFL_CAPI_EXPORT __attribute__((visibility("default")))
#elif defined(TFL_COMPILE_LIBRARY)
#define TFL_CAPI_EXPORT __declspec(dllexport)
#else
#define TFL_CAPI_EXPORT __declspec(dllimport)
#endif

typedef enum TfLiteStatus {
  kTfLiteOk,
  kTfLiteError,
  kTfLiteDelegateError,
  kTfLiteApplicationError,
  kTfLiteDelegateDataNotFound,
  kTfLiteDelegateDataWriteError,
  kTfLiteDelegateDataReadError,
  kTfLiteUnresolvedOps,
  kTfLiteCancelled,
  kTfLiteOutputShapeNotKnown,
} TfLiteStatus;

typedef enum TfLiteType {
  kTfLiteNoType,
  kTfLiteFloat32,
  kTfLiteInt32,
  kTfLiteUInt8,
  kTfLiteInt64,
  kTfLiteString,
  kTfLiteBool,
  kTfLiteInt16,
  kTfLiteComplex64,
  kTfLiteInt8,
  kTfLiteFloat16,
  kTfLiteFloat64,
  kTfLiteComplex128,
  kTfLiteUInt64,
  kTfLiteResource,
  kTfLiteVariant,
  kTfLiteUInt32,
  kTfLiteUInt16,
  kTfLiteInt4,
  kTfLiteBFloat16,
} TfLiteType;

// An integer n stands for (n - zero_point) * scale. The scale is zero if there is no such rule.
typedef struct TfLiteQuantizationParams {
  float scale;
  int32_t zero_point;
} TfLiteQuantizationParams;

typedef struct TfLiteOpaqueTensor TfLiteOpaqueTensor;
typedef struct TfLiteDelegate TfLiteOpaqueDelegate;

#endif  // TENSORFLOW_LITE_C_C_API_TYPES_H_
