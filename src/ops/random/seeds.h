#pragma once

#include <random>

#include "ops/random/philox.h"

namespace ab {

// The stream of an op's two seeds. Two zeros ask for one that differs every time.
inline Philox StreamOfSeeds(uint64_t seed, uint64_t seed2) {
  if (seed != 0 || seed2 != 0) return {seed, 0, seed2};
  std::random_device entropy;
  return {JoinWords(entropy(), entropy()), 0, JoinWords(entropy(), entropy())};
}

}  // namespace ab
