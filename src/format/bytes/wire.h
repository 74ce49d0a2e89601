// Protobuf's wire format, one level at a time and without copies. It is for the outer layers of a
// large message, most of which need not be parsed.
#pragma once

#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <string_view>

namespace ab {

// Each Take removes a value from the front of `bytes`, and throws INVALID_ARGUMENT if it is cut
// short.
std::string_view TakeBytes(std::string_view& bytes, uint64_t count);
uint64_t TakeVarint(std::string_view& bytes);

template <class T>
T TakeFixed(std::string_view& bytes) {
  T value;
  std::memcpy(&value, TakeBytes(bytes, sizeof(T)).data(), sizeof(T));
  return value;
}

void AppendVarint(std::string& out, uint64_t value);
void AppendVarintField(std::string& out, int number, uint64_t value);
// A field that holds bytes or a message.
void AppendField(std::string& out, int number, std::string_view bytes);

template <class T>
void AppendFixed(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

struct Field {
  enum class Type : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  int number = 0;
  Type type = Type::kVarint;
  uint64_t varint = 0;
  std::string_view bytes;  // The value, unless it is a varint.
  std::string_view whole;  // The tag and the value.

  bool IsBytes(int wanted) const { return number == wanted && type == Type::kBytes; }
  bool IsVarint(int wanted) const { return number == wanted && type == Type::kVarint; }
};

// The fields of a serialized message, for one range-based loop. Throws INVALID_ARGUMENT on reaching
// one that is malformed.
class Fields {
 public:
  explicit Fields(std::string_view message) : rest_(message) { ++*this; }

  Fields begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  const Field& operator*() const { return field_; }
  void operator++();
  bool operator==(std::default_sentinel_t /*end*/) const { return field_.number == 0; }

 private:
  std::string_view rest_;
  Field field_;
};

// The last field of this number that holds bytes or a message. Empty if there is none.
std::string_view FindField(std::string_view message, int number);

}  // namespace ab
