// Ops, devices and gradients.
#include <pybind11/stl.h>
#include <tensorflow/c/c_api.h>

#include "unlocked.h"

namespace anabranch::python {
namespace {

template <class T>
std::vector<T> ListOf(const py::handle& value) {
  return value.cast<std::vector<T>>();
}

// None is an unknown rank.
std::pair<Shape, int> ShapeAndRank(const py::handle& value) {
  Shape dims;
  if (value.is_none()) return {dims, -1};
  for (const py::handle size : value) dims.push_back(size.is_none() ? -1 : size.cast<int64_t>());
  return {dims, static_cast<int>(dims.size())};
}

void SetListAttr(TFE_Op* op, const char* name, TF_AttrType type, const py::handle& value) {
  const auto count = static_cast<int>(py::len(value));
  if (type == TF_ATTR_INT)
    return TFE_OpSetAttrIntList(op, name, ListOf<int64_t>(value).data(), count);
  if (type == TF_ATTR_FLOAT)
    return TFE_OpSetAttrFloatList(op, name, ListOf<float>(value).data(), count);
  if (type == TF_ATTR_BOOL)
    return TFE_OpSetAttrBoolList(op, name, ListOf<unsigned char>(value).data(), count);
  if (type == TF_ATTR_TYPE) {
    std::vector<TF_DataType> types;
    for (const int number : ListOf<int>(value)) types.push_back(static_cast<TF_DataType>(number));
    return TFE_OpSetAttrTypeList(op, name, types.data(), count);
  }
  if (type == TF_ATTR_STRING) {
    const std::vector<std::string> texts = ListOf<std::string>(value);
    std::vector<const void*> starts;
    std::vector<size_t> lengths;
    for (const std::string& text : texts) {
      starts.push_back(text.data());
      lengths.push_back(text.size());
    }
    return TFE_OpSetAttrStringList(op, name, starts.data(), lengths.data(), count);
  }
  if (type != TF_ATTR_SHAPE)
    throw Error(TF_UNIMPLEMENTED,
                std::string("the attribute '") + name + "' cannot be set from Python");
  std::vector<Shape> shapes(count);
  std::vector<const int64_t*> dims;
  std::vector<int> ranks(count);
  for (const py::handle shape : value) {
    std::tie(shapes[dims.size()], ranks[dims.size()]) = ShapeAndRank(shape);
    dims.push_back(shapes[dims.size()].data());
  }
  detail::Call(TFE_OpSetAttrShapeList, op, name, dims.data(), ranks.data(), count);
}

void SetAttr(Op& op, const std::string& key, const py::handle& value) try {
  const char* name = key.c_str();
  unsigned char is_list = 0;
  const TF_AttrType type = detail::Call(TFE_OpGetAttrType, op.get(), name, &is_list);
  if (is_list != 0) return SetListAttr(op.get(), name, type, value);
  switch (type) {
    case TF_ATTR_INT:
      op.Attr(name, value.cast<int64_t>());
      break;
    case TF_ATTR_FLOAT:
      op.Attr(name, value.cast<float>());
      break;
    case TF_ATTR_BOOL:
      op.Attr(name, value.cast<bool>());
      break;
    case TF_ATTR_TYPE:
      op.Attr(name, static_cast<TF_DataType>(value.cast<int>()));
      break;
    case TF_ATTR_STRING:
      op.Attr(name, value.cast<std::string>());
      break;
    case TF_ATTR_TENSOR:
      op.Attr(name, detail::Copy(FromArray(py::array::ensure(value))));
      break;
    case TF_ATTR_SHAPE: {
      const auto [dims, rank] = ShapeAndRank(value);
      detail::Call(TFE_OpSetAttrShape, op.get(), name, dims.data(), rank);
      break;
    }
    default:
      throw Error(TF_UNIMPLEMENTED, "the attribute '" + key + "' cannot be set from Python");
  }
} catch (const py::cast_error&) {
  throw py::type_error("the attribute '" + key + "' cannot be " +
                       py::repr(value).cast<std::string>());
}

// Each input is a handle or a list of them.
Handles Execute(const Context& context, const std::string& name, const py::list& inputs,
                const py::dict& attrs, const std::string& device, int most_outputs) {
  Op op(context, name);
  for (const auto& [key, value] : attrs) SetAttr(op, key.cast<std::string>(), value);
  for (const py::handle input : inputs)
    py::isinstance<Handle>(input) ? op.Input(input.cast<Handle>())
                                  : op.InputList(input.cast<Handles>());
  return WithoutGil([&] { return op.On(device).RunAll(most_outputs); });
}

py::bytes OpDefOf(const std::string& name) {
  const detail::Owned<TF_Graph, TF_DeleteGraph> graph(detail::Allocated(TF_NewGraph()));
  return detail::CallForText(TF_GraphGetOpDef, graph.get(), name.c_str());
}

}  // namespace

void BindEager(py::module_& module) {
  py::class_<Context>(module, "Context")
      .def(py::init([](int cpus, int threads) {
        return Context({cpus, threads});
      }))
      .def("add_cpus",
           [](const Context& context, int count) {
             detail::Call(TFE_SetLogicalCpuDevices, context.get(), count, "");
           })
      .def("devices", &Context::devices)
      .def("accelerators", &Context::accelerators)
      .def("execute", Execute);
  py::class_<Handle>(module, "Handle")
      .def(py::init([](const py::array& array) { return Handle(detail::Copy(FromArray(array))); }))
      .def_static("from_capsule", FromCapsule)
      .def("to_capsule", ToCapsule)
      .def_property_readonly("dtype",
                             [](const Handle& handle) { return static_cast<int>(handle.dtype()); })
      .def_property_readonly("device", &Handle::device)
      .def_property_readonly("shape", &Handle::shape)
      .def("array", [](const Handle& handle) { return ToArray(handle.Resolve()); })
      .def("summary", [](const Handle& handle) { return py::bytes(handle.Summary()); })
      .def("components", &Handle::Components);
  py::class_<ParallelDevice>(module, "ParallelDevice")
      .def(py::init<const Context&, const std::vector<std::string>&>())
      .def_property_readonly("name", &ParallelDevice::name)
      .def("pack", &ParallelDevice::Pack, py::call_guard<Unlocked>());
  py::class_<GradientTape>(module, "GradientTape")
      .def(py::init<const Context&>())
      .def("watch", py::overload_cast<const Handle&>(&GradientTape::Watch, py::const_))
      .def("stop", &GradientTape::Stop)
      .def("gradient", &GradientTape::Gradient, py::call_guard<Unlocked>());
  module.def("op_def", OpDefOf);
}

}  // namespace anabranch::python
