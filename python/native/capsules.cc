#include "capsules.h"

#include <dlpack/dlpack.h>
#include <tensorflow/c/eager/dlpack.h>

#include "garbage.h"
#include "unlocked.h"

namespace anabranch::python {
namespace {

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

// A capsule that calls the tensor's deleter.
template <class Managed>
Object OwnerOf(Managed* tensor) {
  return Object::Steal(PyCapsule_New(tensor, nullptr, [](PyObject* owner) {
    auto* owned = static_cast<Managed*>(PyCapsule_GetPointer(owner, nullptr));
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* trace = nullptr;
    PyErr_Fetch(&type, &value, &trace);  // The deleter may run Python's code.
    if (owned->deleter != nullptr) owned->deleter(owned);
    PyErr_Restore(type, value, trace);
  }));
}

// The tensor of either kind of capsule, and what now owns it.
std::pair<const DLTensor*, Object> TakeFrom(PyObject* capsule) {
  if (const char* name = tensorflow::kDlTensorCapsuleName; PyCapsule_IsValid(capsule, name) != 0) {
    auto* given = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, name));
    Object owner = OwnerOf(given);
    PyCapsule_SetName(capsule, "used_dltensor");
    return {&given->dl_tensor, std::move(owner)};
  }
  if (!PyCapsule_CheckExact(capsule)) Raise(PyExc_TypeError, "__dlpack__ must give a capsule");
  if (PyCapsule_IsValid(capsule, "dltensor_versioned") == 0)
    Raise(PyExc_ValueError, "the capsule holds no DLPack tensor, or has been used");
  auto* given = static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (given->major_version != 1)
    Raise(PyExc_ValueError,
          "the tensor is of DLPack " + std::to_string(given->major_version) + ", not 1");
  Object owner = OwnerOf(given);
  PyCapsule_SetName(capsule, "used_dltensor_versioned");
  return {&given->tensor, std::move(owner)};
}

// The tensor may hold the last reference to an array, which should then go at once. As with NumPy's
// own tensors, the deleter takes the GIL for that.
DLManagedTensor* WithCollection(void* exported) {
  auto* inner = static_cast<DLManagedTensor*>(exported);
  return new DLManagedTensor{inner->dl_tensor, inner, [](DLManagedTensor* self) {
                               tensorflow::TFE_CallDLManagedTensorDeleter(self->manager_ctx);
                               delete self;
                               if (!HasGarbage() || Py_IsInitialized() == 0) return;
                               const Locked locked;
                               const ScopedCollection collection;
                             }};
}

}  // namespace

Object ToCapsule(const Handle& handle) {
  // Whoever takes the tensor renames the capsule.
  const PyCapsule_Destructor unless_taken = [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, tensorflow::kDlTensorCapsuleName) != 0)
      tensorflow::TFE_CallDLManagedTensorDeleter(
          PyCapsule_GetPointer(capsule, tensorflow::kDlTensorCapsuleName));
  };
  return Object::Steal(
      PyCapsule_New(WithCollection(detail::Call(tensorflow::TFE_HandleToDLPack, handle.get())),
                    tensorflow::kDlTensorCapsuleName, unless_taken));
}

Handle FromCapsule(const Object& capsule, const Context& context) {
  const auto [tensor, owner] = TakeFrom(capsule.get());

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
