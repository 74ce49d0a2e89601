#pragma once

#include <string>
#include <vector>

#include "anabranch/cpp/model.h"
#include "anabranch/quantize.h"

namespace anabranch {

// anabranch/quantize.h explains it.
inline AB_QuantizeOutcome Quantize(const Signature& signature,
                                   const std::vector<NamedTensors>& batches, double max_error,
                                   const std::string& folder) {
  const NamedTensors none;
  const NamedTensors& first = batches.empty() ? none : batches.front();
  const detail::Feeds feeds(first);
  std::vector<TF_Tensor*> tensors;
  for (const NamedTensors& batch : batches) {
    for (const auto& [name, tensor] : batch) {
      if (batch.size() != first.size() || !first.contains(name))
        throw Error(TF_INVALID_ARGUMENT, "all batches must have the same inputs");
      tensors.push_back(tensor.get());
    }
  }
  return detail::Call(AB_SignatureQuantize, signature.get(), feeds.names.data(), tensors.data(),
                      feeds.count, static_cast<int>(batches.size()), max_error, folder.c_str());
}

}  // namespace anabranch
