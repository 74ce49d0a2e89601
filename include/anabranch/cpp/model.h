#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "anabranch/cpp/tensor.h"

namespace anabranch {

using NamedTensors = std::map<std::string, Tensor>;

// An input, an output or a variable.
struct TensorSpec {
  explicit TensorSpec(const AB_TensorSpec& spec)
      : name(spec.name), tensor(spec.tensor), dtype(spec.dtype) {
    if (spec.num_dims >= 0) shape.emplace(spec.dims, spec.dims + spec.num_dims);
  }

  std::string name;
  std::string tensor;  // Its name in the graph.
  TF_DataType dtype;
  std::optional<Shape> shape;  // Absent if even the rank is unknown.
  std::optional<AB_Quantization> quantization{};
};

// "float[?,3]", or "float[...]" for an unknown rank.
inline std::string ToString(const TensorSpec& spec) {
  return AB_DataTypeName(spec.dtype) + (spec.shape ? ToString(*spec.shape) : "[...]");
}

// Where the time of some runs went. For one thread at a time.
class Profile {
 public:
  // Their names last until the profile is next used in a run.
  std::vector<AB_ProfileStep> steps() const { return All(AB_ProfileNumSteps, AB_ProfileGetStep); }
  std::vector<AB_ProfileEvent> events() const {
    return All(AB_ProfileNumEvents, AB_ProfileGetEvent);
  }
  AB_Profile* get() const { return profile_.get(); }

 private:
  template <class T>
  std::vector<T> All(int (*count)(const AB_Profile*), T (*at)(const AB_Profile*, int)) const {
    std::vector<T> items;
    for (int i = 0; i < count(get()); ++i) items.push_back(at(get(), i));
    return items;
  }

  detail::Owned<AB_Profile, AB_DeleteProfile> profile_{detail::Allocated(AB_NewProfile())};
};

namespace detail {

template <class T>
std::vector<TensorSpec> SpecsOf(const T* owner, const AB_TensorSpec* (*at)(const T*, int)) {
  std::vector<TensorSpec> specs;
  while (const AB_TensorSpec* spec = at(owner, static_cast<int>(specs.size())))
    specs.emplace_back(*spec);
  return specs;
}

struct Feeds {
  explicit Feeds(const NamedTensors& inputs) : count(static_cast<int>(inputs.size())) {
    for (const auto& [name, tensor] : inputs) {
      names.push_back(name.c_str());
      tensors.push_back(tensor.get());
    }
  }

  int count;
  std::vector<const char*> names;
  std::vector<TF_Tensor*> tensors;
};

}  // namespace detail

// One way to call a model. It keeps the model alive. Many threads may run it at once.
class Signature {
 public:
  std::string name() const { return AB_SignatureName(get()); }
  const std::vector<TensorSpec>& inputs() const { return inputs_; }
  const std::vector<TensorSpec>& outputs() const { return outputs_; }

  NamedTensors Run(const NamedTensors& inputs, Profile* profile = nullptr) const {
    const detail::Feeds feeds(inputs);
    std::vector<const char*> names;
    names.reserve(outputs_.size());
    for (const TensorSpec& output : outputs_) names.push_back(output.name.c_str());
    std::vector<TF_Tensor*> results(names.size());
    detail::Call(AB_SignatureRun, get(), feeds.names.data(), feeds.tensors.data(), feeds.count,
                 names.data(), results.data(), static_cast<int>(names.size()),
                 profile == nullptr ? nullptr : profile->get());
    NamedTensors named;
    for (size_t i = 0; i < names.size(); ++i) named.emplace(names[i], Tensor(results[i]));
    return named;
  }

  // Throws what any run would, such as the ops that it needs and the library lacks.
  void Check() const { detail::Call(AB_SignatureCheck, get()); }
  // Throws what a run would about the names, dtypes and shapes of these inputs.
  void Check(const NamedTensors& inputs) const {
    const detail::Feeds feeds(inputs);
    detail::Call(AB_SignatureCheckInputs, get(), feeds.names.data(), feeds.tensors.data(),
                 feeds.count);
  }

  // The program after each stage of compiling it for these inputs.
  std::string Explain(const NamedTensors& inputs) const {
    const detail::Feeds feeds(inputs);
    return detail::CallForText(AB_SignatureExplain, get(), feeds.names.data(), feeds.tensors.data(),
                               feeds.count);
  }

  // As StableHLO text, for inputs of these shapes.
  std::string ToStableHlo(const NamedTensors& inputs) const {
    const detail::Feeds feeds(inputs);
    return detail::CallForText(AB_SignatureToStableHlo, get(), feeds.names.data(),
                               feeds.tensors.data(), feeds.count);
  }

  // The program that runs for these inputs, in Graphviz's DOT language.
  std::string Draw(const NamedTensors& inputs) const {
    const detail::Feeds feeds(inputs);
    return detail::CallForText(AB_SignatureDraw, get(), feeds.names.data(), feeds.tensors.data(),
                               feeds.count);
  }

  const AB_Signature* get() const { return signature_.get(); }

 private:
  friend class Model;

  Signature(const std::shared_ptr<AB_Model>& model, const AB_Signature* signature)
      : signature_(model, signature),
        inputs_(detail::SpecsOf(signature, AB_SignatureInput)),
        outputs_(detail::SpecsOf(signature, AB_SignatureOutput)) {
    AddQuantization(inputs_, AB_SignatureInput);
    AddQuantization(outputs_, AB_SignatureOutput);
  }

