// The lists of recurrent layers, whose length is fixed.
#include <algorithm>

#include "ops/list/containers.h"
#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

// `operands`, and where the item of input 1 starts in the first of them.
Terms AtItem(const Use& c, Terms operands) {
  const Term index = Reshape(c.x(1), {});
  const Shape shape = operands[0].shape;
  c.Check(
      Binary("and", Compare("GE", index, 0), Compare("LT", index, static_cast<double>(shape[0]))),
      fmt::format("the index is not in a list of {}", shape[0]));
  operands.push_back(index);
  operands.insert(operands.end(), shape.rank() - 1, c.writer().Number(0, index.dtype));
  return operands;
}

}  // namespace

Term ListOf(Writer& writer, const Tensor& constant) {
  const auto* list = constant.size() == 1
                         ? dynamic_cast<const TensorList*>(constant.scalar<ObjectPtr>().get())
                         : nullptr;
  RequireCase(list != nullptr, "a variant that is no list");
  const auto stored =
      std::ranges::find_if(list->items, [](const Tensor& item) { return bool{item}; });
  if (stored == list->items.end()) return {&writer, "", list->dtype, {std::ssize(list->items)}};
  return writer.Constant(StackItems(list->dtype, stored->shape(), list->items));
}

Term WithItems(const Term& list, const Shape& item) {
  RequireCase(item.is_complete() && (list.name.empty() || list.shape.Slice(1) == item),
              "a list of items that differ in shape");
  return list.name.empty()
             ? BroadcastTo(list.writer->Number(0, list.dtype), Concat(list.shape, item))
             : list;
}

Rules ListRules() {
  Rules rules;
  rules["TensorListFromTensor"] = [](const Use& c) { return c.x(); };
  rules["TensorListReserve"] = [](const Use& c) {
    return Term{&c.writer(), "", c.attrs().GetType("element_dtype"), {c.Known(1).ToInteger()}};
  };
  rules["TensorListStack"] = [](const Use& c) {
    return WithItems(c.x(), c.output_shape(0).Slice(1));
  };
  rules["TensorListGetItem"] = [](const Use& c) {
    const Shape row = Concat({1}, c.output_shape(0));
    const Term list = WithItems(c.x(), c.output_shape(0));
    return Reshape(
        Apply("dynamic_slice", AtItem(c, {list}), row, "slice_sizes = " + ArrayAttribute(row)),
        c.output_shape(0));
  };
  rules["TensorListSetItem"] = [](const Use& c) {
    RequireCase(!c.attrs().GetBool("resize_if_index_out_of_bounds"), "a list that grows");
    const Term list = WithItems(c.x(), c.shape(2));
    return Apply("dynamic_update_slice",
                 AtItem(c, {list, Reshape(c.x(2), Concat({1}, c.shape(2)))}), list.shape);
  };
  return rules;
}

}  // namespace ab::pjrt
