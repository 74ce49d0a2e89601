#pragma once

#include <span>
#include <vector>

#include "compute/chain/stages.h"
#include "framework/op.h"

namespace ab {

// The compiler's op _Join, as a stage of a chain.
class PreparedJoin {
 public:
  // The site's input i > 0 will be a call's input i + shift.
  explicit PreparedJoin(const Site& site, int shift = 0);

  size_t parts() const { return channels_.size(); }
  // The stage refers to `room`, which has as many parts.
  compute::JoinStage Bind(const Call& call, std::span<compute::JoinedPart> room) const;

 private:
  compute::Window window_;
  std::vector<int64_t> channels_;
  int64_t place_;
  compute::Activation activation_;
  int64_t scale_stride_ = 0;
  // The call's input numbers, or -1.
  int others_;
  int scale_ = -1;
  int bias_ = -1;
};

}  // namespace ab
