// The methods that REST has after a colon, from a request's body to a job.
#pragma once

#include "serve/protocol/job.h"

namespace anabranch::serve {

struct RestMethod {
  const char* name;
  Job (*decode)(const api::ModelSpec& spec, std::string body, const Decoding& decoding);
};

std::span<const RestMethod> RestMethods();

// Throws if it is damaged, or stands for more than `most_bytes`.
std::string Gunzipped(const std::string& bytes, size_t most_bytes);

}  // namespace anabranch::serve
