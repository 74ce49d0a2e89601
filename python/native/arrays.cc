#include "arrays.h"

#include <array>

namespace anabranch::python {
namespace {

struct Kind {
  TF_DataType dtype;
  char letter;
};

constexpr Kind kKinds[] = {
    {TF_FLOAT, 'f'},  {TF_DOUBLE, 'f'}, {TF_HALF, 'f'},      {TF_INT8, 'i'},       {TF_INT16, 'i'},
    {TF_INT32, 'i'},  {TF_INT64, 'i'},  {TF_UINT8, 'u'},     {TF_UINT16, 'u'},     {TF_UINT32, 'u'},
    {TF_UINT64, 'u'}, {TF_BOOL, 'b'},   {TF_COMPLEX64, 'c'}, {TF_COMPLEX128, 'c'}, {TF_QINT8, 'i'},
    {TF_QINT16, 'i'}, {TF_QINT32, 'i'}, {TF_QUINT8, 'u'},    {TF_QUINT16, 'u'}};

// What NumPy's array interface has in `__array_struct__`.
struct ArrayInterface {
  static constexpr int kInCOrder = 0x1;
  static constexpr int kInOwnByteOrder = 0x200;

  int two;
  int rank;
  char letter;
  int item_size;
  int flags;
  const Py_intptr_t* shape;
  const Py_intptr_t* strides;
  void* data;
};

// An array's base, which lends it a tensor's bytes.
struct TensorBytes {
  Tensor tensor;
};

struct NumPy {
  Object module = Object::Import("numpy");
  Object ndarray = module.attribute("ndarray");
  Object interface_name = Object::Steal(PyUnicode_InternFromString("__array_struct__"));
  std::array<Object, std::size(kKinds)> dtypes;
};

// Never destroyed, as Python has ended by then.
const NumPy* numpy = nullptr;

Tensor FromStrings(const Object& array) {
  std::vector<std::string> texts;
  for (const Object& item : array.attribute("ravel")().attribute("tolist")().items()) {
    if (!item.is_text()) Raise(PyExc_TypeError, "an array of objects must hold only str or bytes");
    texts.push_back(item.as<std::string>());
  }
  return Tensor::Of(array.attribute("shape").as<Shape>(), texts);
}

}  // namespace

Tensor FromArray(const Object& value) {
  const bool is_array =
      PyObject_TypeCheck(value.get(), reinterpret_cast<PyTypeObject*>(numpy->ndarray.get()));
  const Object array = is_array ? value : numpy->module.attribute("asarray")(value);
  const Object capsule = Object::Steal(PyObject_GetAttr(array.get(), numpy->interface_name.get()));
  const auto* about =
      static_cast<const ArrayInterface*>(PyCapsule_GetPointer(capsule.get(), nullptr));
  if (about == nullptr) throw Raised();
  if (std::string_view("OSUT").find(about->letter) != std::string_view::npos)
    return FromStrings(array);
  const auto* kind = std::ranges::find_if(kKinds, [&](const Kind& k) {
    return k.letter == about->letter && std::cmp_equal(TF_DataTypeSize(k.dtype), about->item_size);
  });
  if (kind == std::end(kKinds)) {
    PyErr_Format(PyExc_TypeError, "no tensor has the dtype %S", array.attribute("dtype").get());
    throw Raised();
  }
  constexpr int kUsable = ArrayInterface::kInCOrder | ArrayInterface::kInOwnByteOrder;
  if ((about->flags & kUsable) != kUsable ||
      reinterpret_cast<uintptr_t>(about->data) % std::min(8, about->item_size) != 0)
    return FromArray(array.attribute("astype")(numpy->dtypes[kind - kKinds], std::string("C")));
  return Tensor::Over(kind->dtype, Shape(about->shape, about->shape + about->rank), about->data,
                      Keeping(array));
}

Object ToArray(const Tensor& tensor) {
  if (tensor.dtype() == TF_BFLOAT16) return ToArray(detail::CastTo(TF_FLOAT, tensor));
  if (tensor.dtype() == TF_STRING) {
    std::vector<Bytes> texts;
    for (std::string& text : tensor.strings()) texts.push_back({std::move(text)});
    return numpy->module.attribute("array")(texts, std::string("O"))
        .attribute("reshape")(tensor.shape());
  }
  const auto* kind = std::ranges::find(kKinds, tensor.dtype(), &Kind::dtype);
  if (kind == std::end(kKinds))
    Raise(PyExc_TypeError,
          std::string("NumPy has no dtype for ") + AB_DataTypeName(tensor.dtype()));
  return numpy->ndarray(tensor.shape(), numpy->dtypes[kind - kKinds], TensorBytes{tensor});
}

void BindArrays(const Object& module) {
  auto made = std::make_unique<NumPy>();
  for (size_t i = 0; i < std::size(kKinds); ++i) {
    made->dtypes[i] = made->module.attribute("dtype")(
        kKinds[i].letter + std::to_string(TF_DataTypeSize(kKinds[i].dtype)));
  }
  numpy = made.release();
  const auto lend = [](PyObject* self, Py_buffer* view, int flags) {
    const auto bytes = Box<TensorBytes>::ValueOf(self).tensor.bytes();
    return PyBuffer_FillInfo(view, self, bytes.data(), std::ssize(bytes), 0, flags);
  };
  Class<TensorBytes>().Slot(Py_bf_getbuffer, +lend).AddTo(module, "TensorBytes");
}

}  // namespace anabranch::python
