#pragma once

#include <optional>
#include <span>

#include "anabranch/cpp/tensor.h"
#include "lite/layout.h"
#include "tensorflow/lite/c/common.h"

namespace anabranch::lite {

std::span<const int> DimsOf(const TfLiteIntArray* array);
// With -1 for a size that the file leaves open.
std::span<const int> DeclaredDims(const TfLiteTensor& tensor);
void SetDims(std::span<const int> dims, TfLiteTensor& tensor);

// An input or an output. Programs write to the struct itself, and free and replace what it has from
// malloc, so its members say what it holds.
class Port : public TfLiteTensor {
 public:
  // The layout must outlive it.
  explicit Port(const PortLayout& layout);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  // Numbers then have no data until they are allocated.
  void Resize(std::span<const int> sizes);
  // It keeps its memory, with what that holds, if it is large enough.
  void Allocate();
  void UseMemory(const TfLiteCustomAllocation& memory);

  // Of its type and shape, whatever it holds.
  Tensor Blank() const;
  Tensor Read() const;
  void Write(const Tensor& value);
  void Fit(const Tensor& value);

 private:
  Port() : TfLiteTensor{} {}

  size_t BytesFor(std::span<const int> sizes) const;

  TF_DataType dtype_ = TF_FLOAT;
  std::optional<Tensor> own_memory_;
  size_t capacity_ = 0;
};

}  // namespace anabranch::lite
