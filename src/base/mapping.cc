#include "base/mapping.h"

#include "base/budget.h"
#include "base/error.h"
#include "base/os/pages.h"

namespace ab {

Mapping::Mapping(const InputFile& file, size_t size)
    : charged_(Charge(size)), bytes_(os::MapFile(file.file(), size)) {
  if (!bytes_.empty()) return;
  Refund(charged_);
  throw ResourceExhausted("cannot map '{}'", file.path());
}

Mapping::~Mapping() {
  os::UnmapFile(bytes_);
  Refund(charged_);
}

bool Mapping::Load(std::span<std::byte> pages) { return os::LoadMapped(pages); }

void Mapping::Detach() const {
  if (!os::ZeroMapped(bytes_)) throw ResourceExhausted("cannot allocate {} bytes", bytes_.size());
}

}  // namespace ab
