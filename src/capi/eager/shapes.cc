// tensorflow/c/c_api_experimental.h: an eager op's shapes, without running it.
#include <algorithm>

#include "capi/eager/types.h"
#include "framework/site.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

namespace {

using OwnedShapes = std::unique_ptr<TF_ShapeAndTypeList, void (*)(TF_ShapeAndTypeList*)>;

OwnedShapes ShapeListOf(std::span<const Fact> facts) {
  OwnedShapes list(TF_NewShapeAndTypeList(static_cast<int>(facts.size())),
                   TF_DeleteShapeAndTypeList);
  if (!list) throw std::bad_alloc();
  for (int i = 0; i < list->num_items; ++i) {
    TF_ShapeAndTypeListSetShape(list.get(), i, facts[i].shape.data(), facts[i].shape.rank());
    TF_ShapeAndTypeListSetDtype(list.get(), i, ToC(facts[i].dtype));
  }
  return list;
}

const TF_ShapeAndType* ItemAt(const TF_ShapeAndTypeList* list, int index) {
  return list != nullptr && index >= 0 && index < list->num_items ? &list->items[index] : nullptr;
}

Shape ShapeOfItem(const TF_ShapeAndType* item) {
  return item == nullptr ? Shape::UnknownRank() : ToShape(item->dims, item->num_dims);
}

// No rule that we have looks at a type that is left out.
InstancePtr InstanceForShapes(const Operation& operation, int num_inputs) {
  Require(operation.op() != nullptr, "'{}' is a function, and only an op has a shape rule",
          operation.name());
  Attrs attrs = operation.InferredAttrs();
  const Signature& signature = operation.signature();
  for (const AttrSpec& spec : signature.attrs) {
    if (spec.kind != AttrKind::kType || spec.default_value || attrs.Has(spec.name)) continue;
    const bool takes_floats =
        spec.allowed_types.empty() || std::ranges::count(spec.allowed_types, DType::kFloat) != 0;
    attrs.Set(spec.name, takes_floats ? DType::kFloat : spec.allowed_types.front());
  }
  InstancePtr instance = Instantiate(*operation.op(), std::move(attrs));
  Require(std::ssize(instance->input_types) == num_inputs,
          "{} takes {} inputs, but {} shapes were given", operation.name(),
          instance->input_types.size(), num_inputs);
  return instance;
}

}  // namespace

TF_ShapeAndTypeList* TF_NewShapeAndTypeList(int count) {
  return Guard(nullptr, [&] {
    auto items = std::make_unique<TF_ShapeAndType[]>(count);
    auto* list = new TF_ShapeAndTypeList{count, nullptr};
    list->items = items.release();
    return list;
  });
}

void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList* list, int index, const int64_t* dims,
                                 int num_dims) {
  if (ItemAt(list, index) == nullptr) return;
  TF_ShapeAndType& item = list->items[index];
  delete[] item.dims;
  item.dims = num_dims > 0 ? new (std::nothrow) int64_t[num_dims] : nullptr;
  item.num_dims = item.dims != nullptr || num_dims == 0 ? num_dims : -1;
  std::copy_n(dims, item.num_dims, item.dims);
}

void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList* list, int index) {
  TF_ShapeAndTypeListSetShape(list, index, nullptr, -1);
}

void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList* list, int index, TF_DataType type) {
  if (ItemAt(list, index) != nullptr) list->items[index].dtype = type;
}

void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList* list) {
  if (list == nullptr) return;
  for (int i = 0; i < list->num_items; ++i) delete[] list->items[i].dims;
  delete[] list->items;
  delete list;
}

void TF_DeleteShapeAndTypeListArray(TF_ShapeAndTypeList** lists, int count) {
  if (lists != nullptr) std::for_each_n(lists, count, TF_DeleteShapeAndTypeList);
  delete[] lists;
}

void TFE_InferShapes(TFE_Op* op, TF_ShapeAndTypeList* shapes, TF_Tensor** values,
                     TF_ShapeAndTypeList* values_as_shapes, TF_ShapeAndTypeList** contents,
                     TF_ShapeAndTypeList** output_shapes, TF_ShapeAndTypeList*** output_contents,
                     TF_Status* status) {
  Guard(status, [&] {
    const InstancePtr instance =
        InstanceForShapes(Unwrap(op), NotNull(shapes, "the list of shapes").num_items);
    std::vector<Fact> inputs(shapes->num_items);
    std::vector<const Fact*> addresses;
    for (int i = 0; i < shapes->num_items; ++i) {
      Fact& fact =
          inputs[i] = {RuntimeType(instance->input_types[i]), ShapeOfItem(ItemAt(shapes, i))};
      const Shape sizes = ShapeOfItem(ItemAt(values_as_shapes, i));
      if (values != nullptr && values[i] != nullptr) {
        fact = Fact::OfConstant(Unwrap(values[i]));
      } else if (sizes.is_complete() && instance->const_inputs[i] && fact.shape.rank() != 0) {
        fact = Fact::OfConstant(Tensor::OfIntegers(fact.dtype, {sizes.rank()}, sizes));
      }
      if (const TF_ShapeAndType* held = contents == nullptr ? nullptr : ItemAt(contents[i], 0))
        fact.contents =
            std::make_shared<const Contents>(Contents{ToDType(held->dtype), ShapeOfItem(held)});
      addresses.push_back(&fact);
    }
    const std::vector<Fact> outputs = Infer(*instance, addresses).outputs;
    NotNull(output_shapes, "`output_shapes`") = ShapeListOf(outputs).release();
    if (output_contents == nullptr) return;
    *output_contents = new TF_ShapeAndTypeList*[outputs.size()]();
    for (size_t i = 0; i < outputs.size(); ++i) {
      std::vector<Fact> held;
      if (outputs[i].contents)
        held.push_back({outputs[i].contents->dtype, outputs[i].contents->shape});
      (*output_contents)[i] = ShapeListOf(held).release();
    }
  });
}
