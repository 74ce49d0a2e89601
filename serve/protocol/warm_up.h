#pragma once

#include "serve/protocol/job.h"

namespace anabranch::serve {

// Runs the requests in the version's assets.extra/tf_serving_warmup_requests, or else each
// signature on zeros. Throws if one of those requests fails, or if no signature can work on any
// input.
void WarmUp(const std::shared_ptr<Version>& version, const ShouldStop& should_stop);

}  // namespace anabranch::serve
