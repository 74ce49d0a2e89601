#include "runtime/model/exported_module.h"

#include "base/file.h"
#include "format/bytes/damage.h"
#include "format/model/jax_export.h"

namespace ab {

SignatureDef ImportExportedModule(const std::string& path, Graph& graph) {
  ExportedModule exported =
      Decoding(path, [&] { return ParseExportedModule(ReadFile(Path::OfHost(path))); });
  SignatureDef signature;
  std::vector<Output> arguments;
  std::vector<DType> input_types;
  for (const ExportedModule::Port& port : exported.inputs) {
    const Output fed{&graph.AddNode({.name = fmt::format("input_{}", signature.inputs.size()),
                                     .op = "Placeholder",
                                     .attrs = {{"dtype", port.dtype}, {"shape", port.shape}}},
                                    {}),
                     0};
    signature.inputs[port.name] = {fed.name(), port.dtype, port.shape};
    if (!port.is_used) continue;
    arguments.push_back(fed);
    input_types.push_back(port.dtype);
  }
  std::vector<DType> types;
  std::vector<Shape> shapes;
  for (const ExportedModule::Port& port : exported.outputs) {
    signature.outputs[port.name] = {fmt::format("module:{}", types.size()), port.dtype, port.shape};
    types.push_back(port.dtype);
    shapes.push_back(port.shape);
  }
  NodeDef call{.name = "module",
               .op = "XlaCallModule",
               .attrs = {{"version", int64_t{exported.calling_convention}},
                         {"platforms", exported.platforms},
                         {"Tin", input_types},
                         {"Tout", types},
                         {"Sout", shapes}}};
  call.attrs.Set("module", std::move(exported.module));
  graph.AddNode(std::move(call), arguments);
  return signature;
}

}  // namespace ab
