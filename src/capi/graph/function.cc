// tensorflow/c/c_api.h: functions.
#include <algorithm>

#include "capi/graph/types.h"
#include "graph/to_function.h"
#include "tensorflow/c/c_api_experimental.h"

using namespace ab;
using namespace ab::capi;

namespace {

// Empty if `names` is null.
std::vector<std::string> OptionalNames(const char* const* names, int count) {
  std::vector<std::string> list;
  for (const char* name : Items(names, names == nullptr ? 0 : count)) list.emplace_back(Text(name));
  return list;
}

}  // namespace

TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name, unsigned char append_hash,
                                int num_opers, const TF_Operation* const* opers, int num_inputs,
                                const TF_Output* inputs, int num_outputs, const TF_Output* outputs,
                                const char* const* output_names, const TF_FunctionOptions* options,
                                const char* description, TF_Status* status) {
  return TF_GraphToFunctionWithControlOutputs(
      graph, name, append_hash, num_opers, opers, num_inputs, inputs, num_outputs, outputs,
      output_names, 0, nullptr, nullptr, options, description, status);
}

TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_control_outputs,
    const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* /*options*/, const char* description, TF_Status* status) {
  return Guard(status, [&] {
    FunctionOutline outline{
        .name = std::string(Text(name)),
        .append_hash = append_hash != 0,
        .description = std::string(Text(description)),
        .inputs = UnwrapAll(inputs, num_inputs),
        .outputs = UnwrapAll(outputs, num_outputs),
        .output_names = OptionalNames(output_names, num_outputs),
        .control_outputs = UnwrapAll(control_outputs, num_control_outputs),
        .control_output_names = OptionalNames(control_output_names, num_control_outputs),
    };
    if (num_opers != -1) outline.body = UnwrapAll(opers, num_opers);
    return new TF_Function{std::make_shared<Function>(ToFunction(*LockedGraph(graph), outline))};
  });
}

TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length, TF_Status* status) {
  return Guard(status, [&] {
    return new TF_Function{std::make_shared<Function>(ParseFunctionDef(BytesOf(proto, length)))};
  });
}

void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status) {
  Guard(status, [&] { Fill(function_def, NotNull(function, "the function").function->bytes()); });
}

const char* TF_FunctionName(TF_Function* function) { return function->function->name().c_str(); }

void TF_DeleteFunction(TF_Function* function) { delete function; }

void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* proto,
                                  size_t length, TF_Status* status) {
  Guard(status, [&] {
    FunctionDef def = NotNull(function, "the function").function->Parse();
    def.attrs.Set(Text(name), ParseAttrValue(BytesOf(proto, length)));
    function->function = std::make_shared<Function>(def);
  });
}

void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* value,
                                  TF_Status* status) {
  Guard(status, [&] {
    const FunctionDef def = NotNull(function, "the function").function->Parse();
    const AttrValue* found = def.attrs.Find(Text(name));
    Require(found != nullptr, "the function '{}' has no attribute '{}'", def.signature.name,
            Text(name));
    Fill(value, SerializeAttrValue(*found));
  });
}

void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status) {
  Guard(status, [&] {
    FunctionLibrary& library = *LockedGraph(graph)->functions();
    library.Add(NotNull(function, "the function").function);
    if (gradient == nullptr) return;
    library.Add(gradient->function);
    library.SetGradient(function->function->name(), gradient->function->name());
  });
}

void TF_GraphRemoveFunction(TF_Graph* graph, const char* name, TF_Status* status) {
  Guard(status, [&] {
    const LockedGraph locked(graph);
    Require(locked->functions()->Find(Text(name)) != nullptr, "the graph has no function '{}'",
            Text(name));
    locked->functions()->Remove(Text(name));
    locked->NoteEdit();
  });
}

int TF_GraphNumFunctions(TF_Graph* graph) {
  return Guard(nullptr,
               [&] { return static_cast<int>(LockedGraph(graph)->functions()->All().size()); });
}

int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int room, TF_Status* status) {
  return Guard(status, [&] {
    const std::vector<FunctionPtr> all = LockedGraph(graph)->functions()->All();
    const int count = std::min(room, static_cast<int>(all.size()));
    auto next = all.begin();
    for (TF_Function*& function : Items(functions, count)) function = new TF_Function{*next++};
    return count;
  });
}
