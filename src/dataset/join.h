#pragma once

#include "dataset/dataset.h"

namespace ab::dataset {

// So many passes over the input. A negative count means without end, unless the input is empty.
Recipe RepeatsOf(DatasetPtr input, int64_t count);

}  // namespace ab::dataset
