// NumPy's .npy files.
#pragma once

#include <string>

#include "tensor/tensor.h"

namespace ab {

// Reads any version, byte order and memory order. Byte strings and Unicode strings, the latter as
// UTF-8, give string tensors. Throws DATA_LOSS for a damaged file, and UNIMPLEMENTED for elements
// that no tensor has, such as pickled objects.
Tensor ReadNpy(const std::string& path);

// The same from memory. `path` is for messages.
Tensor ParseNpy(std::string_view bytes, const std::string& path);

// Writes atomically. Strings become byte strings, which cannot keep trailing NULs, and bfloat16,
// which NumPy lacks, becomes float32.
void WriteNpy(const std::string& path, const Tensor& tensor);

}  // namespace ab
