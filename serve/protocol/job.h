// A request between decoding and encoding, whichever protocol it came in.
#pragma once

#include <span>

#include "serve/models/version.h"

namespace anabranch::serve {

struct Inference {
  const Endpoint* endpoint;
  NamedTensors inputs;
  std::vector<std::string> outputs;
};

struct Job {
  VersionPtr version;
  std::vector<Inference> inferences;
  // From the outputs of each to the reply's bytes.
  std::function<std::string(std::span<const NamedTensors>)> encode;

  std::vector<NamedTensors> Run(const ShouldStop& should_stop) const {
    std::vector<NamedTensors> results;
    for (const Inference& each : inferences)
      results.push_back(each.endpoint->Run(each.inputs, each.outputs, should_stop));
    return results;
  }
};

// What a decoder needs besides the request.
struct Decoding {
  std::function<VersionPtr(const api::ModelSpec&)> find;
  // For a request's tensors together. A short request can stand for large ones.
  size_t most_bytes;
  bool answers_in_tensor_content = false;
};

inline constexpr int kMostRank = 32;

}  // namespace anabranch::serve
