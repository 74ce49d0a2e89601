#include "runtime/model/model.h"

#include <algorithm>
#include <atomic>

#include "base/file.h"
#include "base/text.h"
#include "compiler/draw.h"
#include "framework/variable.h"
#include "graph/import.h"
#include "pjrt/export/export.h"
#include "runtime/model/exported_module.h"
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
    if (all.size() == 1) return ReadSavedModel(folder, all.front());
    // A module of TF1's Hub has one without tags for inference, and others for training.
    if (std::ranges::count(all, std::set<std::string>()) == 0) throw;
    return ReadSavedModel(folder, {});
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

SmallVector<Output, 4> FetchesOf(const ModelSignature& signature,
                                 std::span<const std::string_view> names) {
  SmallVector<Output, 4> fetches;
  for (const std::string_view name : names)
    fetches.push_back(GetPort(signature, signature.outputs, "output", name).tensor);
  return fetches;
}

}  // namespace

Model::Model(ModelPath source, const ModelOptions& options)
    : id_(NewId()),
      source_(std::move(source)),
      session_(
          std::make_shared<Session>(std::make_shared<Graph>(), options.config, options.compile)),
      mirrors_(std::make_shared<Mirrors>(session_, id_)) {}

Model::Model(TfliteBytes file, const ModelOptions& options)
    : Model(ModelPath{ModelPath::Kind::kTflite, ""}, options) {
  ChooseSignatures(LoadTflite("the model", std::string(file.bytes), options), options);
  FinishLoading();
}

Model::Model(const std::string& path, const ModelOptions& options)
    : Model(LocateModel(path), options) {
  ChooseSignatures(Load(options), options);
  if (source_.kind == ModelPath::Kind::kGraphDef) {
    init_op_ = AddTableInitializers(*session_->graph(), TensorsOf(signatures_.front().outputs));
    RunInitOp(*session_, init_op_, {});
  }
  source_.path = AbsolutePath(source_.path);
  FinishLoading();
}

Model::Model(const Model& base, const HeadOptions& head)
    : id_(NewId()),
      source_(base.source_),
      session_(std::make_shared<Session>(std::make_shared<Graph>(), base.session_->config(),
                                         base.session_->compile_options())),
      mirrors_(std::make_shared<Mirrors>(session_, id_)),
      init_op_(head.part == HeadOptions::Part::kHead ? "" : base.init_op_),
      derived_(std::in_place) {
  const ModelSignature& old = base.GetSignature(head.signature);
  std::unique_lock lock(base.session_->graph()->mutex());
  GraphWithHead made =
      ReplaceHead(*base.session_->graph(), old, ChooseOutput(old, head.output), init_op_, head);
  lock.unlock();
  Graph& graph = *session_->graph();
  Import(std::move(made.graph), graph);
  session_->set_folder(base.session_->folder());

  std::map<std::string, Tensor> values;
  const std::vector<bool> trainable = base.derived_ || source_.kind == ModelPath::Kind::kSavedModel
                                          ? base.TrainableVariables()
                                          : std::vector<bool>(base.variables_.size());
  for (int i = 0; const Port& variable : base.variables_) {
    if (trainable[i]) derived_->insert(variable.name);
    values[variable.name] = base.ReadVariable(i++);
  }
  for (const auto& [name, shape] : made.new_variables) {
    derived_->insert(name);
    values[name] = Tensor::Zeros(DType::kFloat, shape);
  }
  for (const auto& [name, handle] : VariableHandles(*session_)) {
    if (values.contains(name)) handle.object<Variable>().Assign(values[name]);
  }
  for (const Asset& asset : base.assets_) {
    if (graph.Find(SplitOutputName(asset.tensor).first) != nullptr) assets_.push_back(asset);
  }
  RunInitOp(*session_, init_op_, assets_);
  signatures_ = {SignatureOf(graph, old.name, made.signature)};
  FinishLoading();
}

std::map<std::string, SignatureDef> Model::Load(const ModelOptions& options) {
  Graph& graph = *session_->graph();
  if (source_.kind == ModelPath::Kind::kSavedModel) {
    SavedModel saved = ReadWithDefaultTags(source_.path, options.tags);
    AddTableInitializers(saved);
    Restore(saved, *session_);
    tags_ = saved.tags;
    init_op_ = saved.init_op;
    assets_ = saved.assets;
    for (Asset& asset : assets_) asset.path = AbsolutePath(asset.path);
    return std::move(saved.signatures);
  }
  session_->set_folder(Path::OfHost(source_.path).Parent().text());
  if (source_.kind == ModelPath::Kind::kGraphDef) {
    Import(ReadGraphDefFile(source_.path), graph);
    return {};
  }
  if (source_.kind == ModelPath::Kind::kStableHlo)
    return {{std::string(kDefaultSignature), ImportExportedModule(source_.path, graph)}};
  return LoadTflite(source_.path, ReadFile(Path::OfHost(source_.path)), options);
}

std::map<std::string, SignatureDef> Model::LoadTflite(const std::string& name, std::string bytes,
                                                      const ModelOptions& options) {
  tflite::Imported imported = tflite::Import(name, std::move(bytes), *session_->graph(),
                                             {options.keeps_state, options.has_numbered_names});
  session_->set_default_precision(imported.precision);
  has_recurrent_state_ = imported.has_recurrent_state;
  init_op_ = imported.init_op;
  RunInitOp(*session_, init_op_, {});
  return std::move(imported.signatures);
}

