// anabranch/model.h
#include <algorithm>

#include "base/page_release.h"
#include "capi/ab/types.h"

using namespace ab;
using namespace ab::capi;

std::vector<NamedInput> ab::capi::NamedInputs(const char* const* names, TF_Tensor* const* tensors,
                                              int count) {
  std::vector<NamedInput> inputs;
  inputs.reserve(Items(names, count).size());
  for (const TF_Tensor* tensor : Items(tensors, count)) {
    inputs.push_back({Text(names[inputs.size()]), Unwrap(tensor)});
  }
  return inputs;
}

struct AB_ModelOptions : ModelOptions {};

struct AB_Profile : Profile {};

AB_ModelOptions* AB_NewModelOptions() { return new (std::nothrow) AB_ModelOptions; }

void AB_DeleteModelOptions(AB_ModelOptions* options) { delete options; }

void AB_ModelOptionsAddTag(AB_ModelOptions* options, const char* tag) {
  Guard(nullptr, [&] { options->tags.emplace(Text(tag)); });
}

void AB_ModelOptionsSetThreads(AB_ModelOptions* options, int threads) {
  options->config.SetThreads(threads);
}

void AB_ModelOptionsAddOutput(AB_ModelOptions* options, const char* tensor) {
  Guard(nullptr, [&] { options->outputs.emplace_back(Text(tensor)); });
}

void AB_ModelOptionsAddInput(AB_ModelOptions* options, const char* tensor) {
  Guard(nullptr, [&] { options->inputs.emplace_back(Text(tensor)); });
}

void AB_ModelOptionsSetKeepState(AB_ModelOptions* options, bool keeps_state) {
  options->keeps_state = keeps_state;
}

void AB_ModelOptionsSetNumberedNames(AB_ModelOptions* options, bool are_numbered) {
  options->has_numbered_names = are_numbered;
}

void AB_ModelOptionsSetAnyShapes(AB_ModelOptions* options, bool takes_any_shapes) {
  options->takes_any_shapes = takes_any_shapes;
}

void AB_ModelOptionsSetPrecision(AB_ModelOptions* options, const char* precision,
                                 TF_Status* status) {
  Guard(status, [&] {
    NotNull(options, "`options`").compile.precision = ab::ParsePrecision(Text(precision));
  });
}

void AB_ModelOptionsSetDevice(AB_ModelOptions* options, const char* device) {
  Guard(nullptr, [&] { options->config.device = Text(device); });
}

void AB_ModelOptionsDisablePass(AB_ModelOptions* options, const char* pass, TF_Status* status) {
  Guard(status, [&] { NotNull(options, "`options`").compile.Disable(Text(pass)); });
}

void AB_ModelOptionsSetRestricted(AB_ModelOptions* options, bool is_restricted) {
  options->config.is_restricted = is_restricted;
}

void AB_ModelOptionsSetTimeout(AB_ModelOptions* options, int64_t milliseconds) {
  options->config.timeout_ms = milliseconds;
}

void AB_ModelOptionsSetInterrupt(AB_ModelOptions* options, bool (*is_interrupted)(void* argument),
                                 void* argument) {
  options->config.is_interrupted = nullptr;
  if (is_interrupted != nullptr)
    options->config.is_interrupted = [=] { return is_interrupted(argument); };
}

AB_Model* AB_LoadModel(const char* path, const AB_ModelOptions* options, TF_Status* status) {
  return Guard(status, [&] {
    return new AB_Model(std::make_shared<SharedModel>(std::string(Text(path)),
                                                      options ? *options : AB_ModelOptions()));
  });
}

AB_Model* AB_LoadTfliteBytes(const void* bytes, size_t length, const AB_ModelOptions* options,
                             TF_Status* status) {
  return Guard(status, [&] {
    return new AB_Model(std::make_shared<SharedModel>(std::make_shared<const Model>(
        TfliteBytes{BytesOf(bytes, length)}, options ? *options : AB_ModelOptions())));
  });
}

void AB_DeleteModel(AB_Model* model) {
  const ScopedPageRelease release;
  if (model != nullptr && model->shared.use_count() > 1)
    Guard(nullptr, [&] { model->shared->Abandon(); });
  delete model;
}

const char* AB_ModelPath(const AB_Model* model) { return model->model.source().path.c_str(); }

const char* AB_ModelDevice(const AB_Model* model) {
  return model->model.session().device().text().c_str();
}

bool AB_ModelHasRecurrentState(const AB_Model* model) { return model->model.has_recurrent_state(); }

void AB_ModelResetState(const AB_Model* model, TF_Status* status) {
  Guard(status, [&] { NotNull(model, "the model").model.ResetState(); });
}

int AB_ModelNumSignatures(const AB_Model* model) {
  return static_cast<int>(model->signatures.size());
}

