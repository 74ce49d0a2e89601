// Bounds on what a model or a caller may ask for. Each is far above what real models use.
#pragma once

namespace ab {

inline constexpr int kMaxRank = 254;  // TensorFlow's own bound.
inline constexpr int kMaxThreads = 256;
inline constexpr int kMaxFunctionDepth = 200;  // Calls and loops inside each other.
inline constexpr int kMaxArity = 1 << 20;      // Inputs or outputs of one node.

// Of a StableHLO module, as it is stored and with its calls inlined.
inline constexpr int kMaxModuleOperations = 1 << 20;

inline constexpr int kMaxArchiveEntries = 100'000;

// How long a collective waits for its members unless it is given a timeout.
inline constexpr float kDefaultWaitSeconds = 600;

}  // namespace ab
