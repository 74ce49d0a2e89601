#include "base/os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/os/whole_pages.h"

namespace os {
namespace {

void Advise(Bytes bytes, int advice) {
  if (const Bytes pages = WholePagesIn(bytes); !pages.empty())
    madvise(pages.data(), pages.size(), advice);
}

Bytes Map(void* at, size_t size, int flags, int file = -1) {
  void* start = mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, file, 0);
  return start == MAP_FAILED ? Bytes() : Bytes(static_cast<std::byte*>(start), size);
}

}  // namespace

size_t PageSize() { return getpagesize(); }

int64_t PhysicalMemory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

void HintHugePages([[maybe_unused]] Bytes bytes) {
#ifdef MADV_HUGEPAGE
  Advise(bytes, MADV_HUGEPAGE);
#endif
}

void HintWriting([[maybe_unused]] Bytes bytes) {
#ifdef MADV_POPULATE_WRITE
  Advise(bytes, MADV_POPULATE_WRITE);
#endif
}

void DiscardPages(Bytes bytes) { Advise(bytes, MADV_DONTNEED); }

void TrimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Bytes ReserveHugePages([[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  const Bytes reserved = Map(nullptr, size, MAP_ANONYMOUS | MAP_NORESERVE);
  HintHugePages(reserved);
  return reserved;
#else
  return {};
#endif
}

void FreeHugePages(Bytes reserved) { UnmapFile(reserved); }

Bytes MapFile(const File& file, size_t size) {
  return Map(nullptr, size, 0, static_cast<int>(file.handle()));
}

void UnmapFile(Bytes mapped) {
  if (!mapped.empty()) munmap(mapped.data(), mapped.size());
}

bool LoadMapped([[maybe_unused]] Bytes pages) {
#ifdef MADV_POPULATE_READ
  // EINVAL: the kernel is older than 5.14.
  return madvise(pages.data(), pages.size(), MADV_POPULATE_READ) == 0 || errno == EINVAL;
#else
  return true;
#endif
}

bool ZeroMapped(Bytes mapped) {
  return !Map(mapped.data(), mapped.size(), MAP_ANONYMOUS | MAP_FIXED).empty();
}

}  // namespace os
