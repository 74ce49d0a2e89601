#include "runtime/model/model.h"

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "compiler/draw.h"
#include "framework/variable.h"
#include "graph/import.h"
#include "runtime/model/function.h"
#include "runtime/model/restore.h"
#include "runtime/model/signatures.h"
#include "tflite/import.h"

namespace ab {
namespace {

int64_t NewId() {
  static std::atomic<int64_t> next{0};
  return next++;
}

SavedModel ReadWithDefaultTags(const std::string& folder, const std::set<std::string>& tags) {
  try {
    return ReadSavedModel(folder, tags.empty() ? std::set<std::string>{"serve"} : tags);
  } catch (const Error& error) {
    if (!tags.empty() || error.code() != Code::kNotFound) throw;
    const std::vector<std::set<std::string>> all = ReadSavedModelTags(folder);
    if (all.size() != 1) throw;
    return ReadSavedModel(folder, all.front());
  }
}

template <class T>
std::string NamesOf(const std::vector<T>& items) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const T& item : items) names.push_back(item.name);
  return Choices(names);
}

const Port& GetPort(const ModelSignature& signature, const std::vector<Port>& ports,
                    std::string_view role, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end()) {
    throw InvalidArgument("the signature '{0}' has no {1} '{2}'. Its {1}s are: {3}.",
                          signature.name, role, name, NamesOf(ports));
  }
  return *found;
}

}  // namespace

Model::Model(const std::string& path, const ModelOptions& options)
    : id_(NewId()),
      source_(LocateModel(path)),
      session_(
          std::make_shared<Session>(std::make_shared<Graph>(), options.config, options.compile)),
      mirrors_(std::make_shared<Mirrors>(session_, id_)) {
  Graph& graph = *session_->graph();
  std::map<std::string, SignatureDef> defs;
  if (source_.kind == ModelPath::Kind::kSavedModel) {
    SavedModel saved = ReadWithDefaultTags(source_.path, options.tags);
    tags_ = saved.tags;
    Restore(saved, *session_);
    defs = std::move(saved.signatures);
  } else {
    session_->set_folder(Path::OfHost(source_.path).Parent().text());
    if (source_.kind == ModelPath::Kind::kTflite) {
      tflite::Imported imported = tflite::Import(source_.path, graph);
      defs = std::move(imported.signatures);
      init_op_ = imported.init_op;
      if (Node* const target = graph.Find(init_op_))
        session_->Run({.targets = {&target, 1}}, {}, {});
    } else {
      Import(ReadGraphDefFile(source_.path), graph);
    }
  }
  source_.path = std::filesystem::absolute(source_.path);
  for (const auto& [name, def] : defs) signatures_.push_back(SignatureOf(graph, name, def));
  if (signatures_.empty() || !options.outputs.empty()) {
    signatures_ = {SignatureOfGraph(graph, options.outputs)};
  }
  for (const auto& [name, handle] : VariableHandles(*session_)) {
    const Tensor value = handle.object<Variable>().Peek().value;
    if (value) variables_.push_back({name, graph.GetOutput(name), value.dtype(), value.shape()});
  }
  std::ranges::sort(variables_, {}, &Port::name);
  changes_of_loading_ = session_->resources()->Changes();
}

const ModelSignature& Model::GetSignature(std::string_view name) const {
  if (name.empty() && signatures_.size() == 1) return signatures_.front();
  if (name.empty()) name = kDefaultSignature;
  const auto found = std::ranges::find(signatures_, name, &ModelSignature::name);
  if (found == signatures_.end()) {
    throw NotFound("the model has no signature '{}'. Its signatures are: {}.", name,
                   NamesOf(signatures_));
  }
  return *found;
}

std::set<std::string> Model::MissingOps() const {
  const Graph& graph = *session_->graph();
  std::set<std::string> missing;
  const auto note = [&](const std::string& op) {
    if (FindOp(op) == nullptr && !graph.functions()->Find(op)) missing.insert(op);
  };
  for (const auto& node : graph.nodes()) note(node->op_name);
  for (const FunctionPtr& function : graph.functions()->All()) {
    for (const NodeDef& node : function->Parse().nodes) note(node.op);
  }
  return missing;
}

void Model::Check(const ModelSignature& signature) const {
  session_->Lower({TensorsOf(signature.inputs), TensorsOf(signature.outputs)});
}

