#include "tensor/buffer.h"

#include <memory>

#include "base/fork.h"
#include "base/memory.h"

namespace ab {

struct Buffer::Shelf {
  Mutex mutex;
  std::atomic<bool> is_read{false};  // Someone may hold a pointer to the elements, so they stay.
  Restore restore;                   // Set while they are away.
  bool is_deferred = false;          // `restore` can then be called any number of times.
  Source source;
};

Buffer Buffer::Defer(DType type, int64_t count, Source source) {
  Buffer buffer = Allocate(type, source.memory ? 0 : count);
  Header& header = *buffer.header_;
  header.count = count;
  if (source.memory) header.data = source.memory.get();
  buffer.AllowShelving();
  const std::span bytes(static_cast<std::byte*>(header.data), count * SizeOf(type));
  header.shelf->restore = [fill = std::move(source.fill), bytes] { fill(bytes); };
  header.shelf->source = std::move(source);
  header.shelf->is_deferred = true;
  return buffer;
}

void Buffer::AllowShelving() const {
  if (header_->shelf == nullptr) header_->shelf = new Shelf;
}

void Buffer::Shelve(size_t bytes, FunctionRef<Restore()> copy) const {
  Shelf& shelf = *header_->shelf;
  std::unique_lock lock(shelf.mutex);
  if (shelf.is_read || (shelf.restore && !shelf.is_deferred) ||
      bytes != header_->count * SizeOf(header_->type)) {
    lock.unlock();
    Unshelve();
    copy();
    return;
  }
  if (shelf.is_deferred) {
    shelf.restore();
    copy();
  } else {
    shelf.restore = copy();
  }
  if (shelf.restore) ReleasePages(header_->data, bytes);
}

std::string_view Buffer::SourceName(size_t bytes) const {
  const Shelf& shelf = *header_->shelf;
  // Whoever has read the elements may have changed them.
  if (shelf.is_read || bytes != header_->count * SizeOf(header_->type)) return {};
  return shelf.source.name;
}

std::shared_ptr<const void> Buffer::Twin(DType type, int64_t count) const {
  const Shelf& shelf = *header_->shelf;
  return shelf.is_read || type != header_->type || count != header_->count ? nullptr
                                                                           : shelf.source.twin;
}

void Buffer::Unshelve() const {
  Shelf& shelf = *header_->shelf;
  if (shelf.is_read.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(shelf.mutex);
  if (shelf.restore) shelf.restore();
  shelf.restore = nullptr;
  shelf.is_read.store(true, std::memory_order_release);
}

// The header and the elements share one allocation.
Buffer Buffer::Allocate(DType type, int64_t count) {
  constexpr size_t kHeaderBytes = RoundUp(sizeof(Header), kAlignment);
  const size_t element_size = SizeOf(type);
  Require(element_size != 0, "a tensor cannot have the type {}", type);
  void* memory = AllocateAligned(kHeaderBytes + ByteCount(count, element_size));
  Header* header = std::construct_at(static_cast<Header*>(memory));
  header->type = type;
  header->count = count;
  header->data = static_cast<std::byte*>(memory) + kHeaderBytes;
  if (type == DType::kString) {
    std::uninitialized_value_construct_n(static_cast<String*>(header->data), count);
  } else if (!IsPlain(type)) {
    std::uninitialized_value_construct_n(static_cast<ObjectPtr*>(header->data), count);
  }
  return Buffer(header);
}

Buffer Buffer::Adopt(void* data, std::function<void()> release) {
  Header* header = std::construct_at(static_cast<Header*>(AllocateAligned(sizeof(Header))));
  header->exposed = true;
  header->data = data;
  header->release = std::move(release);
  return Buffer(header);
}

void Buffer::Destroy(Header* header) noexcept {
  if (header->release) {
    header->release();
  } else if (header->type == DType::kString) {
    std::destroy_n(static_cast<String*>(header->data), header->count);
  } else if (!IsPlain(header->type)) {
    std::destroy_n(static_cast<ObjectPtr*>(header->data), header->count);
  }
  delete header->shelf;
  std::destroy_at(header);
  FreeAligned(header);
}

}  // namespace ab
