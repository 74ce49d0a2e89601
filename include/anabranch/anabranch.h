// The C++20 API. It is header-only and uses nothing but the C ABI. Errors are anabranch::Error.
//
//   anabranch::Model model("examples/digits/model");
//   anabranch::Context context({.cpus = 2});
//   anabranch::ParallelDevice device(context);
//   auto outputs = device.Run(model.signature(), {{"pixels", anabranch::ReadNpy("pixels.npy")}});
//   for (float p : outputs.at("probabilities").values<float>()) ...
#pragma once

#include "anabranch/cpp/cluster.h"          // IWYU pragma: export
#include "anabranch/cpp/eager.h"            // IWYU pragma: export
#include "anabranch/cpp/error.h"            // IWYU pragma: export
#include "anabranch/cpp/fit.h"              // IWYU pragma: export
#include "anabranch/cpp/head.h"             // IWYU pragma: export
#include "anabranch/cpp/model.h"            // IWYU pragma: export
#include "anabranch/cpp/parallel_device.h"  // IWYU pragma: export
#include "anabranch/cpp/plugin.h"           // IWYU pragma: export
#include "anabranch/cpp/quantize.h"         // IWYU pragma: export
#include "anabranch/cpp/replicas.h"         // IWYU pragma: export
#include "anabranch/cpp/rows.h"             // IWYU pragma: export
#include "anabranch/cpp/tensor.h"           // IWYU pragma: export
