#include "data/common/tensors.h"

#include <numeric>

namespace anabranch::data {

const Context& HelperContext() {
  static const Context context({.threads = 1});
  return context;
}

Tensor Converted(const Tensor& tensor, TF_DataType dtype) {
  return tensor.dtype() == dtype
             ? tensor
             : Op(HelperContext(), "Cast").Input(tensor).Attr("DstT", dtype).Run().Resolve();
}

Tensor Reshaped(const Tensor& tensor, const Shape& shape) {
  return tensor.shape() == shape
             ? tensor
             : Apply(HelperContext(), "Reshape", {tensor, Tensor::Of({std::ssize(shape)}, shape)})
                   .Resolve();
}

bool IsFloating(TF_DataType dtype) {
  return dtype == TF_FLOAT || dtype == TF_DOUBLE || dtype == TF_HALF || dtype == TF_BFLOAT16;
}

bool IsInteger(TF_DataType dtype) {
  const std::string_view name = AB_DataTypeName(dtype);
  return name.starts_with("int") || name.starts_with("uint");
}

std::pair<int64_t, uint64_t> RangeOf(TF_DataType dtype) {
  if (dtype == TF_BOOL) return {0, 1};
  const bool is_signed =
      dtype == TF_INT8 || dtype == TF_INT16 || dtype == TF_INT32 || dtype == TF_INT64;
  const uint64_t greatest = UINT64_MAX >> (64 - 8 * TF_DataTypeSize(dtype) + (is_signed ? 1 : 0));
  return {is_signed ? -static_cast<int64_t>(greatest) - 1 : 0, greatest};
}

Tensor Concatenate(const std::vector<Tensor>& parts) {
  if (parts.size() == 1) return parts.front();
  int64_t rows = 0;
  for (const Tensor& part : parts) rows += part.shape()[0];
  Tensor whole = Tensor::Zeros(parts[0].dtype(), WithRows(rows, WithoutRows(parts[0].shape())));
  for (int64_t offset = 0; const Tensor& part : parts) {
    detail::CopyElements(part, 0, whole, offset, part.size());
    offset += part.size();
  }
  return whole;
}

int64_t CountElements(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

}  // namespace anabranch::data
