// Gives Python our functions and classes. Arguments are by position alone.
#pragma once

#include <functional>
#include <tuple>

#include "conversions.h"
#include "garbage.h"

namespace anabranch::python {

// Sets Python's exception to stand for the one being handled.
void RaiseCurrent() noexcept;

namespace binding {

// The parameters of whatever std::invoke can call, as a tuple.
template <class R, class... Args>
std::tuple<std::decay_t<Args>...> ParametersOf(std::function<R(Args...)>);
template <class F>
auto ParametersOf(F f) -> decltype(ParametersOf(std::function(f)));
template <class R, class T, class... Args>
std::tuple<T, std::decay_t<Args>...> ParametersOf(R (T::*)(Args...) const);
template <class R, class T>
  requires(!std::is_function_v<R>)
std::tuple<T> ParametersOf(R T::*);

template <class F>
PyObject* Guarded(F body) noexcept {
  const ScopedCollection collection;
  try {
    return body().release();
  } catch (...) {
    RaiseCurrent();
    return nullptr;
  }
}

// With `kTakesSelf`, that is its first argument.
template <auto kFunction, bool kTakesSelf>
PyObject* Call(PyObject* self, PyObject* const* rest, Py_ssize_t count) {
  using Parameters = decltype(ParametersOf(kFunction));
  constexpr size_t kCount = std::tuple_size_v<Parameters>;
  const auto call = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) -> decltype(auto) {
    return std::invoke(kFunction,
                       Conversion<std::tuple_element_t<kIndex, Parameters>>::From(
                           kTakesSelf && kIndex == 0 ? self : rest[kIndex - kTakesSelf])...);
  };
  return Guarded([&] {
    if (static_cast<size_t>(count) + kTakesSelf != kCount)
      Raise(PyExc_TypeError, "it takes " + std::to_string(kCount - kTakesSelf) + " arguments");
    constexpr std::make_index_sequence<kCount> kAll;
    if constexpr (std::is_void_v<decltype(call(kAll))>) {
      call(kAll);
      return Object::Borrow(Py_None);
    } else {
      return ToPython(call(kAll));
    }
  });
}

template <auto kFunction, bool kTakesSelf>
PyMethodDef Entry(const char* name, int flags = 0) {
  auto* function = reinterpret_cast<void (*)()>(&Call<kFunction, kTakesSelf>);
  return {name, reinterpret_cast<PyCFunction>(function), METH_FASTCALL | flags, nullptr};
}

// Python keeps pointers into it for good.
template <class T>
T* LastingTable(std::vector<T> entries) {
  static auto& all = *new std::vector<std::vector<T>>;
  entries.emplace_back();
  return all.emplace_back(std::move(entries)).data();
}

}  // namespace binding

template <auto kFunction>
void AddFunction(const Object& module, const char* name) {
  PyMethodDef* table = binding::LastingTable<PyMethodDef>({binding::Entry<kFunction, false>(name)});
  if (PyModule_AddFunctions(module.get(), table) != 0) throw Raised();
}

// Describes a class whose instances each hold a T.
template <class T>
class Class {
 public:
  template <auto kMake>
  Class& Constructor() {
    const newfunc make = [](PyTypeObject*, PyObject* arguments, PyObject*) {
      return binding::Guarded([&] {
        std::vector<PyObject*> all(PyTuple_Size(arguments));
        for (Py_ssize_t i = 0; i < std::ssize(all); ++i) all[i] = PyTuple_GetItem(arguments, i);
        return Object::Steal(binding::Call<kMake, false>(nullptr, all.data(), std::ssize(all)));
      });
    };
    flags_ = Py_TPFLAGS_DEFAULT;
    return Slot(Py_tp_new, make);
  }

  template <auto kFunction>
  Class& Method(const char* name) {
    methods_.push_back(binding::Entry<kFunction, true>(name));
    return *this;
  }

  template <auto kFunction>
  Class& StaticMethod(const char* name) {
    methods_.push_back(binding::Entry<kFunction, false>(name, METH_STATIC));
    return *this;
  }

  template <auto kGet>
  Class& Property(const char* name, setter set = nullptr) {
    const getter get = [](PyObject* self, void*) {
      return binding::Call<kGet, true>(self, &self, 0);
    };
    properties_.push_back({name, get, set, nullptr, nullptr});
    return *this;
  }

  // A member that may be assigned.
  template <auto kMember>
  Class& Field(const char* name) {
    return Property<kMember>(name, [](PyObject* self, PyObject* value, void*) {
      try {
        auto& member = Box<T>::ValueOf(self).*kMember;
        if (value == nullptr) Raise(PyExc_AttributeError, "it cannot be deleted");
        member = Conversion<std::decay_t<decltype(member)>>::From(value);
        return 0;
      } catch (...) {
        RaiseCurrent();
        return -1;
      }
    });
  }

  template <class F>
  Class& Slot(int slot, F* value) {
    slots_.push_back({slot, reinterpret_cast<void*>(value)});
    return *this;
  }

  void AddTo(const Object& module, const std::string& name) {
    const destructor destroy = [](PyObject* self) {
      const ScopedCollection collection;
      Box<T>::ValueOf(self).~T();
      PyObject_Free(self);
      Py_DECREF(reinterpret_cast<PyObject*>(Box<T>::type));
    };
    Slot(Py_tp_dealloc, destroy);
    Slot(Py_tp_methods, binding::LastingTable(methods_));
    Slot(Py_tp_getset, binding::LastingTable(properties_));
    const std::string full_name = "anabranch._native." + name;
    PyType_Spec spec{binding::LastingTable<char>({full_name.begin(), full_name.end()}),
                     sizeof(Box<T>), 0, flags_, binding::LastingTable(slots_)};
    Object type = Object::Steal(PyType_FromSpec(&spec));
    if (PyModule_AddObjectRef(module.get(), name.c_str(), type.get()) != 0) throw Raised();
    Box<T>::type = reinterpret_cast<PyTypeObject*>(type.release());
  }

 private:
  unsigned flags_ = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  std::vector<PyMethodDef> methods_;
  std::vector<PyGetSetDef> properties_;
  std::vector<PyType_Slot> slots_;
};

void BindArrays(const Object& module);
void BindEager(const Object& module);
void BindModels(const Object& module);
void BindTraining(const Object& module);

}  // namespace anabranch::python
