// Between NumPy's arrays and our tensors.
#pragma once

#include <anabranch/anabranch.h>

#include "binding.h"

namespace anabranch::python {

using Names = std::vector<std::string>;

// Of an array or whatever NumPy makes one of. It shares the memory of numbers in C's order.
Tensor FromArray(const Object& value);
// Shares the tensor's memory. Strings become objects of type bytes, and bfloat16 becomes float32.
Object ToArray(const Tensor& tensor);

template <>
struct Conversion<Tensor> {
  static Tensor From(PyObject* object) {
    return Box<Handle>::Holds(object) ? Box<Handle>::ValueOf(object).Resolve()
                                      : FromArray(Object::Borrow(object));
  }
  static Object To(const Tensor& tensor) { return ToArray(tensor); }
};

}  // namespace anabranch::python
