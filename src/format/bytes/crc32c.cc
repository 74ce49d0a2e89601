// A checksum is a polynomial over GF(2), with x^0 in the top bit. Appending n bytes multiplies what
// came before by x^(8n), which lets separate runs be summed at once and joined afterwards.
#include "format/bytes/crc32c.h"

#include <array>
#include <cstring>

#include "base/cpu.h"
#include "base/os/process.h"

namespace ab {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;
constexpr uint32_t kOne = 0x80000000;

constexpr uint32_t TimesX(uint32_t a) { return (a >> 1) ^ (kPolynomial * (a & 1)); }

constexpr uint32_t Multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (int bit = 31; bit >= 0; --bit, b = TimesX(b)) product ^= b * (a >> bit & 1);
  return product;
}

// x^(8 * bytes).
constexpr uint32_t Shift(uint64_t bytes) {
  uint32_t result = kOne;
  for (uint32_t power = kOne >> 8; bytes != 0; bytes >>= 1, power = Multiply(power, power)) {
    if ((bytes & 1) != 0) result = Multiply(result, power);
  }
  return result;
}

// [k][b]: what the byte b contributes when k more bytes follow it.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t value = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) value = TimesX(value);
      table[byte] = value;
    }
  }
  return tables;
}();

uint64_t LoadWord(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

#if defined(__x86_64__)

#define AB_HAS_CRC [[gnu::target("sse4.2,crc32")]]
bool HasInstruction() { return ActiveIsa() >= Isa::kSse4; }
AB_HAS_CRC uint64_t AddWord(uint64_t state, uint64_t word) {
  return __builtin_ia32_crc32di(state, word);
}
AB_HAS_CRC uint32_t AddByte(uint32_t state, char byte) {
  return __builtin_ia32_crc32qi(state, byte);
}

#else

// In assembly, as compilers spell the feature differently.
#define AB_HAS_CRC
bool HasInstruction() {
  static const bool has = os::HasArmCrc();
  return has;
}
uint64_t AddWord(uint64_t state, uint64_t word) {
  asm(".arch_extension crc\ncrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
  return state;
}
uint32_t AddByte(uint32_t state, char byte) {
  asm(".arch_extension crc\ncrc32cb %w0, %w0, %w1" : "+r"(state) : "r"(byte));
  return state;
}

#endif

// The instruction has a latency of three cycles and can start every cycle, so it takes three
// independent streams to keep it busy. Removes what it sums from `bytes`.
template <size_t kStream>
AB_HAS_CRC uint32_t SumInThrees(std::string_view& bytes, uint32_t state) {
  constexpr uint32_t kShift = Shift(kStream);
  for (; bytes.size() >= 3 * kStream; bytes.remove_prefix(3 * kStream)) {
    uint64_t a = state;
    uint64_t b = 0;
    uint64_t c = 0;
    for (const char* at = bytes.data(); at != bytes.data() + kStream; at += 8) {
      a = AddWord(a, LoadWord(at));
      b = AddWord(b, LoadWord(at + kStream));
      c = AddWord(c, LoadWord(at + 2 * kStream));
    }
    state = Multiply(Multiply(a, kShift) ^ b, kShift) ^ c;
  }
  return state;
}

AB_HAS_CRC uint32_t HardwareCrc32c(std::string_view bytes, uint32_t before) {
  // Joining streams costs about 200 cycles, which is what the shorter length just repays.
  uint32_t state = SumInThrees<32768>(bytes, ~before);
  state = SumInThrees<2048>(bytes, state);
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    state = AddWord(state, LoadWord(bytes.data()));
  }
  for (const char byte : bytes) state = AddByte(state, byte);
  return ~state;
}

}  // namespace

uint32_t PortableCrc32c(std::string_view bytes, uint32_t before) {
  uint32_t state = ~before;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const uint64_t word = LoadWord(bytes.data()) ^ state;
    state = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) state ^= kTables[7 - i][word >> (8 * i) & 0xff];
  }
  for (const char byte : bytes) {
    state = (state >> 8) ^ kTables[0][(state ^ static_cast<uint8_t>(byte)) & 0xff];
  }
  return ~state;
}

uint32_t Crc32c(std::string_view bytes, uint32_t before) {
  return HasInstruction() ? HardwareCrc32c(bytes, before) : PortableCrc32c(bytes, before);
}

uint32_t CombineCrc32c(uint32_t first, uint32_t second, uint64_t second_size) {
  return first == 0 ? second : Multiply(first, Shift(second_size)) ^ second;
}

}  // namespace ab