std::vector<Tensor> Model::Run(const ModelSignature& signature, std::span<const NamedInput> inputs,
                               std::span<const std::string_view> outputs, Profile* profile) const {
  const Feeds feeds = FeedsOf(signature, inputs);
  SmallVector<Output, 4> fetches;
  for (const std::string_view name : outputs) {
    fetches.push_back(GetPort(signature, signature.outputs, "output", name).tensor);
  }
  std::vector<Tensor> results(outputs.size());
  session_->Run({feeds.tensors, fetches}, feeds.values, results, {}, profile);
  return results;
}

std::string Model::Explain(const ModelSignature& signature,
                           std::span<const NamedInput> inputs) const {
  const Feeds feeds = FeedsOf(signature, inputs);
  return session_->Examine({feeds.tensors, TensorsOf(signature.outputs)}, feeds.values,
                           [&](const CompiledProgram& compiled, const Environment& environment) {
                             return compiled.Explain(feeds.values, environment);
                           });
}

std::string Model::Draw(const ModelSignature& signature, std::span<const NamedInput> inputs) const {
  const Feeds feeds = FeedsOf(signature, inputs);
  std::vector<std::string> input_names;
  for (const Output& feed : feeds.tensors)
    input_names.push_back(std::ranges::find(signature.inputs, feed, &Port::tensor)->name);
  std::vector<std::string> output_names;
  for (const Port& output : signature.outputs) output_names.push_back(output.name);
  return session_->Examine({feeds.tensors, TensorsOf(signature.outputs)}, feeds.values,
                           [&](const CompiledProgram& compiled, const Environment& environment) {
                             return ToDot(compiled.Specialised(feeds.values, environment),
                                          input_names, output_names);
                           });
}

std::string Model::FunctionName(const ModelSignature& signature) const {
  return fmt::format("__model_{}_{}", id_, signature.name);
}

std::shared_ptr<Callable> Model::AsFunction(const ModelSignature& signature) const {
  if (const std::lock_guard lock(mutex_); functions_.contains(&signature))
    return functions_[&signature];
  const ScopedForkDelay delay;
  const std::shared_ptr<Callable> made =
      MakeModelFunction(FunctionName(signature), session_, mirrors_, signature);
  const std::lock_guard lock(mutex_);
  return functions_.try_emplace(&signature, made).first->second;
}

bool Model::IsAsLoaded() const {
  // Assert and Print, which give nothing and are given no resource, leave no trace.
  const auto leaves_trace = [](const Step& step) {
    return step.kind == Step::Kind::kOp && step.instance->op->effect > Effect::kReads &&
           (!step.outputs.empty() || step.instance->op->is_plugin ||
            std::ranges::count(step.instance->input_types, DType::kResource) != 0);
  };
  bool has_state = session_->resources()->Changes() != changes_of_loading_;
  for (const ModelSignature& signature : signatures_) {
    Program whole = session_->Lower({TensorsOf(signature.inputs), TensorsOf(signature.outputs)});
    BindHandles(whole, Environment::Sealed(session_->resources().get()), false);
    ForEachProgram(whole, [&](Program& program) {
      has_state = has_state || std::ranges::any_of(program.steps, leaves_trace);
    });
  }
  return !has_state;
}

size_t Model::Footprint() const {
  constexpr size_t kBytesOfNode = 2048;  // With its share of the plans.
  size_t bytes = session_->graph()->nodes().size() * kBytesOfNode;
  for (const Port& variable : variables_)
    bytes += variable.shape.num_elements() * SizeOf(variable.dtype);
  const Graph& graph = *session_->graph();
  for (const auto& node : graph.nodes()) {
    if (node->Is("Const")) bytes += node->attrs().GetTensor("value").byte_size();
  }
  for (const FunctionPtr& function : graph.functions()->All()) bytes += function->bytes().size();
  return bytes;
}

Feeds FeedsOf(const ModelSignature& signature, std::span<const NamedInput> inputs) {
  for (const NamedInput& input : inputs) GetPort(signature, signature.inputs, "input", input.name);
  Feeds feeds;
  feeds.values.reserve(inputs.size());
  for (const Port& port : signature.inputs) {
    const auto count = std::ranges::count(inputs, port.name, &NamedInput::name);
    if (count == 0 && port.tensor.node->Is("PlaceholderWithDefault")) continue;
    if (count == 0) {
      throw InvalidArgument("the input '{}' ({}{}) is missing. The signature '{}' takes: {}.",
                            port.name, port.dtype, port.shape, signature.name,
                            NamesOf(signature.inputs));
    }
    Require(count == 1, "the input '{}' is given more than once", port.name);
    feeds.tensors.push_back(port.tensor);
    feeds.values.push_back(std::ranges::find(inputs, port.name, &NamedInput::name)->value);
    CheckInput(port, feeds.values.back());
  }
  return feeds;
}

}  // namespace ab
