// The methods of gRPC's PredictionService, from a request's bytes to a job.
#pragma once

#include <google/protobuf/io/zero_copy_stream.h>

#include "serve/protocol/job.h"

namespace anabranch::serve {

using ProtoBytes = google::protobuf::io::ZeroCopyInputStream;

struct PredictionMethod {
  const char* path;
  const char* name;  // In metrics.
  int log_field;     // Its place in a PredictionLog, if it has one.
  Job (*decode)(ProtoBytes& bytes, const Decoding& decoding);
};

std::span<const PredictionMethod> PredictionMethods();

api::SignatureDefMap SignaturesOf(const Version& version);

// Throws if names are checked, and the signature's is none of Serving's.
void CheckPredictMethod(const Version& version, const Endpoint& endpoint);

}  // namespace anabranch::serve