  void AddQuantization(std::vector<TensorSpec>& specs,
                       const AB_TensorSpec* (*at)(const AB_Signature*, int)) const {
    for (int i = 0; TensorSpec & spec : specs) {
      const AB_Quantization found = AB_SignatureQuantization(get(), at(get(), i++));
      if (found.scale != 0) spec.quantization = found;
    }
  }

  std::shared_ptr<const AB_Signature> signature_;
  std::vector<TensorSpec> inputs_;
  std::vector<TensorSpec> outputs_;
};

// anabranch/model.h explains each.
struct ModelOptions {
  std::vector<std::string> tags{};
  int threads = 0;
  std::vector<std::string> outputs{};
  std::vector<std::string> disabled_passes{};
  bool is_restricted = false;
  double timeout_seconds = 0;
  bool (*is_interrupted)(void*) = nullptr;  // It is given null.
  std::vector<std::string> inputs{};
  bool keeps_state = false;
  std::string precision{};
  std::string device{};
  bool takes_any_shapes = false;
};

// A SavedModel, a TFLite model or a frozen graph. Copies are the same model.
class Model {
 public:
  explicit Model(const std::string& path, const ModelOptions& options = {}) {
    const detail::Owned<AB_ModelOptions, AB_DeleteModelOptions> owned(
        detail::Allocated(AB_NewModelOptions()));
    AB_ModelOptions* chosen = owned.get();
    AB_ModelOptionsSetThreads(chosen, options.threads);
    AB_ModelOptionsSetRestricted(chosen, options.is_restricted);
    AB_ModelOptionsSetTimeout(chosen, std::llround(std::ceil(options.timeout_seconds * 1e3)));
    AB_ModelOptionsSetInterrupt(chosen, options.is_interrupted, nullptr);
    for (const std::string& tag : options.tags) AB_ModelOptionsAddTag(chosen, tag.c_str());
    for (const std::string& name : options.outputs) AB_ModelOptionsAddOutput(chosen, name.c_str());
    for (const std::string& name : options.inputs) AB_ModelOptionsAddInput(chosen, name.c_str());
    AB_ModelOptionsSetKeepState(chosen, options.keeps_state);
    AB_ModelOptionsSetAnyShapes(chosen, options.takes_any_shapes);
    AB_ModelOptionsSetDevice(chosen, options.device.c_str());
    if (!options.precision.empty())
      detail::Call(AB_ModelOptionsSetPrecision, chosen, options.precision.c_str());
    for (const std::string& pass : options.disabled_passes) {
      detail::Call(AB_ModelOptionsDisablePass, chosen, pass.c_str());
    }
    model_.reset(detail::Call(AB_LoadModel, path.c_str(), chosen), AB_DeleteModel);
  }

  // Takes over a model of the C API.
  static Model Adopt(AB_Model* model) { return {model, AB_DeleteModel}; }

  std::string path() const { return AB_ModelPath(get()); }
  std::string device() const { return AB_ModelDevice(get()); }
  bool has_recurrent_state() const { return AB_ModelHasRecurrentState(get()); }
  void ResetState() const { detail::Call(AB_ModelResetState, get()); }

  // With no name, "serving_default" or the only one.
  Signature signature(const std::string& name = "") const {
    return {model_, detail::Call(AB_ModelFindSignature, get(), name.c_str())};
  }

  std::vector<Signature> signatures() const {
    std::vector<Signature> all;
    for (int i = 0; i < AB_ModelNumSignatures(get()); ++i) {
      all.push_back({model_, AB_ModelSignature(get(), i)});
    }
    return all;
  }

  std::vector<TensorSpec> variables() const { return detail::SpecsOf(get(), AB_ModelVariable); }

  // By their place in variables(). Writing changes no file.
  Tensor ReadVariable(int index) const {
    return Tensor(detail::Call(AB_ModelReadVariable, get(), index));
  }
  void WriteVariable(int index, const Tensor& value) const {
    detail::Call(AB_ModelWriteVariable, get(), index, value.get());
  }
  std::vector<bool> trainable() const {
    const auto count = static_cast<size_t>(AB_ModelNumVariables(get()));
    const auto flags = std::make_unique<bool[]>(count);
    detail::Call(AB_ModelTrainableVariables, get(), flags.get());
    std::vector<bool> all(flags.get(), flags.get() + count);
    return all;
  }

  // Writes a SavedModel with the variables as they are now, to any folder but the model's own.
  void Save(const std::string& folder) const { detail::Call(AB_SaveModel, get(), folder.c_str()); }

  // The ops anywhere in the model that the library lacks.
  std::vector<std::string> missing_ops() const {
    const std::string lines = detail::CallForText(AB_ModelMissingOps, get());
    std::vector<std::string> names;
    for (size_t begin = 0; begin < lines.size(); begin += names.back().size() + 1) {
      names.push_back(lines.substr(begin, lines.find('\n', begin) - begin));
    }
    return names;
  }

  const AB_Model* get() const { return model_.get(); }

 private:
  Model(AB_Model* model, void (*release)(AB_Model*)) : model_(model, release) {}

  std::shared_ptr<AB_Model> model_;
};

}  // namespace anabranch
