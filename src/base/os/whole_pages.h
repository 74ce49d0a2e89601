#pragma once

#include "base/os/pages.h"

namespace os {

inline Bytes WholePagesIn(Bytes bytes) {
  const size_t page = PageSize();
  const size_t skipped = -reinterpret_cast<uintptr_t>(bytes.data()) % page;
  if (bytes.size() < skipped) return {};
  return bytes.subspan(skipped, (bytes.size() - skipped) / page * page);
}

}  // namespace os
