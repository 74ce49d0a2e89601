// Classification and regression: signatures that take serialized tf.Examples.
#pragma once

#include "serve/protocol/job.h"

namespace anabranch::serve {

inline constexpr std::string_view kClassifyMethod = "tensorflow/serving/classify";
inline constexpr std::string_view kRegressMethod = "tensorflow/serving/regress";

// One string for each example, with the context's features in it.
Tensor Serialized(const api::Input& input, size_t room);

Inference OnExamples(const Version& version, const std::string& signature, std::string_view method,
                     const Tensor& examples);

api::ClassificationResult ClassesOf(const NamedTensors& outputs, int64_t count);
api::RegressionResult RegressionsOf(const NamedTensors& outputs, int64_t count);

}  // namespace anabranch::serve
