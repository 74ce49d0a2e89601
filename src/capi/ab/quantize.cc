#include "anabranch/quantize.h"

#include "capi/ab/types.h"
#include "quantize/quantize.h"

using namespace ab;
using namespace ab::capi;

AB_QuantizeOutcome AB_SignatureQuantize(const AB_Signature* signature,
                                        const char* const* input_names, TF_Tensor* const* inputs,
                                        int num_inputs, int num_batches, double max_error,
                                        const char* folder, TF_Status* status) {
  return Guard(status, [&] {
    const ModelSignature& own = NotNull(signature, "the signature").signature;
    Require(!Text(folder).empty(), "name a folder for the quantized model");
    std::vector<Feeds> batches;
    for (int64_t i = 0; i < num_batches; ++i)
      batches.push_back(
          FeedsOf(own, NamedInputs(input_names, inputs + i * num_inputs, num_inputs)));
    const auto [layers, quantized_layers, error] =
        quantize::Quantize(signature->model, own, batches, max_error, folder);
    return AB_QuantizeOutcome{layers, quantized_layers, error};
  });
}
