// A TFLite flatbuffer that has been verified. Everything here throws INVALID_ARGUMENT for a fault
// in the file.
#pragma once

// Or FlexBuffers would need FlatBuffers' library, to read numbers from strings as we never ask it
// to.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0

#include <string>
#include <vector>

#include "tensor/tensor.h"
#include "tflite/schema_generated.h"

namespace ab::tflite {

// A list that the file leaves out is empty.
template <class T>
int64_t Count(const flatbuffers::Vector<T>* list) {
  return list == nullptr ? 0 : list->size();
}

template <class T>
auto At(const flatbuffers::Vector<T>* list, int64_t index, std::string_view what) {
  Require(index >= 0 && index < Count(list), "there is no {} {}", what, index);
  return list->Get(static_cast<flatbuffers::uoffset_t>(index));
}

// Writers do not always align a list of wide numbers.
template <class To, class T>
std::vector<To> ListOf(const flatbuffers::Vector<T>* list) {
  std::vector<T> items(Count(list));
  if (!items.empty()) std::memcpy(items.data(), list->Data(), items.size() * sizeof(T));
  return {items.begin(), items.end()};
}

inline std::string TextOf(const flatbuffers::String* text) {
  return text == nullptr ? "" : text->str();
}

DType ToDType(fb::TensorType type);
// Of one element as it is stored.
int BitsOf(fb::TensorType type);
bool IsQuantized(const fb::Tensor& tensor);
// Null unless it is quantized in blocks.
const fb::Blocks* BlocksOf(const fb::Tensor& tensor);
// The type that it has in our graph: a quantized tensor is the floats that it stands for.
DType WorkingType(const fb::Tensor& tensor);
// With kUnknown for the sizes that may change.
Shape ShapeOf(const fb::Tensor& tensor);
// The same for an input, whose rank may be unknown.
Shape ShapeOfInput(const fb::Tensor& input, const fb::Subgraph& subgraph);

class File {
 public:
  explicit File(std::string bytes);

  const fb::Model& model() const { return *fb::GetModel(bytes_->data()); }
  const fb::Subgraph& subgraph(int64_t index) const {
    return *At(model().subgraphs(), index, "subgraph");
  }

  fb::Builtin CodeOf(const fb::Operator& op) const;
  // "CONV_2D", or a custom op's own name.
  std::string NameOf(const fb::Operator& op) const;
  int VersionOf(const fb::Operator& op) const {
    return At(model().codes(), op.code_index(), "operator code")->version();
  }

  // No tensor unless it is a constant.
  Tensor StoredValueOf(const fb::Tensor& tensor) const;
  // The same, of its WorkingType, and with its axes in `order` if there is one.
  Tensor ValueOf(const fb::Tensor& tensor, const Dims& order = {}) const;
  // The same for an input of `op`, which may decide what its bytes mean.
  Tensor ValueFor(const fb::Operator& op, const fb::Tensor& tensor, const fb::Tensor& output,
                  const Dims& order) const;

 private:
  std::string_view BytesOf(const fb::Tensor& tensor) const;
  bool IsMostlyNarrow() const;

  std::shared_ptr<std::string> bytes_;
  // Its tensors of bytes and halves then stay where they are, and keep the whole file in memory.
  bool is_mostly_narrow_;
};

}  // namespace ab::tflite
