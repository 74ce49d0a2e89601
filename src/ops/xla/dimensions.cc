#include "ops/xla/dimensions.h"

#include "format/bytes/wire.h"

namespace ab::xla {

Dims IntegersOfField(std::string_view message, int number) {
  Dims integers;
  for (const Field& field : Fields(message)) {
    if (field.IsVarint(number)) integers.push_back(static_cast<int64_t>(field.varint));
    for (std::string_view packed = field.bytes; field.IsBytes(number) && !packed.empty();)
      integers.push_back(static_cast<int64_t>(TakeVarint(packed)));
  }
  return integers;
}

int64_t IntegerOfField(std::string_view message, int number) {
  const Dims all = IntegersOfField(message, number);
  return all.empty() ? 0 : all.back();
}

Dims OtherAxes(int64_t rank, std::initializer_list<Dims> taken) {
  std::vector<bool> is_taken(rank);
  for (const Dims& axes : taken) {
    for (const int64_t axis : axes) {
      Require(axis >= 0 && axis < rank && !is_taken[axis],
              "the axes {} repeat one, or do not suit the rank {}", axes, rank);
      is_taken[axis] = true;
    }
  }
  Dims others;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!is_taken[axis]) others.push_back(axis);
  }
  return others;
}

Indexing Indexing::Parse(std::string_view message) {
  return {IntegersOfField(message, 1), IntegersOfField(message, 2), IntegersOfField(message, 3),
          IntegerOfField(message, 4),  IntegersOfField(message, 5), IntegersOfField(message, 6)};
}

std::string Indexing::Serialize() const {
  std::string message;
  for (int number = 1;
       const Dims& field : {window_axes, collapsed_axes, indexed_axes, Dims{index_axis},
                            operand_batch_axes, index_batch_axes}) {
    for (const int64_t axis : field) AppendVarintField(message, number, axis);
    ++number;
  }
  return message;
}

DotAxes DotAxes::Parse(std::string_view message) {
  return {IntegersOfField(message, 1), IntegersOfField(message, 2), IntegersOfField(message, 3),
          IntegersOfField(message, 4)};
}

std::string DotAxes::Equation(int left_rank, int right_rank) const {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (left_rank + right_rank > std::ssize(kLetters))
    throw Unimplemented("a product's operands have more than {} axes", kLetters.size());
  Require(left_summed.size() == right_summed.size() && left_batch.size() == right_batch.size(),
          "a product's operands do not pair their axes");
  const Dims left_free = OtherAxes(left_rank, {left_summed, left_batch});
  const Dims right_free = OtherAxes(right_rank, {right_summed, right_batch});
  const std::string left(kLetters.substr(0, left_rank));
  std::string right(kLetters.substr(left_rank, right_rank));
  std::string output;
  for (size_t i = 0; i < left_summed.size(); ++i) right[right_summed[i]] = left[left_summed[i]];
  for (size_t i = 0; i < left_batch.size(); ++i)
    output += right[right_batch[i]] = left[left_batch[i]];
  for (const int64_t axis : left_free) output += left[axis];
  for (const int64_t axis : right_free) output += right[axis];
  return fmt::format("{},{}->{}", left, right, output);
}

}  // namespace ab::xla
