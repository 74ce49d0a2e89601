// Ops, devices and gradients.
#include <tensorflow/c/c_api.h>

#include "arrays.h"
#include "capsules.h"
#include "unlocked.h"

namespace anabranch::python {
namespace {

template <class T>
std::vector<T> ListOf(const Object& value) {
  return value.template as<std::vector<T>>();
}

std::vector<unsigned char> FlagsOf(const Object& value) {
  const std::vector<bool> flags = ListOf<bool>(value);
  return {flags.begin(), flags.end()};
}

// None is an unknown rank.
std::pair<Shape, int> ShapeAndRank(const Object& value) {
  Shape dims;
  if (value.is_none()) return {dims, -1};
  for (const Object& size : value.items()) dims.push_back(size.is_none() ? -1 : size.as<int64_t>());
  return {dims, static_cast<int>(dims.size())};
}

void SetListAttr(TFE_Op* op, const char* name, TF_AttrType type, const Object& value) {
  const auto count = static_cast<int>(PyObject_Size(value.get()));
  if (count < 0) throw Raised();
  if (type == TF_ATTR_INT)
    return TFE_OpSetAttrIntList(op, name, ListOf<int64_t>(value).data(), count);
  if (type == TF_ATTR_FLOAT)
    return TFE_OpSetAttrFloatList(op, name, ListOf<float>(value).data(), count);
  if (type == TF_ATTR_BOOL) return TFE_OpSetAttrBoolList(op, name, FlagsOf(value).data(), count);
  if (type == TF_ATTR_TYPE)
    return TFE_OpSetAttrTypeList(op, name, ListOf<TF_DataType>(value).data(), count);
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
  for (const Object& shape : value.items()) {
    std::tie(shapes[dims.size()], ranks[dims.size()]) = ShapeAndRank(shape);
    dims.push_back(shapes[dims.size()].data());
  }
  detail::Call(TFE_OpSetAttrShapeList, op, name, dims.data(), ranks.data(), count);
}

void SetAttr(Op& op, const std::string& key, const Object& value) try {
  const char* name = key.c_str();
  unsigned char is_list = 0;
  const TF_AttrType type = detail::Call(TFE_OpGetAttrType, op.get(), name, &is_list);
  if (is_list != 0) return SetListAttr(op.get(), name, type, value);
  switch (type) {
    case TF_ATTR_INT:
      op.Attr(name, value.as<int64_t>());
      break;
    case TF_ATTR_FLOAT:
      op.Attr(name, value.as<float>());
      break;
    case TF_ATTR_BOOL:
      op.Attr(name, value.as<bool>());
      break;
    case TF_ATTR_TYPE:
      op.Attr(name, value.as<TF_DataType>());
      break;
    case TF_ATTR_STRING:
      op.Attr(name, value.as<std::string>());
      break;
    case TF_ATTR_TENSOR:
      op.Attr(name, detail::Copy(FromArray(value)));
      break;
    case TF_ATTR_SHAPE: {
      const auto [dims, rank] = ShapeAndRank(value);
      detail::Call(TFE_OpSetAttrShape, op.get(), name, dims.data(), rank);
      break;
    }
    default:
      throw Error(TF_UNIMPLEMENTED, "the attribute '" + key + "' cannot be set from Python");
  }
} catch (const Raised&) {
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw;
  PyErr_Clear();
  Raise(PyExc_TypeError, "the attribute '" + key + "' cannot be " + value.repr().as<std::string>());
}

// Each input is a handle or a list of them.
Handles Execute(const Context& context, const std::string& name, const Object& inputs,
                const Object& attrs, const std::string& device, int most_outputs) {
  Op op(context, name);
  ForEachEntry(attrs,
               [&](const std::string& key, const Object& value) { SetAttr(op, key, value); });
  for (const Object& input : inputs.items())
    Box<Handle>::Holds(input.get()) ? op.Input(input.as<Handle>())
                                    : op.InputList(input.as<Handles>());
  return WithoutGil([&] { return op.On(device).RunAll(most_outputs); });
}

Bytes OpDefOf(const std::string& name) {
  const detail::Owned<TF_Graph, TF_DeleteGraph> graph(detail::Allocated(TF_NewGraph()));
  return {detail::CallForText(TF_GraphGetOpDef, graph.get(), name.c_str())};
}

Context NewContext(int cpus, int threads) { return Context({cpus, threads}); }

void AddCpus(const Context& context, int count) {
  detail::Call(TFE_SetLogicalCpuDevices, context.get(), count, "");
}

Handle NewHandle(const Object& array) { return Handle(detail::Copy(FromArray(array))); }

Bytes SummaryOf(const Handle& handle) { return {handle.Summary()}; }

ParallelDevice NewParallelDevice(const Context& context, const Names& components) {
  return {context, components};
}

Handle Pack(const ParallelDevice& device, const Handles& components) {
  return WithoutGil([&] { return device.Pack(components); });
}

GradientTape NewTape(const Context& context) { return GradientTape(context); }

void Watch(const GradientTape& tape, const Handle& handle) { tape.Watch(handle); }

auto Gradient(const GradientTape& tape, const Handle& target, const Handles& sources,
              const std::optional<Handle>& seed) {
  return WithoutGil([&] { return tape.Gradient(target, sources, seed); });
}

}  // namespace

void BindEager(const Object& module) {
  Class<Context>()
      .Constructor<NewContext>()
      .Method<AddCpus>("add_cpus")
      .Method<&Context::devices>("devices")
      .Method<&Context::accelerators>("accelerators")
      .Method<Execute>("execute")
      .AddTo(module, "Context");
  Class<Handle>()
      .Constructor<NewHandle>()
      .StaticMethod<FromCapsule>("from_capsule")
      .Method<ToCapsule>("to_capsule")
      .Property<&Handle::dtype>("dtype")
      .Property<&Handle::device>("device")
      .Property<&Handle::shape>("shape")
      .Method<&Handle::Resolve>("array")
      .Method<SummaryOf>("summary")
      .Method<&Handle::Components>("components")
      .AddTo(module, "Handle");
  Class<ParallelDevice>()
      .Constructor<NewParallelDevice>()
      .Property<&ParallelDevice::name>("name")
      .Method<Pack>("pack")
      .AddTo(module, "ParallelDevice");
  Class<GradientTape>()
      .Constructor<NewTape>()
      .Method<Watch>("watch")
      .Method<&GradientTape::Stop>("stop")
      .Method<Gradient>("gradient")
      .AddTo(module, "GradientTape");
  AddFunction<OpDefOf>(module, "op_def");
}

}  // namespace anabranch::python
