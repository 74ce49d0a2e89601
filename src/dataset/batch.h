#pragma once

#include "dataset/define.h"

namespace ab::dataset {

// The input's elements stacked, as the op's `batch_size` and `drop_remainder` say.
Recipe BatchesOf(DatasetPtr input, const Arguments& in);

}  // namespace ab::dataset
