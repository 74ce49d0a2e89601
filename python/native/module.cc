// anabranch._native. The package's Python files give it its manners.
#include "arrays.h"
#include "cli/commands.h"
#include "unlocked.h"

namespace anabranch::python {
namespace {

int RunCommandLine(Names words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  PyThreadState* thread = PyEval_SaveThread();
  const int status = cli::Main(static_cast<int>(pointers.size()), pointers.data());
  PyEval_RestoreThread(thread);
  return status;
}

void SetWeightCache(const std::string& folder, size_t size) {
  AB_SetWeightCache(folder.c_str(), size);
}

Object MakeModule() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "anabranch._native",
                                   nullptr,
                                   -1,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  Object module = Object::Steal(PyModule_Create(&definition));
  BindArrays(module);
  BindEager(module);
  BindModels(module);
  BindTraining(module);
  AddFunction<AB_Version>(module, "version");
  AddFunction<LoadPlugin>(module, "load_plugin");
  AddFunction<LoadPjrtPlugin>(module, "load_pjrt_plugin");
  AddFunction<AB_SetMemoryLimit>(module, "set_memory_limit");
  AddFunction<SetWeightCache>(module, "set_weight_cache");
  AddFunction<RunCommandLine>(module, "main");
  return module;
}

}  // namespace

void RaiseCurrent() noexcept try {
  // It may be a signal handler's exception that has stopped the run.
  if (PyErr_Occurred() != nullptr) return;
  try {
    throw;
  } catch (const Error& error) {
    const Object raised = Object::Import("anabranch._errors")
                              .attribute("from_code")(error.code(), Bytes{error.what()});
    PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(raised.get())), raised.get());
  }
} catch (const Raised&) {
  return;
} catch (const std::bad_alloc&) {
  PyErr_NoMemory();
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_RuntimeError, error.what());
} catch (...) {
  PyErr_SetString(PyExc_RuntimeError, "an unknown exception");
}

}  // namespace anabranch::python

PyMODINIT_FUNC PyInit__native() {
  return anabranch::python::binding::Guarded(anabranch::python::MakeModule);
}
