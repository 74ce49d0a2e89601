#include "format/bytes/wire.h"

#include "base/error.h"

namespace ab {

std::string_view TakeBytes(std::string_view& bytes, uint64_t count) {
  Require(count <= bytes.size(), "a value of {} bytes is cut short after {}", count, bytes.size());
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t TakeVarint(std::string_view& bytes) {
  constexpr size_t kLongest = 10;
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size() && i < kLongest; ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return value;
    }
  }
  throw InvalidArgument("a number is cut short or too long");
}

void AppendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void AppendVarintField(std::string& out, int number, uint64_t value) {
  AppendVarint(out, static_cast<uint64_t>(number) << 3);
  AppendVarint(out, value);
}

void AppendField(std::string& out, int number, std::string_view bytes) {
  AppendVarint(out, number << 3 | static_cast<int>(Field::Type::kBytes));
  AppendVarint(out, bytes.size());
  out += bytes;
}

void Fields::operator++() {
  field_ = {};
  if (rest_.empty()) return;
  const std::string_view start = rest_;
  const uint64_t tag = TakeVarint(rest_);
  Require(tag >= 8 && tag <= UINT32_MAX, "{} is not a protobuf tag", tag);
  field_.number = static_cast<int>(tag >> 3);
  field_.type = static_cast<Field::Type>(tag & 7);
  switch (field_.type) {
    case Field::Type::kVarint:
      field_.varint = TakeVarint(rest_);
      break;
    case Field::Type::kFixed64:
      field_.bytes = TakeBytes(rest_, 8);
      break;
    case Field::Type::kBytes:
      field_.bytes = TakeBytes(rest_, TakeVarint(rest_));
      break;
    case Field::Type::kFixed32:
      field_.bytes = TakeBytes(rest_, 4);
      break;
    default:
      throw InvalidArgument("{} is not a protobuf tag", tag);
  }
  field_.whole = start.substr(0, start.size() - rest_.size());
}

std::string_view FindField(std::string_view message, int number) {
  std::string_view found;
  for (const Field& field : Fields(message)) {
    if (field.IsBytes(number)) found = field.bytes;
  }
  return found;
}

}  // namespace ab
