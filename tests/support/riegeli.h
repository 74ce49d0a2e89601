// Writes what format/records/riegeli.h reads.
#pragma once

#include <string>
#include <string_view>

#include "format/bytes/wire.h"
#include "format/records/riegeli.h"

namespace ab {

// The block headers, which no reader from the start needs, are left as zeros.
inline void AppendRiegeliChunk(std::string& file, char type, uint64_t records,
                               std::string_view data) {
  std::string header;
  for (const uint64_t word : {data.size(), RiegeliHash(data), records << 8 | type, uint64_t{0}})
    AppendFixed(header, word);
  std::string chunk;
  AppendFixed(chunk, RiegeliHash(header));
  for (const char byte : chunk.append(header).append(data)) {
    if (file.size() % (1 << 16) == 0) file.append(24, '\0');
    file += byte;
  }
}

// Its first chunk of records will be at 64.
inline std::string EmptyRiegeliFile() {
  std::string file;
  AppendRiegeliChunk(file, 's', 0, "");
  return file;
}

}  // namespace ab
