// The activations that can follow a GEMM or a convolution without another trip to memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace ab::compute {

struct Activation {
  enum class Kind : uint8_t {
    kNone,
    kRelu,
    kRelu6,
    kLeakyRelu,
    kElu,
    kSigmoid,
    kTanh,
    kSwish,      // x * sigmoid(x)
    kHardSwish,  // x * relu6(x + 3) / 6
    kGelu,       // x * (1 + erf(x / sqrt(2))) / 2
    kGeluTanh,   // Its usual approximation with tanh.
  };

  Kind kind = Kind::kNone;
  float alpha = 0;  // The slope of kLeakyRelu below zero.
};

// By the name that the compiler's ops use in their attribute `activation`: "none", "relu",
// "relu6", "leaky_relu", "elu", "sigmoid", "tanh", "swish", "hard_swish", "gelu", "gelu_tanh".
// Throws INVALID_ARGUMENT.
Activation ParseActivation(std::string_view name, float alpha);

// On this thread. `out` may be `in`.
void Activate(Activation activation, const float* in, float* out, int64_t count);

}  // namespace ab::compute