const AB_Signature* AB_ModelSignature(const AB_Model* model, int index) {
  return index >= 0 && index < AB_ModelNumSignatures(model) ? &model->signatures[index] : nullptr;
}

const AB_Signature* AB_ModelFindSignature(const AB_Model* model, const char* name,
                                          TF_Status* status) {
  return Guard(status, [&] {
    const ModelSignature& found = NotNull(model, "the model").model.GetSignature(Text(name));
    return &model->signatures[&found - model->model.signatures().data()];
  });
}

const char* AB_SignatureName(const AB_Signature* signature) {
  return signature->signature.name.c_str();
}

const char* AB_SignatureMethodName(const AB_Signature* signature) {
  return signature->signature.method_name.c_str();
}

int AB_SignatureNumInputs(const AB_Signature* signature) { return signature->inputs.size(); }

const AB_TensorSpec* AB_SignatureInput(const AB_Signature* signature, int index) {
  return signature->inputs.at(index);
}

int AB_SignatureNumOutputs(const AB_Signature* signature) { return signature->outputs.size(); }

const AB_TensorSpec* AB_SignatureOutput(const AB_Signature* signature, int index) {
  return signature->outputs.at(index);
}

AB_Quantization AB_SignatureQuantization(const AB_Signature* signature, const AB_TensorSpec* spec) {
  const auto find = [&](const Specs& specs, const std::vector<Port>& ports) -> const Port* {
    for (int i = 0; i < specs.size(); ++i) {
      if (specs.at(i) == spec) return &ports[i];
    }
    return nullptr;
  };
  const Port* port = find(signature->inputs, signature->signature.inputs);
  if (port == nullptr) port = find(signature->outputs, signature->signature.outputs);
  if (port == nullptr) return {};
  return {port->quantization.scale, port->quantization.zero_point};
}

void AB_SignatureCheck(const AB_Signature* signature, TF_Status* status) {
  Guard(status, [&] { NotNull(signature, "the signature").model.Check(signature->signature); });
}

bool AB_SignatureChangesState(const AB_Signature* signature, TF_Status* status) {
  return Guard(status, [&] {
    return NotNull(signature, "the signature").model.ChangesState(signature->signature);
  });
}

int AB_ModelNumVariables(const AB_Model* model) { return model->variables.size(); }

const AB_TensorSpec* AB_ModelVariable(const AB_Model* model, int index) {
  return model->variables.at(index);
}

void AB_ModelMissingOps(const AB_Model* model, TF_Buffer* names, TF_Status* status) {
  Guard(status, [&] {
    std::string lines;
    for (const std::string& op : NotNull(model, "the model").model.MissingOps()) lines += op + '\n';
    Fill(names, lines);
  });
}

void AB_SignatureRun(const AB_Signature* signature, const char* const* input_names,
                     TF_Tensor* const* inputs, int num_inputs, const char* const* output_names,
                     TF_Tensor** outputs, int num_outputs, AB_Profile* profile, TF_Status* status) {
  Guard(status, [&] {
    const std::span<TF_Tensor*> results = Items(outputs, num_outputs);
    std::ranges::fill(results, nullptr);
    std::vector<std::string_view> names;
    for (const char* name : Items(output_names, num_outputs)) names.push_back(Text(name));
    std::vector<Tensor> tensors =
        NotNull(signature, "the signature")
            .model.Run(signature->signature, NamedInputs(input_names, inputs, num_inputs), names,
                       profile);
    WrapResults(tensors, results);
  });
}

void AB_SignaturePrepare(const AB_Signature* signature, const char* const* input_names,
                         TF_Tensor* const* inputs, int num_inputs, const char* const* output_names,
                         TF_Tensor** outputs, int num_outputs, TF_Status* status) {
  Guard(status, [&] {
    const std::span<TF_Tensor*> results = Items(outputs, num_outputs);
    std::ranges::fill(results, nullptr);
    std::vector<std::string_view> names;
    for (const char* name : Items(output_names, num_outputs)) names.push_back(Text(name));
    std::vector<std::unique_ptr<TF_Tensor>> blanks;
    for (const Fact& fact :
         NotNull(signature, "the signature")
             .model.Prepare(signature->signature, NamedInputs(input_names, inputs, num_inputs),
                            names)) {
      const bool is_known =
          fact.shape.is_complete() && (IsPlain(fact.dtype) || fact.dtype == DType::kString);
      blanks.emplace_back(is_known ? Wrap(Tensor::Zeros(fact.dtype, fact.shape)) : nullptr);
    }
    std::ranges::transform(blanks, results.begin(), [](auto& blank) { return blank.release(); });
  });
}

void AB_SignatureCheckInputs(const AB_Signature* signature, const char* const* input_names,
                             TF_Tensor* const* inputs, int num_inputs, TF_Status* status) {
  Guard(status, [&] {
    FeedsOf(NotNull(signature, "the signature").signature,
            NamedInputs(input_names, inputs, num_inputs));
  });
}

