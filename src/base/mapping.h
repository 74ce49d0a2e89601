// A file as memory, whose pages all processes share until one writes to them. Never map a user's
// file: one that is cut short later would kill the host.
#pragma once

#include <cstddef>
#include <span>

#include "base/file.h"

namespace ab {

class Mapping {
 public:
  // Of the first bytes. They count towards the memory limit. Throws RESOURCE_EXHAUSTED.
  Mapping(const InputFile& file, size_t size);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::span<std::byte> bytes() const { return bytes_; }

  // Brings pages in, faster than touching each would. False where that would have been fatal.
  static bool Load(std::span<std::byte> pages);
  // Puts zeros that have no file behind them in place of the bytes.
  void Detach() const;

 private:
  size_t charged_;
  std::span<std::byte> bytes_;
};

}  // namespace ab
