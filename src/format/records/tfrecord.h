// A TFRecord file is a run of these, with numbers in little-endian order:
//
//   u64 size, u32 masked CRC-32C of the size, the bytes, u32 masked CRC-32C of the bytes
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/records/input_stream.h"

namespace ab {

// Nothing at the end of the file. Throws DATA_LOSS.
std::optional<std::string> ReadTfRecord(InputStream& stream);

std::string AsTfRecord(std::string_view bytes);

}  // namespace ab
