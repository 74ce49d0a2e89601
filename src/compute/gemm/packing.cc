// PackedMatrices of compute/gemm/gemm.h, and its layout.
#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/threads.h"
#include "compute/gemm/gemm_kernel.h"
#include "compute/gemm/sparse.h"

namespace ab::compute {
namespace {

Storage ChooseStorage(int64_t count, FunctionRef<Matrix<float>(int64_t)> source,
                      Lifetime lifetime) {
  // Fewer stay in the cache, where widening them would only cost time.
  constexpr int64_t kFewestNarrow = 128 << 10;
  if (lifetime == Lifetime::kShort || source(0).rows * source(0).columns < kFewestNarrow)
    return Storage::kFloat;
  for (const Storage storage : {Storage::kNibbles, Storage::kBFloat16, Storage::kHalf}) {
    int64_t fitting = 0;
    while (fitting < count && FitsStorage(storage, source(fitting))) ++fitting;
    if (fitting == count) return storage;
  }
  return Storage::kFloat;
}

}  // namespace

PackedMatrices::PackedMatrices(int64_t count, int64_t rows, int64_t columns, Lifetime lifetime,
                               Storage storage)
    : rows_(rows),
      columns_(columns),
      storage_(storage),
      matrix_size_(PackedSize(rows, columns)),
      bytes_(BytesIn(storage, static_cast<int64_t>(
                                  ByteCount(CheckedMultiply(count, matrix_size_), sizeof(float)) /
                                  sizeof(float)))),
      // The heap gives the next run the same pages again.
      memory_(lifetime == Lifetime::kShort
                  ? std::shared_ptr<void>(AllocateAligned(bytes_), FreeAligned)
                  : AllocateOnHugePages(bytes_)) {}

PackedMatrices::PackedMatrices(PackedBlock block)
    : rows_(block.sizes[0]),
      columns_(block.sizes[1]),
      storage_(static_cast<Storage>(block.sizes[2])),
      is_finite_(block.sizes[3] != 0),
      matrix_size_(PackedSize(rows_, columns_)),
      bytes_(block.bytes),
      memory_(std::move(block.memory)) {}

PackedMatrices::PackedMatrices(int64_t count, FunctionRef<Matrix<float>(int64_t)> source,
                               Lifetime lifetime)
    : PackedMatrices(count, source(0).rows, source(0).columns, lifetime,
                     ChooseStorage(count, source, lifetime)) {
  // A piece has few enough rows for the prefetchers to follow each as a stream. Pieces are numbered
  // down the panels, so that threads do not wait for each other's page faults.
  const int64_t height = storage_ == Storage::kNibbles ? kNibbleRows : 16;
  constexpr int64_t kWidth = 256;  // A whole number of panels.
  const int64_t down = CeilDiv(rows_, height);
  const int64_t across = CeilDiv(columns_, kWidth);
  const double cycles = static_cast<double>(height * std::min(kWidth, columns_));
  std::atomic<bool> is_finite = true;
  ParallelFor(count * across * down, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i % down * height;
      const int64_t column = i / down % across * kWidth;
      const int64_t index = i / down / across;
      const Matrix<float> piece = source(index).Block(row, column, std::min(height, rows_ - row),
                                                      std::min(kWidth, columns_ - column));
      SetPiece(index, row, column, piece);
      if (is_finite && !IsFinite(piece)) is_finite = false;
    }
  });
  is_finite_ = is_finite;
}

void PackedMatrices::SetRows(int64_t index, int64_t row, const Matrix<float>& values) {
  SetPiece(index, row, 0, values);
}

void PackedMatrices::SetPiece(int64_t index, int64_t row, int64_t column,
                              const Matrix<float>& values) const {
  if (storage_ == Storage::kFloat)
    return PackRows(values, row, rows_, static_cast<float*>(PanelAt(index, column)));
  const GemmKernels& kernels = ActiveGemmKernels();
  const Scratch<float> floats(PackedSize(values.rows, values.columns));
  PackRows(values, 0, values.rows, floats.data());
  for (int64_t c = 0; c < values.columns; c += kernels.panel_width) {
    const int64_t stride = kernels.InVectors(std::min(kernels.panel_width, values.columns - c));
    ToStorage(storage_, &floats[c * values.rows], {row, row + values.rows}, stride,
              PanelAt(index, column + c));
  }
}

void PackedMatrices::Unpack(int64_t index, const Matrix<float>& source) const {
  const GemmKernels& kernels = ActiveGemmKernels();
  const Scratch<float> widened(kernels.panel_width);
  for (int64_t column = 0; column < columns_; column += kernels.panel_width) {
    const int64_t width = std::min(kernels.panel_width, columns_ - column);
    const int64_t stride = kernels.InVectors(width);
    const void* panel = PanelAt(index, column);
    for (int64_t row = 0; row < rows_; ++row) {
      if (storage_ != Storage::kFloat)
        FromStorage(storage_, panel, {row, row + 1}, stride, widened.data());
      const float* from = storage_ == Storage::kFloat
                              ? static_cast<const float*>(panel) + row * stride
                              : widened.data();
      for (int64_t c = 0; c < width; ++c) const_cast<float&>(source(row, column + c)) = from[c];
    }
  }
}

int64_t PackedSize(int64_t rows, int64_t columns) {
  return CheckedMultiply(rows, ActiveGemmKernels().InVectors(columns));
}

void PackRows(const Matrix<float>& values, int64_t first_row, int64_t all_rows, float* packed) {
  const GemmKernels& kernels = ActiveGemmKernels();
  for (int64_t column = 0; column < values.columns; column += kernels.panel_width) {
    const int64_t width = std::min(kernels.panel_width, values.columns - column);
    const int64_t stride = kernels.InVectors(width);
    kernels.pack(values.Block(0, column, values.rows, width),
                 packed + column * all_rows + first_row * stride, stride);
  }
}

}  // namespace ab::compute
