// The bodies of REST replies.
#pragma once

#include "serve/protocol/job.h"

namespace anabranch::serve {

// As "predictions", with an item for each row, or as "outputs".
std::string PredictionsInJson(const NamedTensors& outputs, bool has_rows);
std::string ResultsInJson(const api::ClassificationResult& result);
std::string ResultsInJson(const api::RegressionResult& result);
std::string ErrorInJson(std::string_view message);
// With every field, under its name in the schema.
std::string MessageInJson(const google::protobuf::Message& message);

// A request that the signature takes. Throws NOT_FOUND if none is known.
std::string ExampleInJson(const Endpoint& endpoint);

}  // namespace anabranch::serve
