#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace os {

// Not by fmt, which the smaller clients of this folder do not link.
inline std::string Hexadecimal(std::span<const uint8_t> bytes) {
  std::string text;
  for (const uint8_t byte : bytes) {
    for (const int digit : {byte / 16, byte % 16}) text += "0123456789abcdef"[digit];
  }
  return text;
}

}  // namespace os
