#include "data/tune/row_store.h"

#include <algorithm>
#include <cstring>

#include "data/common/text.h"

namespace anabranch::data {
namespace {

void CheckSpill(bool succeeded) {
  if (succeeded) return;
  throw Error(
      TF_RESOURCE_EXHAUSTED,
      fmt::format("cannot keep the rows in {}: {}. Set TMPDIR to a folder with room for them.",
                  os::FolderForLargeFiles(), std::strerror(errno)));
}

std::span<TF_TString> TextsOf(const Tensor& tensor) {
  return {static_cast<TF_TString*>(TF_TensorData(tensor.get())),
          static_cast<size_t>(tensor.size())};
}

size_t BytesIn(const Tensor& tensor) {
  if (tensor.dtype() != TF_STRING) return tensor.bytes().size();
  size_t bytes = 0;
  for (const TF_TString& text : TextsOf(tensor)) bytes += sizeof text + TF_StringGetSize(&text);
  return bytes;
}

int64_t RowSizeOf(const Tensor& tensor) { return CountElements(WithoutRows(tensor.shape())); }
bool IsScalar(const Tensor& tensor) { return TF_NumDims(tensor.get()) == 0; }

}  // namespace

void RowStore::Add(const NamedTensors& batch, bool is_borrowed) {
  const int64_t count = CountRows(batch);
  if (count == 0) return;
  if (like_.empty()) like_ = SliceRows(batch, 0, 0);
  for (const auto& [name, tensor] : batch) {
    if (WithoutRows(tensor.shape()) != WithoutRows(like_.at(name).shape()))
      throw BadInput("row {} has another shape than those before it. Pad the rows to one length.",
                     rows() + 1);
    held_bytes_ += is_borrowed ? 0 : BytesIn(tensor);
  }
  if (held_bytes_ > kMostInMemory) return Spill(batch);
  held_.push_back(batch);
  held_starts_.push_back(std::exchange(held_rows_, held_rows_ + count));
}

void RowStore::Spill(const NamedTensors& batch) {
  if (!file_) file_ = os::File::Temporary(os::FolderForLargeFiles());
  CheckSpill(static_cast<bool>(file_));
  constexpr size_t kWorthWriting = 1 << 18;
  std::string bytes;
  const auto write = [&](const void* data, size_t size) {
    bytes.append(static_cast<const char*>(data), size);
    offsets_.back() += static_cast<int64_t>(size);
  };
  for (int64_t row = 0, rows = CountRows(batch); row < rows; ++row) {
    if (bytes.size() >= kWorthWriting) CheckSpill(file_.Append(std::exchange(bytes, {})));
    offsets_.push_back(offsets_.back());
    for (const auto& [name, tensor] : batch) {
      if (IsScalar(tensor)) continue;
      if (tensor.dtype() != TF_STRING) {
        const size_t size = tensor.bytes().size() / rows;
        write(tensor.bytes().data() + row * size, size);
        continue;
      }
      const int64_t each = tensor.size() / rows;
      for (const TF_TString& text : TextsOf(tensor).subspan(row * each, each)) {
        const size_t size = TF_StringGetSize(&text);
        write(&size, sizeof size);
        write(TF_StringGetDataPointer(&text), size);
      }
    }
  }
  CheckSpill(file_.Append(bytes));
}

void RowStore::ReadBack(int64_t row, const NamedTensors& to, int64_t at) const {
  std::string bytes(offsets_[row + 1] - offsets_[row], '\0');
  CheckSpill(file_.ReadAt(offsets_[row], bytes) == std::ssize(bytes));
  std::string_view left = bytes;
  const auto read = [&](void* into, size_t size) {
    left.remove_prefix(left.copy(static_cast<char*>(into), size));
  };
  for (const auto& [name, tensor] : to) {
    if (IsScalar(tensor)) continue;
    const int64_t each = RowSizeOf(tensor);
    if (tensor.dtype() != TF_STRING) {
      const size_t size = each * TF_DataTypeSize(tensor.dtype());
      read(tensor.bytes().data() + at * size, size);
      continue;
    }
    for (TF_TString& text : TextsOf(tensor).subspan(at * each, each)) {
      size_t size = 0;
      read(&size, sizeof size);
      TF_StringCopy(&text, left.data(), size);
      left.remove_prefix(size);
    }
  }
}

NamedTensors RowStore::Gather(std::span<const int64_t> rows) const {
  NamedTensors chosen = like_;
  for (auto& [name, tensor] : chosen) {
    if (IsScalar(tensor)) continue;
    const int64_t each = RowSizeOf(tensor);
    tensor = Tensor::Zeros(tensor.dtype(), WithRows(std::ssize(rows), WithoutRows(tensor.shape())));
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      if (rows[i] >= held_rows_) continue;
      const size_t batch =
          std::ranges::upper_bound(held_starts_, rows[i]) - held_starts_.begin() - 1;
      detail::CopyElements(held_[batch].at(name), (rows[i] - held_starts_[batch]) * each, tensor,
                           i * each, each);
    }
  }
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] >= held_rows_) ReadBack(rows[i] - held_rows_, chosen, i);
  }
  return chosen;
}

}  // namespace anabranch::data
