#include "base/os/pages.h"

#include <malloc.h>

#include <algorithm>

#include "base/os/whole_pages.h"
#include "base/os/windows/win32.h"

namespace os {

size_t PageSize() { return 4096; }

int64_t PhysicalMemory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return static_cast<int64_t>(status.ullTotalPhys);
}

// Large pages take a privilege that programs seldom have.
void HintHugePages(Bytes /*bytes*/) {}

Bytes ReserveHugePages(size_t /*size*/) { return {}; }

void FreeHugePages(Bytes /*reserved*/) {}

void HintWriting(Bytes /*bytes*/) {}

// Unlocking pages that are not locked takes them out of the working set.
void DiscardPages(Bytes bytes) {
  const Bytes pages = WholePagesIn(bytes);
  if (!pages.empty() && VirtualAlloc(pages.data(), pages.size(), MEM_RESET, PAGE_READWRITE))
    VirtualUnlock(pages.data(), pages.size());
}

void TrimHeap() { _heapmin(); }

Bytes MapFile(const File& file, size_t size) {
  HANDLE section = CreateFileMappingW(HandleOf(file), nullptr, PAGE_WRITECOPY, 0, 0, nullptr);
  if (section == nullptr) return {};
  void* start = size == 0 ? nullptr : MapViewOfFile(section, FILE_MAP_COPY, 0, 0, size);
  CloseHandle(section);
  return start == nullptr ? Bytes() : Bytes(static_cast<std::byte*>(start), size);
}

void UnmapFile(Bytes mapped) {
  if (!mapped.empty()) UnmapViewOfFile(mapped.data());
}

// A file that is mapped cannot be cut short.
bool LoadMapped(Bytes pages) {
  WIN32_MEMORY_RANGE_ENTRY range{pages.data(), pages.size()};
  PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
  return true;
}

bool ZeroMapped(Bytes mapped) {
  std::ranges::fill(mapped, std::byte{});
  return true;
}

}  // namespace os
