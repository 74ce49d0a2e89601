// References that the library holds. Its threads must not wait for the GIL, whose holder may be
// waiting for them, so they leave what they drop for one that has it.
#pragma once

#include <memory>

#include "object.h"

namespace anabranch::python {

// Any thread may destroy the result.
std::shared_ptr<void> Keeping(Object object);

bool HasGarbage();

// Around work for Python, with the GIL at its start and end. The end collects what has been left.
class ScopedCollection {
 public:
  ScopedCollection();
  ScopedCollection(const ScopedCollection&) = delete;
  ScopedCollection& operator=(const ScopedCollection&) = delete;
  ~ScopedCollection();
};

}  // namespace anabranch::python
