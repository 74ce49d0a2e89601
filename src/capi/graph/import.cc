// tensorflow/c/c_api.h: importing a GraphDef.
#include "graph/import.h"
#include "capi/graph/types.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

struct TF_ImportGraphDefOptions {
  ImportOptions options;
};

struct TF_ImportGraphDefResults {
  explicit TF_ImportGraphDefResults(ImportResults results)
      : missing(std::move(results.missing_unused_mappings)) {
    for (const Output& output : results.outputs) outputs.push_back(Wrap(output));
    for (Node* node : results.nodes) opers.push_back(Wrap(node));
    for (const auto& [name, index] : missing) {
      missing_names.push_back(name.c_str());
      missing_indices.push_back(index);
    }
  }

  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> opers;
  std::vector<OutputName> missing;
  std::vector<const char*> missing_names;
  std::vector<int> missing_indices;
};

namespace {

ImportResults ImportBuffer(TF_Graph* graph, const TF_Buffer* graph_def,
                           const TF_ImportGraphDefOptions* options) {
  GraphDef def = ParseGraphDef(BytesOf(&NotNull(graph_def, "the GraphDef")));
  return Import(std::move(def), *LockedGraph(graph), options ? options->options : ImportOptions());
}

}  // namespace

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  Guard(nullptr, [&] { options->options.prefix = Text(prefix); });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char enable) {
  options->options.uniquify_names = enable != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char enable) {
  options->options.uniquify_prefix = enable != 0;
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  Guard(nullptr, [&] { options->options.default_device = Text(device); });
}

void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions* /*options*/,
                                                              unsigned char /*enable*/) {}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement) {
  Guard(nullptr,
        [&] { options->options.input_map[OutputName(Text(name), index)] = Unwrap(replacement); });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* replacement) {
  TF_ImportGraphDefOptionsAddInputMapping(options, name, kControlIndex,
                                          {replacement, kControlIndex});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* oper) {
  Guard(nullptr, [&] { options->options.control_dependencies.push_back(Unwrap(oper)); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  Guard(nullptr, [&] { options->options.return_outputs.emplace_back(Text(name), index); });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->options.return_outputs.size());
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  Guard(nullptr, [&] { options->options.return_nodes.emplace_back(Text(name)); });
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->options.return_nodes.size());
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  *count = static_cast<int>(results->outputs.size());
  *outputs = results->outputs.data();
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers) {
  *count = static_cast<int>(results->opers.size());
  *opers = results->opers.data();
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices) {
  *count = static_cast<int>(results->missing.size());
  *names = results->missing_names.data();
  *indices = results->missing_indices.data();
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  Guard(status, [&] { ImportBuffer(graph, graph_def, options); });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return Guard(status, [&] {
    return new TF_ImportGraphDefResults(ImportBuffer(graph, graph_def, options));
  });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int count, TF_Status* status) {
  Guard(status, [&] {
    const std::span<TF_Output> room = Items(outputs, count);
    const size_t wanted = options == nullptr ? 0 : options->options.return_outputs.size();
    Require(room.size() == wanted, "the options ask for {} outputs, not {}", wanted, count);
    const ImportResults results = ImportBuffer(graph, graph_def, options);
    for (size_t i = 0; i < wanted; ++i) room[i] = Wrap(results.outputs[i]);
  });
}
