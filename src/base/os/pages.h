// Virtual memory. Hints act on the whole pages within a range, where the system takes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/os/files.h"

namespace os {

using Bytes = std::span<std::byte>;

size_t PageSize();
int64_t PhysicalMemory();

void HintHugePages(Bytes bytes);
// Brings pages in to be written, faster than touching each would.
void HintWriting(Bytes bytes);
// Gives pages back to the system. They may be written again, and until then hold anything.
void DiscardPages(Bytes bytes);
// Likewise for those that malloc holds unused.
void TrimHeap();

// Address space for huge pages, which costs nothing until it is written. Empty if there are none.
Bytes ReserveHugePages(size_t size);
void FreeHugePages(Bytes reserved);

// A file's first bytes. Writing to them changes only this process's copy. Empty if it fails.
Bytes MapFile(const File& file, size_t size);
void UnmapFile(Bytes mapped);
// Brings mapped pages in. False where touching them would have been fatal.
bool LoadMapped(Bytes pages);
// Puts zeros that do not depend on the file in their place.
bool ZeroMapped(Bytes mapped);

}  // namespace os
