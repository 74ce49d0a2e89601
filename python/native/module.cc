// anabranch._native. The package's Python files give it its manners.
#include <pybind11/stl.h>

#include "cli/commands.h"
#include "unlocked.h"

namespace anabranch::python {
namespace {

void Translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return;  // A signal handler raised, and that stopped the run.
    const py::object raised =
        py::module_::import("anabranch._errors")
            .attr("from_code")(static_cast<int>(error.code()), py::bytes(error.what()));
    py::set_error(py::type::of(raised), raised);
  }
}

int RunCommandLine(std::vector<std::string> words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  return cli::Main(static_cast<int>(pointers.size()), pointers.data());
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(Translate);
  BindEager(module);
  BindModels(module);
  BindTraining(module);
  module.def("version", AB_Version);
  module.def("load_plugin", LoadPlugin);
  module.def("load_pjrt_plugin", LoadPjrtPlugin);
  module.def("set_memory_limit", AB_SetMemoryLimit);
  module.def("set_weight_cache", [](const std::string& folder, size_t size) {
    AB_SetWeightCache(folder.c_str(), size);
  });
  module.def("main", RunCommandLine, py::call_guard<py::gil_scoped_release>());
}

}  // namespace anabranch::python