void AB_SignatureExplain(const AB_Signature* signature, const char* const* input_names,
                         TF_Tensor* const* inputs, int num_inputs, TF_Buffer* text,
                         TF_Status* status) {
  Guard(status, [&] {
    const Model& model = NotNull(signature, "the signature").model;
    Fill(text, model.Explain(signature->signature, NamedInputs(input_names, inputs, num_inputs)));
  });
}

void AB_SignatureToStableHlo(const AB_Signature* signature, const char* const* input_names,
                             TF_Tensor* const* inputs, int num_inputs, TF_Buffer* text,
                             TF_Status* status) {
  Guard(status, [&] {
    const Model& model = NotNull(signature, "the signature").model;
    Fill(text,
         model.ToStableHlo(signature->signature, NamedInputs(input_names, inputs, num_inputs)));
  });
}

void AB_SignatureDraw(const AB_Signature* signature, const char* const* input_names,
                      TF_Tensor* const* inputs, int num_inputs, TF_Buffer* dot, TF_Status* status) {
  Guard(status, [&] {
    const Model& model = NotNull(signature, "the signature").model;
    Fill(dot, model.Draw(signature->signature, NamedInputs(input_names, inputs, num_inputs)));
  });
}

const char* AB_ContextAddSignature(TFE_Context* context, const AB_Signature* signature,
                                   TF_Status* status) {
  return Guard(status, [&] {
    Unwrap(context).functions().AddOnce(NotNull(signature, "the signature").function_name, [&] {
      return signature->shared.LastingFunction(signature->signature);
    });
    return signature->function_name.c_str();
  });
}

const char* AB_ContextLinkSignature(TFE_Context* context, const AB_Signature* signature,
                                    TF_Status* status) {
  return Guard(status, [&] {
    const std::string& name = NotNull(signature, "the signature").function_name;
    Unwrap(context).functions().Link(name, signature->model.AsFunction(signature->signature));
    return name.c_str();
  });
}

const char* AB_ContextAddTrainableSignature(TFE_Context* context, const AB_Signature* signature,
                                            TF_Status* status) {
  return Guard(status, [&] {
    const std::string& name = NotNull(signature, "the signature").trainable_name;
    Unwrap(context).functions().AddOnce(
        name, [&] { return MakeCallable(name, signature->model.Trainable(signature->signature)); });
    return name.c_str();
  });
}

bool AB_SignatureGivesProbabilities(const AB_Signature* signature, int output, TF_Status* status) {
  return Guard(status, [&] {
    return NotNull(signature, "the signature")
        .model.GivesProbabilities(signature->signature, output);
  });
}

TF_Tensor* AB_ModelReadVariable(const AB_Model* model, int index, TF_Status* status) {
  return Guard(status,
               [&] { return Wrap(NotNull(model, "the model").model.ReadVariable(index).Clone()); });
}

void AB_ModelWriteVariable(const AB_Model* model, int index, const TF_Tensor* value,
                           TF_Status* status) {
  Guard(status, [&] { NotNull(model, "the model").model.WriteVariable(index, Unwrap(value)); });
}

void AB_ModelTrainableVariables(const AB_Model* model, bool* flags, TF_Status* status) {
  Guard(status, [&] {
    const std::vector<bool> all = NotNull(model, "the model").model.TrainableVariables();
    std::ranges::copy(all, Items(flags, static_cast<int>(all.size())).begin());
  });
}

void AB_SaveModel(const AB_Model* model, const char* folder, TF_Status* status) {
  Guard(status, [&] { NotNull(model, "the model").model.Save(std::string(Text(folder))); });
}

AB_Profile* AB_NewProfile() { return new (std::nothrow) AB_Profile; }

void AB_DeleteProfile(AB_Profile* profile) { delete profile; }

int AB_ProfileNumSteps(const AB_Profile* profile) {
  return static_cast<int>(profile->entries().size());
}

AB_ProfileStep AB_ProfileGetStep(const AB_Profile* profile, int index) {
  if (index < 0 || index >= AB_ProfileNumSteps(profile)) return {};
  const Profile::Entry& entry = profile->entries()[index];
  return {entry.op.c_str(), entry.node.c_str(), entry.calls, entry.seconds, entry.flops};
}

int AB_ProfileNumEvents(const AB_Profile* profile) {
  return static_cast<int>(profile->events().size());
}

AB_ProfileEvent AB_ProfileGetEvent(const AB_Profile* profile, int index) {
  if (index < 0 || index >= AB_ProfileNumEvents(profile)) return {};
  const Profile::Event& event = profile->events()[index];
  return {static_cast<int>(event.entry), event.start, event.seconds};
}
