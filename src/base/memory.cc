#include "base/memory.h"

#include <algorithm>
#include <cstdlib>

#include "base/budget.h"
#include "base/error.h"
#include "base/os/pages.h"
#include "base/page_release.h"

#ifdef ANABRANCH_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace ab {
namespace {

constexpr size_t kLargestAllocation = size_t{1} << 46;

// A thread keeps at most this much scratch memory between kernels.
constexpr size_t kLargestScratchStack = size_t{16} << 20;

#ifdef ANABRANCH_ADDRESS_SANITIZER
constexpr bool kSanitized = true;  // The sanitizer needs exact bounds on every block.
#else
constexpr bool kSanitized = false;
#endif

std::byte* AlignUp(std::byte* pointer, size_t alignment) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  return pointer + (RoundUp(address, alignment) - address);
}

[[noreturn]] void ThrowExhausted(size_t bytes) {
  throw ResourceExhausted("cannot allocate {} bytes. Try a smaller batch.", bytes);
}

// It stands just before an aligned block.
struct BlockHeader {
  void* raw;
  size_t bytes : 63;
  size_t is_charged : 1;
};
static_assert(sizeof(BlockHeader) <= alignof(std::max_align_t));

// Smaller blocks are too frequent to count, and too small to matter.
constexpr size_t kFewestMeteredBytes = 1024;
thread_local int64_t metered_bytes = 0;

constexpr size_t kFewestReleasedBytes = 64 << 10;

struct ScratchStack {
  AlignedArray<std::byte> memory;
  size_t used = 0;
  size_t demand = 0;  // Of all open scopes, those that spilled to the heap too.
  size_t peak_demand = 0;
};

thread_local ScratchStack scratch_stack;

size_t ScratchFootprint(size_t bytes) { return RoundUp(std::max<size_t>(bytes, 1), kAlignment); }

}  // namespace

size_t ByteCount(size_t count, size_t element_size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes) || bytes > kLargestAllocation) {
    throw ResourceExhausted("cannot allocate {} elements of {} bytes", count, element_size);
  }
  return bytes;
}

// Aligns by hand: glibc's aligned allocation bypasses the thread cache and costs several times as
// much.
void* AllocateAligned(size_t bytes) {
  if (bytes > kLargestAllocation) ThrowExhausted(bytes);
  const size_t charged = Charge(bytes + kAlignment);
  auto* raw = static_cast<std::byte*>(std::malloc(bytes + kAlignment));
  if (raw == nullptr) {
    Refund(charged);
    ThrowExhausted(bytes);
  }
  std::byte* aligned = AlignUp(raw + sizeof(BlockHeader), kAlignment);
  reinterpret_cast<BlockHeader*>(aligned)[-1] = {raw, bytes, charged != 0};
  if (bytes >= kFewestMeteredBytes) metered_bytes += static_cast<int64_t>(bytes);
  ASAN_POISON_MEMORY_REGION(raw, aligned - raw);
  ASAN_POISON_MEMORY_REGION(aligned + bytes, raw + kAlignment - aligned);
  // Fewer page faults while loading and fewer TLB misses after.
  if (bytes >= kHugePage) os::HintHugePages({aligned, bytes});
  return aligned;
}

void FreeAligned(void* memory) noexcept {
  if (memory == nullptr) return;
  BlockHeader* header = static_cast<BlockHeader*>(memory) - 1;
  ASAN_UNPOISON_MEMORY_REGION(header, sizeof(BlockHeader));
  const size_t bytes = header->bytes;
  if (header->is_charged) Refund(bytes + kAlignment);
  if (bytes >= kFewestMeteredBytes) metered_bytes -= static_cast<int64_t>(bytes);
  if (bytes >= kFewestReleasedBytes && ScopedPageRelease::IsInForce()) ReleasePages(memory, bytes);
  std::free(header->raw);
}

ScopedMemoryMeter::ScopedMemoryMeter() : start_(metered_bytes) {}

ScopedMemoryMeter::~ScopedMemoryMeter() { metered_bytes = start_; }

size_t ScopedMemoryMeter::bytes() const { return std::max<int64_t>(0, metered_bytes - start_); }

void ReleasePages(void* memory, size_t bytes) noexcept {
  os::DiscardPages({static_cast<std::byte*>(memory), bytes});
}

namespace detail {

void* PushScratch(size_t bytes) {
  if constexpr (kSanitized) return AllocateAligned(bytes);
  ScratchStack& stack = scratch_stack;
  const size_t footprint = ScratchFootprint(bytes);
  const size_t demand = stack.demand + footprint;
  if (demand <= kLargestScratchStack) stack.peak_demand = std::max(stack.peak_demand, demand);
  if (stack.used == 0 && stack.peak_demand > stack.memory.size()) {
    const ScopedMemoryMeter of_the_thread;
    stack.memory = AlignedArray<std::byte>(stack.peak_demand);
  }
  void* memory = nullptr;
  if (footprint <= stack.memory.size() - stack.used) {
    memory = stack.memory.data() + stack.used;
    stack.used += footprint;
  } else {
    memory = AllocateAligned(bytes);
  }
  stack.demand = demand;
  return memory;
}

void PopScratch(void* memory, size_t bytes) noexcept {
  if constexpr (kSanitized) return FreeAligned(memory);
  ScratchStack& stack = scratch_stack;
  const size_t footprint = ScratchFootprint(bytes);
  stack.demand -= footprint;
  if (footprint <= stack.used && memory == stack.memory.data() + (stack.used - footprint)) {
    stack.used -= footprint;
  } else {
    FreeAligned(memory);
  }
}

}  // namespace detail
}  // namespace ab
