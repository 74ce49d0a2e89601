// Python's objects, through its stable ABI alone, so that one wheel serves every version. pybind11
// cannot keep to that ABI, and nanobind only from Python 3.12.
#pragma once

#include <Python.h>

#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace anabranch::python {

// Thrown when Python's exception is set.
struct Raised : std::exception {};

[[noreturn]] inline void Raise(PyObject* type, const std::string& message) {
  PyErr_SetString(type, message.c_str());
  throw Raised();
}

// A reference. Everything here needs the GIL.
class Object {
 public:
  Object() = default;
  // Of a call's result, which is null if that has raised.
  static Object Steal(PyObject* result) {
    if (result == nullptr) throw Raised();
    return Object(result);
  }
  static Object Borrow(PyObject* object) { return Object(Py_NewRef(object)); }
  static Object Import(const char* module) { return Steal(PyImport_ImportModule(module)); }

  Object(const Object& other) : object_(Py_XNewRef(other.object_)) {}
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() { Py_XDECREF(object_); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  bool is_none() const { return object_ == Py_None; }
  bool is_bytes() const { return PyBytes_Check(object_); }
  bool is_text() const { return is_bytes() || PyUnicode_Check(object_); }

  Object attribute(const char* name) const { return Steal(PyObject_GetAttrString(object_, name)); }
  Object repr() const { return Steal(PyObject_Repr(object_)); }

  // Of a list or a tuple, or whatever else can be iterated.
  std::vector<Object> items() const {
    const Object iterator = Steal(PyObject_GetIter(object_));
    std::vector<Object> all;
    while (PyObject* item = PyIter_Next(iterator.get())) all.push_back(Object(item));
    if (PyErr_Occurred() != nullptr) throw Raised();
    return all;
  }

  // These two are in conversions.h.
  template <class T>
  decltype(auto) as() const;
  template <class... Args>
  Object operator()(const Args&... args) const;

 private:
  explicit Object(PyObject* object) : object_(object) {}

  PyObject* object_ = nullptr;
};

// Text that Python is to get as bytes.
struct Bytes {
  std::string text;
};

}  // namespace anabranch::python
