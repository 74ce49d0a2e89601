// Transfer learning. anabranch/training.h explains each option.
#pragma once

#include <string>

#include "anabranch/cpp/model.h"

namespace anabranch {

struct HeadOptions {
  std::string signature{};
  std::string output{};
  AB_HeadPart part = AB_WHOLE_MODEL;
  AB_Activation activation = AB_LINEAR;
  int64_t features = 0;
  int64_t units = 0;
};

// One signature of `base` with a new last layer, or a part of that.
inline Model WithNewHead(const Model& base, const HeadOptions& options) {
  const AB_HeadOptions chosen = {sizeof chosen, options.signature.c_str(), options.output.c_str(),
                                 options.part,  options.activation,        options.features,
                                 options.units};
  return Model::Adopt(detail::Call(AB_NewModelWithHead, base.get(), &chosen));
}

}  // namespace anabranch
