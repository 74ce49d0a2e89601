#include "train/rows.h"

namespace ab::train {

int64_t CountRows(std::span<const NamedInput> inputs) {
  const NamedInput* first = nullptr;
  for (const NamedInput& input : inputs) {
    if (input.value.rank() == 0) continue;
    if (first == nullptr) first = &input;
    Require(input.value.dim(0) == first->value.dim(0),
            "the inputs cannot be split by rows: '{}' is {}, but '{}' is {}", first->name,
            first->value, input.name, input.value);
  }
  Require(first != nullptr, "the inputs cannot be split by rows: none has a dimension");
  return first->value.dim(0);
}

Tensor GatherRows(const Tensor& tensor, std::span<const int64_t> rows) {
  if (tensor.rank() == 0) return tensor;
  Shape shape = tensor.shape();
  const int64_t count = std::exchange(shape[0], std::ssize(rows));
  Tensor chosen(tensor.dtype(), shape);
  for (int64_t i = 0; const int64_t row : rows) {
    Require(0 <= row && row < count, "{} has no row {}", tensor, row);
    const int64_t size = tensor.size() / count;
    CopyElements(tensor, row * size, chosen, i++ * size, size);
  }
  return chosen;
}

std::vector<NamedInput> GatherRows(std::span<const NamedInput> inputs,
                                   std::span<const int64_t> rows) {
  std::vector<NamedInput> chosen;
  for (const auto& [name, value] : inputs) chosen.push_back({name, GatherRows(value, rows)});
  return chosen;
}

}  // namespace ab::train
