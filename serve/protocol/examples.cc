#include "serve/protocol/examples.h"

#include <algorithm>

#include "serve/models/report.h"
#include "serve/protocol/tensor_proto.h"

namespace anabranch::serve {
namespace {

// Null if the signature does not have it.
const Tensor* TableOf(const NamedTensors& outputs, const char* name, TF_DataType dtype,
                      int64_t rows) {
  const auto found = outputs.find(name);
  if (found == outputs.end()) return nullptr;
  const Shape shape = found->second.shape();
  if (found->second.dtype() == dtype && shape.size() == 2 && shape[0] == rows)
    return &found->second;
  throw BadInput("to classify, the output '{}' must be {}[{},?], but is {}", name,
                 AB_DataTypeName(dtype), rows, ToString(found->second));
}

}  // namespace

Tensor Serialized(const api::Input& input, size_t room) {
  const auto& examples = input.has_example_list() ? input.example_list().examples()
                                                  : input.example_list_with_context().examples();
  if (examples.empty()) throw BadInput("the request has no examples");
  // Messages that are joined are merged, and the later one's features count.
  const std::string context = input.example_list_with_context().context().SerializeAsString();
  TakeRoom(room, examples.size(), context.size() + sizeof(TF_TString));
  std::vector<std::string> texts;
  for (const tensorflow::Example& example : examples)
    texts.push_back(context + example.SerializeAsString());
  return Tensor::Of({examples.size()}, texts);
}

Inference OnExamples(const Version& version, const std::string& signature, std::string_view method,
                     const Tensor& examples) {
  const Endpoint& endpoint = version.endpoint(signature, TF_INVALID_ARGUMENT);
  const std::string name = Quoted(endpoint.name());
  if (version.checks_method_names && endpoint.method_name() != method)
    throw BadInput("the signature {} is for {}, not {}", name, endpoint.method_name(), method);
  const bool classifies = method == kClassifyMethod;
  std::vector<std::string> outputs = endpoint.output_names();
  std::erase_if(outputs, [&](const std::string& output) {
    return classifies ? output != "classes" && output != "scores" : output != "outputs";
  });
  const std::vector<TensorSpec>& inputs = endpoint.signature().inputs();
  if (inputs.size() != 1 || inputs[0].name != "inputs" || outputs.empty()) {
    throw BadInput(
        "for {}, a signature takes 'inputs' and gives {}. {} takes {} and gives {}: use predict.",
        method, classifies ? "'classes' or 'scores'" : "'outputs'", name, data::NamesOf(inputs),
        data::NamesOf(endpoint.signature().outputs()));
  }
  return {&endpoint, {{"inputs", examples}}, std::move(outputs)};
}

api::ClassificationResult ClassesOf(const NamedTensors& outputs, int64_t count) {
  const Tensor* classes = TableOf(outputs, "classes", TF_STRING, count);
  const Tensor* scores = TableOf(outputs, "scores", TF_FLOAT, count);
  if (classes != nullptr && scores != nullptr && classes->shape() != scores->shape())
    throw BadInput("the classes are {}, but the scores {}", ToString(*classes), ToString(*scores));
  const int64_t columns = outputs.begin()->second.shape()[1];
  const auto labels = classes == nullptr ? std::vector<std::string>() : classes->strings();
  api::ClassificationResult result;
  for (int64_t row = 0; row < count; ++row) {
    api::Classifications& list = *result.add_classifications();
    for (int64_t i = row * columns; i < (row + 1) * columns; ++i) {
      api::Class& each = *list.add_classes();
      if (classes != nullptr) each.set_label(labels[i]);
      if (scores != nullptr) each.set_score(scores->values<float>()[i]);
    }
  }
  return result;
}

api::RegressionResult RegressionsOf(const NamedTensors& outputs, int64_t count) {
  const Tensor& values = outputs.at("outputs");
  if (values.dtype() != TF_FLOAT ||
      (values.shape() != Shape{count} && values.shape() != Shape{count, 1})) {
    throw BadInput("to regress, 'outputs' must be float[{0}] or float[{0},1], but is {1}", count,
                   ToString(values));
  }
  api::RegressionResult result;
  for (const float value : values.values<float>()) result.add_regressions()->set_value(value);
  return result;
}

}  // namespace anabranch::serve
