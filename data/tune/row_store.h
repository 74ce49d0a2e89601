#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <vector>

#include "base/os/files.h"
#include "data/common/tensors.h"

namespace anabranch::data {

// Rows of one shape, for reading in any order. Past a bound they go to a file that has no name, in
// TMPDIR or else /var/tmp, as /tmp may itself be memory.
class RowStore {
 public:
  static constexpr size_t kMostInMemory = size_t{64} << 20;

  // `is_borrowed`: the tensors are the caller's, so holding them costs nothing.
  void Add(const NamedTensors& batch, bool is_borrowed = false);
  NamedTensors Gather(std::span<const int64_t> rows) const;
  int64_t rows() const { return held_rows_ + std::ssize(offsets_) - 1; }

 private:
  void Spill(const NamedTensors& batch);
  void ReadBack(int64_t row, const NamedTensors& to, int64_t at) const;

  NamedTensors like_;  // With no rows. Scalars are whole.
  std::vector<NamedTensors> held_;
  std::vector<int64_t> held_starts_;
  int64_t held_rows_ = 0;
  size_t held_bytes_ = 0;
  os::File file_;
  std::vector<int64_t> offsets_ = {0};  // Of each row in the file, and of its end.
};

}  // namespace anabranch::data
