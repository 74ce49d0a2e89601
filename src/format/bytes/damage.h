#pragma once

#include <string>

#include "base/error.h"

namespace ab {

// Returns decode(). Decoders throw INVALID_ARGUMENT, knowing nothing of where their bytes came
// from; this turns that into DATA_LOSS and names the file.
template <class F>
auto Decoding(const std::string& path, F decode) {
  try {
    return decode();
  } catch (const Error& error) {
    if (error.code() != Code::kInvalidArgument) throw;
    throw DataLoss("'{}' is damaged or cut short: {}. Copy it or export it again.", path,
                   error.message());
  }
}

}  // namespace ab
