// Between C++ values and Python's. A value of the wrong type raises TypeError.
#pragma once

#include <map>
#include <new>
#include <optional>
#include <string_view>
#include <type_traits>

#include "object.h"

namespace anabranch::python {

// An instance of a class that binding.h has added.
template <class T>
struct Box {
  static inline PyTypeObject* type = nullptr;

  static bool Holds(PyObject* object) { return Py_TYPE(object) == type; }
  static T& ValueOf(PyObject* object) {
    return *std::launder(reinterpret_cast<T*>(reinterpret_cast<Box*>(object)->storage));
  }

  PyObject head;
  alignas(T) std::byte storage[sizeof(T)];
};

[[noreturn]] inline void RefuseType(PyObject* object, const char* wanted) {
  PyErr_Clear();
  PyErr_Format(PyExc_TypeError, "expected %s, not %.200R", wanted, object);
  throw Raised();
}

template <class T>
struct Conversion {
  static T& From(PyObject* object) {
    if (!Box<T>::Holds(object)) RefuseType(object, "another kind of Anabranch's objects");
    return Box<T>::ValueOf(object);
  }
  static Object To(T value) {
    Object box = Object::Steal(PyType_GenericAlloc(Box<T>::type, 0));
    new (reinterpret_cast<Box<T>*>(box.get())->storage) T(std::move(value));
    return box;
  }
};

template <class T>
Object ToPython(T&& value) {
  return Conversion<std::decay_t<T>>::To(std::forward<T>(value));
}

template <class T>
decltype(auto) Object::as() const {
  return Conversion<T>::From(object_);
}

template <class... Args>
Object Object::operator()(const Args&... args) const {
  return Steal(PyObject_CallFunctionObjArgs(object_, ToPython(args).get()..., nullptr));
}

template <>
struct Conversion<Object> {
  static Object From(PyObject* object) { return Object::Borrow(object); }
  static Object To(Object object) { return object; }
};

template <>
struct Conversion<bool> {
  static bool From(PyObject* object) {
    const bool is_number = object == Py_None || PyNumber_Check(object) != 0;
    const int truth = is_number ? PyObject_IsTrue(object) : -1;
    if (truth < 0) RefuseType(object, "True or False");
    return truth != 0;
  }
  static Object To(bool value) { return Object::Borrow(value ? Py_True : Py_False); }
};

template <class T>
  requires std::is_integral_v<T>
struct Conversion<T> {
  static T From(PyObject* object) {
    const int64_t value = PyLong_AsLongLong(object);
    if ((value == -1 && PyErr_Occurred() != nullptr) || !std::in_range<T>(value))
      RefuseType(object, "a whole number in range");
    return static_cast<T>(value);
  }
  static Object To(T value) { return Object::Steal(PyLong_FromLongLong(value)); }
};

template <class T>
  requires std::is_enum_v<T>
struct Conversion<T> {
  static T From(PyObject* object) { return static_cast<T>(Conversion<int>::From(object)); }
  static Object To(T value) { return ToPython(static_cast<int>(value)); }
};

template <class T>
  requires std::is_floating_point_v<T>
struct Conversion<T> {
  static T From(PyObject* object) {
    const double value = PyFloat_AsDouble(object);
    if (value == -1 && PyErr_Occurred() != nullptr) RefuseType(object, "a number");
    return static_cast<T>(value);
  }
  static Object To(T value) { return Object::Steal(PyFloat_FromDouble(value)); }
};

// It takes str or bytes, and gives str.
template <>
struct Conversion<std::string> {
  static std::string From(PyObject* object) {
    Py_ssize_t size = 0;
    if (char* start = nullptr; PyBytes_Check(object)) {
      PyBytes_AsStringAndSize(object, &start, &size);
      return {start, static_cast<size_t>(size)};
    }
    const char* text = PyUnicode_AsUTF8AndSize(object, &size);
    if (text == nullptr) RefuseType(object, "text");
    return {text, static_cast<size_t>(size)};
  }
  static Object To(std::string_view text) {
    return Object::Steal(PyUnicode_FromStringAndSize(text.data(), std::ssize(text)));
  }
};

template <>
struct Conversion<const char*> : Conversion<std::string> {};

template <>
struct Conversion<Bytes> {
  static Object To(const Bytes& bytes) {
    return Object::Steal(PyBytes_FromStringAndSize(bytes.text.data(), std::ssize(bytes.text)));
  }
};

template <class T>
struct Conversion<std::optional<T>> {
  static std::optional<T> From(PyObject* object) {
    if (object == Py_None) return std::nullopt;
    return Conversion<T>::From(object);
  }
  static Object To(const std::optional<T>& value) {
    return value ? ToPython(*value) : Object::Borrow(Py_None);
  }
};

template <class T>
struct Conversion<const T*> {
  static const T* From(PyObject* object) {
    return object == Py_None ? nullptr : &Conversion<T>::From(object);
  }
};

template <class T>
struct Conversion<std::vector<T>> {
  static std::vector<T> From(PyObject* object) {
    const Object given = Object::Borrow(object);
    if (given.is_text()) RefuseType(object, "a list");
    std::vector<T> values;
    for (const Object& item : given.items()) values.push_back(item.as<T>());
    return values;
  }
  static Object To(std::vector<T> values) {
    Object list = Object::Steal(PyList_New(std::ssize(values)));
    for (Py_ssize_t i = 0; i < std::ssize(values); ++i)
      PyList_SetItem(list.get(), i, ToPython(std::move(values[i])).release());
    return list;
  }
};

template <class A, class B>
struct Conversion<std::pair<A, B>> {
  static std::pair<A, B> From(PyObject* object) {
    const std::vector<Object> items = Conversion<std::vector<Object>>::From(object);
    if (items.size() != 2) RefuseType(object, "a pair");
    return {items[0].as<A>(), items[1].as<B>()};
  }
  static Object To(const std::pair<A, B>& pair) {
    return Object::Steal(PyTuple_Pack(2, ToPython(pair.first).get(), ToPython(pair.second).get()));
  }
};

template <class F>
void ForEachEntry(const Object& dict, F visit) {
  if (!PyDict_Check(dict.get())) RefuseType(dict.get(), "a dict");
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict.get(), &at, &key, &value) != 0;)
    visit(Conversion<std::string>::From(key), Object::Borrow(value));
}

template <class T, class Less>
struct Conversion<std::map<std::string, T, Less>> {
  static std::map<std::string, T, Less> From(PyObject* object) {
    std::map<std::string, T, Less> entries;
    ForEachEntry(Object::Borrow(object), [&](std::string key, const Object& value) {
      entries.emplace(std::move(key), value.as<T>());
    });
    return entries;
  }
  static Object To(const std::map<std::string, T, Less>& entries) {
    Object dict = Object::Steal(PyDict_New());
    for (const auto& [key, value] : entries) {
      if (PyDict_SetItem(dict.get(), ToPython(key).get(), ToPython(value).get()) != 0)
        throw Raised();
    }
    return dict;
  }
};

}  // namespace anabranch::python
