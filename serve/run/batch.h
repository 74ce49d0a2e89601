// Several requests' rows as one run.
#pragma once

#include "serve/protocol/job.h"

namespace anabranch::serve {

struct Batching {
  // Throws if the parameters contradict each other.
  Batching(const api::BatchingParameters& parameters, int replicas);

  int64_t most_rows = 1000;
  int64_t most_waiting_rows;
  int64_t most_at_once;  // Of one signature.
  std::vector<int64_t> allowed_sizes;
  bool pads;
};

// Zero unless all inputs have the same number.
int64_t RowsOf(const Inference& inference);

bool CanShareRun(const Inference& a, const Inference& b, const Batching& batching);

// Padded with zeros or empty strings, and filled up to an allowed size with copies of a row.
NamedTensors JoinInputs(std::span<const Inference* const> parts, const Batching& batching);

// Whether each output has as many rows as the inputs.
bool FollowsRows(const NamedTensors& outputs, const NamedTensors& inputs);

}  // namespace anabranch::serve
