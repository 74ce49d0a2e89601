// What the processor offers, and its floating-point mode.
#pragma once

#include <cstdint>
#include <string_view>

namespace ab {

// The instruction sets that kernels are compiled for, weakest first. kBaseline is whatever the
// compiler may assume everywhere: NEON on AArch64.
enum class Isa : uint8_t { kBaseline, kSse4, kAvx2, kAvx512 };

// The best set that this CPU runs, capped by ANABRANCH_ISA (baseline, sse4, avx2 or avx512).
// Throws INVALID_ARGUMENT if the variable holds anything else.
Isa ActiveIsa();
std::string_view ToString(Isa isa);

// Instructions for narrow numbers, which form no ladder with the sets above.
enum class IsaExtension : uint8_t { kAvxVnni, kAvx512Vnni, kAvx512BFloat16, kNeonDot, kNeonI8mm };

// Whether this CPU has it. ANABRANCH_ISA names a set without any of them.
bool HasExtension(IsaExtension extension);

// The size of a core's first cache for data. 32 KB where the processor does not say.
int64_t DataCacheBytes();

// Tells the core that this thread is waiting in a loop.
inline void CpuRelax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Rounds to nearest and flushes denormals to zero, as TensorFlow does while it runs kernels, then
// puts the caller's mode back.
class ScopedFloatMode {
 public:
  ScopedFloatMode() : saved_(Read()) {
    if (wanted() != saved_) Write(wanted());
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (wanted() != saved_) Write(saved_);
  }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kSet = 0x9fc0;    // MXCSR: FTZ, DAZ, and every trap masked.
  static constexpr uint64_t kClear = 0x6000;  // The rounding mode.
  static uint64_t Read() { return __builtin_ia32_stmxcsr(); }
  static void Write(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kSet = 1 << 24;     // FPCR: FZ.
  static constexpr uint64_t kClear = 0xc09f00;  // The rounding mode and the trap enables.
  static uint64_t Read() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Anabranch runs on x86-64 and AArch64."
#endif
  uint64_t wanted() const { return (saved_ | kSet) & ~kClear; }

  uint64_t saved_;
};

}  // namespace ab
