#pragma once

#include <atomic>

#include "lite/model.h"
#include "lite/options.h"
#include "lite/subgraph.h"

// Each has a model of its own, and so its own state.
struct TfLiteInterpreter {
  TfLiteInterpreter(const TfLiteModel& file, const TfLiteInterpreterOptions& options);

  anabranch::lite::Subgraph& main() const { return subgraphs.at(0); }

  TfLiteStatus Allocate(anabranch::lite::Subgraph& subgraph) const;
  TfLiteStatus Invoke(anabranch::lite::Subgraph& subgraph) const;
  TfLiteStatus Cancel() const;
  void ResetState() const;

  const anabranch::lite::Reporter reporter;
  const bool may_cancel;
  const std::shared_ptr<const anabranch::lite::Layout> layout;
  // The C interface writes through const pointers.
  mutable std::atomic<bool> is_cancelled = false;
  const anabranch::Model model;
  mutable std::map<int, anabranch::lite::Subgraph> subgraphs;
};

namespace anabranch::lite {

// Throws for a negative count, and for null with a positive one.
std::span<const int> DimsArgument(const int* dims, int32_t count);

}  // namespace anabranch::lite
