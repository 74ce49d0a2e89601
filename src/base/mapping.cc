#include "base/mapping.h"

#include <sys/mman.h>

#include <cerrno>

#include "base/budget.h"
#include "base/error.h"

namespace ab {

Mapping::Mapping(const InputFile& file, size_t size) : charged_(Charge(size)) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file.descriptor(), 0);
  if (memory == MAP_FAILED) {
    Refund(charged_);
    throw ResourceExhausted("cannot map '{}'", file.path());
  }
  bytes_ = {static_cast<std::byte*>(memory), size};
}

Mapping::~Mapping() {
  munmap(bytes_.data(), bytes_.size());
  Refund(charged_);
}

bool Mapping::Load([[maybe_unused]] std::span<std::byte> pages) {
#ifdef MADV_POPULATE_READ
  // EINVAL: the kernel is older than 5.14.
  return madvise(pages.data(), pages.size(), MADV_POPULATE_READ) == 0 || errno == EINVAL;
#else
  return true;
#endif
}

void Mapping::Detach() const {
  if (mmap(bytes_.data(), bytes_.size(), PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
    throw ResourceExhausted("cannot allocate {} bytes", bytes_.size());
}

}  // namespace ab