void Model::ChooseSignatures(const std::map<std::string, SignatureDef>& defs,
                             const ModelOptions& options) {
  const Graph& graph = *session_->graph();
  for (const auto& [name, def] : defs) signatures_.push_back(SignatureOf(graph, name, def));
  if (signatures_.empty() || !options.outputs.empty()) {
    signatures_ = {SignatureOfGraph(graph, ResultsOfGraph(graph, options.outputs), options.inputs)};
  } else if (!options.inputs.empty()) {
    const ModelSignature& usual = GetSignature("");
    signatures_ = {SignatureOfGraph(graph, usual.outputs, options.inputs, usual.inputs)};
  }
  for (ModelSignature& signature : signatures_) {
    for (Port& input : signature.inputs) {
      if (source_.kind == ModelPath::Kind::kTflite) input.leeway = Port::Leeway::kSizes;
      if (options.takes_any_shapes) input.leeway = Port::Leeway::kAnyShape;
    }
  }
}

void Model::FinishLoading() {
  for (const auto& [name, handle] : VariableHandles(*session_)) {
    const Tensor value = handle.object<Variable>().Peek().value;
    if (value)
      variables_.push_back(
          {name, session_->graph()->GetOutput(name), value.dtype(), value.shape()});
  }
  std::ranges::sort(variables_, {}, &Port::name);
  changes_of_loading_ = session_->resources()->Changes();
}

void Model::ResetState() const {
  if (source_.kind != ModelPath::Kind::kTflite)
    throw FailedPrecondition("only a TFLite model's state can be reset. Load this one again.");
  RunInitOp(*session_, init_op_, {});
  for (int i = 0; i < std::ssize(variables_); ++i)
    mirrors_->Overwrite(HandleOf(i).object<Variable>());
}

const ModelSignature& Model::GetSignature(std::string_view name) const {
  if (name.empty() && signatures_.size() == 1) return signatures_.front();
  if (name.empty()) {
    const auto has = [&](std::string_view usual) {
      return std::ranges::count(signatures_, usual, &ModelSignature::name) != 0;
    };
    name = !has(kDefaultSignature) && has("default") ? "default" : kDefaultSignature;
  }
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
  std::vector<Tensor> results(outputs.size());
  session_->Run({feeds.tensors, FetchesOf(signature, outputs)}, feeds.values, results, {}, profile);
  return results;
}

std::vector<Fact> Model::Prepare(const ModelSignature& signature,
                                 std::span<const NamedInput> inputs,
                                 std::span<const std::string_view> outputs) const {
  const Feeds feeds = FeedsOf(signature, inputs);
  return session_->Prepare({feeds.tensors, FetchesOf(signature, outputs)}, feeds.values);
}

std::string Model::Explain(const ModelSignature& signature,
                           std::span<const NamedInput> inputs) const {
  const Feeds feeds = FeedsOf(signature, inputs);
  return session_->Examine({feeds.tensors, TensorsOf(signature.outputs)}, feeds.values,
                           [&](const CompiledProgram& compiled, const Environment& environment) {
                             return compiled.Explain(feeds.values, environment);
                           });
}

std::string Model::ToStableHlo(const ModelSignature& signature,
                               std::span<const NamedInput> inputs) const {
  const Feeds feeds = FeedsOf(signature, inputs);
  return session_->Examine({feeds.tensors, TensorsOf(signature.outputs)}, feeds.values,
                           [&](const CompiledProgram& compiled, const Environment& environment) {
                             return pjrt::ToStableHlo(compiled.Unfused(feeds.values, environment));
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

bool Model::ChangesState(const ModelSignature& signature) const {
  // Assert and Print, which give nothing and are given no resource, leave no trace.
  const auto leaves_trace = [](const Step& step) {
    return step.kind == Step::Kind::kOp && step.instance->op->effect > Effect::kReads &&
           (!step.outputs.empty() || step.instance->op->is_plugin ||
            std::ranges::count(step.instance->input_types, DType::kResource) != 0);
  };
  Program whole = session_->Lower({TensorsOf(signature.inputs), TensorsOf(signature.outputs)});
  BindHandles(whole, Environment::Sealed(session_->resources().get()), false);
  bool changes = false;
  ForEachProgram(whole, [&](Program& program) {
    changes = changes || std::ranges::any_of(program.steps, leaves_trace);
  });
  return changes;
}

bool Model::IsAsLoaded() const {
  return !derived_ && session_->resources()->Changes() == changes_of_loading_ &&
         std::ranges::none_of(signatures_, [&](const auto& each) { return ChangesState(each); });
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

const Port& ChooseOutput(const ModelSignature& signature, std::string_view name) {
  const std::vector<Port>& outputs = signature.outputs;
  const auto fits = [&](const Port& output) {
    return name.empty() ? output.dtype == DType::kFloat || outputs.size() == 1
                        : output.name == name;
  };
  Require(std::ranges::count_if(outputs, fits) == 1,
          "name the output to compare with the labels. The outputs are: {}.", NamesOf(outputs));
  return *std::ranges::find_if(outputs, fits);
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
