#pragma once

#include <optional>
#include <vector>

#include "lite/reporter.h"

struct TfLiteInterpreterOptions {
  // Throws for a program's own kernel, and for a delegate that we refuse unless it may fall back.
  void Check() const;
  // Those that it or its delegates ask for.
  int Threads() const;

  anabranch::lite::Reporter reporter;
  int threads = 1;
  std::vector<const TfLiteDelegate*> delegates;
  std::optional<int> replaced_builtin;
  bool uses_nnapi = false;
  bool may_fall_back = false;
  bool may_cancel = false;
};

namespace anabranch::lite {

// Throws unless it is XNNPACK's.
void CheckDelegate(const TfLiteDelegate* delegate);

}  // namespace anabranch::lite
