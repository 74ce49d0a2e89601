// The activations that can follow a GEMM or a convolution without another trip to memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace ab::compute {

// clip(rint(x * inverse), least, greatest) * scale, as a quantized model rounds its activations.
struct Rounding {
  float inverse = 1;
  float least = 0;
  float greatest = 0;
  float scale = 1;
};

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
    kRound,
  };

  Kind kind = Kind::kNone;
  float alpha = 0;  // The slope of kLeakyRelu below zero.
  Rounding rounding{};
};

// By the name that the compiler's ops use in their attribute `activation`: "none", "relu",
// "relu6", "leaky_relu", "elu", "sigmoid", "tanh", "swish", "hard_swish", "gelu", "gelu_tanh",
// "round". Throws INVALID_ARGUMENT.
Activation ParseActivation(std::string_view name, float alpha);

// On this thread. `out` may be `in`.
void Activate(const Activation& activation, const float* in, float* out, int64_t count);
// In place.
void ActivateRows(const Activation& activation, float* values, int64_t rows, int64_t columns,
                  int64_t stride);

}  // namespace ab::compute
