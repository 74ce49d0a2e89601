#include "arrays.h"

#include <dlpack/dlpack.h>
#include <tensorflow/c/eager/dlpack.h>

#include <atomic>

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

struct Garbage {
  PyObject* object;
  Garbage* next;
};

std::atomic<Garbage*> garbage{nullptr};

// A thread of the library must not wait for the GIL, whose holder may be waiting for that thread.
std::shared_ptr<void> Keeping(py::object object) {
  return {new Garbage{object.release().ptr(), nullptr}, [](Garbage* item) {
            item->next = garbage;
            while (!garbage.compare_exchange_weak(item->next, item)) continue;
            if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) CollectGarbage();
          }};
}

Tensor FromStrings(const py::array& array, const Shape& shape) {
  std::vector<std::string> texts;
  for (const py::handle item : array.attr("ravel")().attr("tolist")()) {
    if (!py::isinstance<py::str>(item) && !py::isinstance<py::bytes>(item))
      throw py::type_error("an array of objects must hold only str or bytes");
    texts.push_back(item.cast<std::string>());
  }
  return Tensor::Of(shape, texts);
}

// DLPack 1's DLManagedTensorVersioned, which is newer than Debian's header. The library never
// writes to memory that it is lent, so no flag matters.
struct VersionedTensor {
  uint32_t major_version;
  uint32_t minor_version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  DLTensor tensor;
};

// The tensor of either kind of capsule, and what now owns it.
std::pair<const DLTensor*, py::capsule> TakeFrom(const py::capsule& capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), tensorflow::kDlTensorCapsuleName) != 0) {
    auto* given = capsule.get_pointer<DLManagedTensor>();
    py::capsule owner(given, tensorflow::TFE_CallDLManagedTensorDeleter);
    PyCapsule_SetName(capsule.ptr(), "used_dltensor");
    return {&given->dl_tensor, std::move(owner)};
  }
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") == 0)
    throw py::value_error("the capsule holds no DLPack tensor, or has been used");
  auto* given = capsule.get_pointer<VersionedTensor>();
  if (given->major_version != 1)
    throw py::value_error("the tensor is of DLPack " + std::to_string(given->major_version) +
                          ", not 1");
  py::capsule owner(given, [](void* owned) {
    auto* tensor = static_cast<VersionedTensor*>(owned);
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  });
  PyCapsule_SetName(capsule.ptr(), "used_dltensor_versioned");
  return {&given->tensor, std::move(owner)};
}

}  // namespace

void CollectGarbage() {
  for (Garbage* item = garbage.exchange(nullptr); item != nullptr;) {
    Py_DECREF(item->object);
    delete std::exchange(item, item->next);
  }
}

Tensor FromArray(const py::array& array) {
  const Shape shape(array.shape(), array.shape() + array.ndim());
  const char letter = array.dtype().kind();
  if (std::string_view("OSUT").find(letter) != std::string_view::npos)
    return FromStrings(array, shape);
  const auto* kind = std::ranges::find_if(kKinds, [&](const Kind& k) {
    return k.letter == letter && std::cmp_equal(TF_DataTypeSize(k.dtype), array.itemsize());
  });
  if (kind == std::end(kKinds))
    throw py::type_error("no tensor has the dtype " + py::str(array.dtype()).cast<std::string>());
  const bool is_usable =
      (array.flags() & py::array::c_style) != 0 && array.dtype().byteorder() != '>' &&
      reinterpret_cast<uintptr_t>(array.data()) % std::min<size_t>(8, array.itemsize()) == 0;
  const py::array usable =
      is_usable ? array
                : py::array(array.attr("astype")(array.dtype().attr("newbyteorder")("="), "C"));
  return Tensor::Over(kind->dtype, shape, const_cast<void*>(usable.data()), Keeping(usable));
}

py::array ToArray(const Tensor& tensor) {
  if (tensor.dtype() == TF_BFLOAT16) return ToArray(detail::CastTo(TF_FLOAT, tensor));
  if (tensor.dtype() == TF_STRING) {
    py::list texts;
    for (const std::string& text : tensor.strings()) texts.append(py::bytes(text));
    return py::module_::import("numpy")
        .attr("array")(texts, "O")
        .cast<py::array>()
        .reshape(tensor.shape());
  }
  const auto* kind = std::ranges::find(kKinds, tensor.dtype(), &Kind::dtype);
  if (kind == std::end(kKinds))
    throw py::type_error(std::string("NumPy has no dtype for ") + AB_DataTypeName(tensor.dtype()));
  const py::capsule owner(new Tensor(tensor),
                          [](void* kept) { delete static_cast<Tensor*>(kept); });
  return {py::dtype(kind->letter + std::to_string(TF_DataTypeSize(kind->dtype))), tensor.shape(),
          tensor.bytes().data(), owner};
}

NamedTensors FromArrays(const py::dict& arrays) {
  NamedTensors tensors;
  for (const auto& [name, value] : arrays)
    tensors.emplace(name.cast<std::string>(), py::isinstance<Handle>(value)
                                                  ? value.cast<Handle>().Resolve()
                                                  : FromArray(value.cast<py::array>()));
  return tensors;
}

py::dict ToArrays(const NamedTensors& tensors) {
  py::dict arrays;
  for (const auto& [name, tensor] : tensors) arrays[py::str(name)] = ToArray(tensor);
  return arrays;
}

py::capsule ToCapsule(const Handle& handle) {
  // Whoever takes the tensor renames the capsule.
  const PyCapsule_Destructor unless_taken = [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, tensorflow::kDlTensorCapsuleName) != 0)
      tensorflow::TFE_CallDLManagedTensorDeleter(
          PyCapsule_GetPointer(capsule, tensorflow::kDlTensorCapsuleName));
  };
  return py::capsule(detail::Call(tensorflow::TFE_HandleToDLPack, handle.get()),
                     tensorflow::kDlTensorCapsuleName, unless_taken);
}

Handle FromCapsule(const py::capsule& capsule, const Context& context) {
  const auto [tensor, owner] = TakeFrom(capsule);

  // Its deleter may take the GIL, so the library gets one that does not.
  struct Wrapper {
    std::shared_ptr<void> kept;
    DLManagedTensor managed;
  };
  auto wrapper = std::make_unique<Wrapper>(Wrapper{Keeping(owner), {*tensor, nullptr, nullptr}});
  wrapper->managed.manager_ctx = wrapper.get();
  wrapper->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<Wrapper*>(self->manager_ctx);
  };
  const auto adopt = [&](TF_Status* status) {
    return tensorflow::TFE_HandleFromDLPack(&wrapper->managed, status, context.get());
  };
  TFE_TensorHandle* handle = detail::Call(adopt);
  std::ignore = wrapper.release();
  return {handle, context};
}

}  // namespace anabranch::python
