// The packed form that a TfLiteTensor has for strings.
#pragma once

#include <span>
#include <string_view>

#include "tensorflow/lite/c/common.h"

namespace anabranch::lite {

// Both throw if the tensor's data does not hold what its header says.
int StringCount(const TfLiteTensor& tensor);
std::string_view StringAt(const TfLiteTensor& tensor, int index);

// It leaves the dims alone. The texts may lie in the tensor.
void PackStrings(std::span<const std::string_view> texts, TfLiteTensor& tensor);

}  // namespace anabranch::lite
