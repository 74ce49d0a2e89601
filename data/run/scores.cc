#include "data/run/scores.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "data/read/quantizer.h"

namespace anabranch::data {
namespace {

Tensor RealScores(const Result& output) {
  return output.quantization ? Dequantize(output.value, *output.quantization) : output.value;
}

bool AreProbabilities(const Tensor& scores) {
  const Tensor floats = Converted(scores, TF_FLOAT);
  const std::span<const float> first = floats.values<float>().first(scores.shape().back());
  return std::ranges::min(first) >= 0 &&
         std::abs(std::reduce(first.begin(), first.end()) - 1) < 0.02F;
}

}  // namespace

Results Softmax(Results results, const Notes& notes) {
  bool has_scores = false;
  for (Result& output : results.outputs) {
    const Shape shape = output.value.shape();
    if (!output.has_rows || shape.size() < 2 || shape.back() < 2 ||
        !(IsFloating(output.value.dtype()) || output.quantization))
      continue;
    const Tensor scores = RealScores(output);
    if (scores.size() > 0 && AreProbabilities(scores))
      notes.Say(fmt::format("'{}' seems to be probabilities already, which --softmax flattens",
                            output.name));
    output = {output.name, Apply(HelperContext(), "Softmax", {scores}).Resolve(), true};
    has_scores = true;
  }
  if (!has_scores) throw BadInput("--softmax needs an output with several scores in each row");
  return results;
}

int64_t CountClasses(const Result& output, int64_t rows) {
  const Shape shape = output.value.shape();
  const TF_DataType dtype = output.value.dtype();
  const bool is_real =
      IsFloating(dtype) || output.quantization || dtype == TF_INT8 || dtype == TF_UINT8;
  return output.has_rows && is_real && shape.size() > 1 && shape.back() > 1 &&
                 output.value.size() == rows * shape.back()
             ? shape.back()
             : 0;
}

Results TopClasses(const Results& results, int64_t count, const std::vector<std::string>& labels) {
  const auto classes_of = [&](const Result& output) { return CountClasses(output, results.rows); };
  const auto is_scores = [&](const Result& output) {
    return classes_of(output) > 0 && (labels.empty() || classes_of(output) == std::ssize(labels));
  };
  const auto scored = std::ranges::count_if(results.outputs, is_scores);
  if (scored == 0) {
    const Result& likeliest = *std::ranges::max_element(results.outputs, {}, classes_of);
    if (classes_of(likeliest) > 0)
      throw BadInput("--labels has {} labels, but '{}' has {} classes", labels.size(),
                     likeliest.name, classes_of(likeliest));
    throw BadInput("--top needs an output with a score for each class, but '{}' is {}",
                   likeliest.name, ToString(likeliest.value));
  }
  Results top{results.rows, {}, results.sidecar};
  for (const Result& output : results.outputs) {
    if (!is_scores(output)) {
      if (output.has_rows) top.outputs.push_back(output);
      continue;
    }
    const Handles best =
        Op(HelperContext(), "TopKV2")
            .Input(Reshaped(RealScores(output), {results.rows, classes_of(output)}))
            .Input(Tensor::Scalar(static_cast<int32_t>(std::min(count, classes_of(output)))))
            .RunAll(2);
    Tensor classes = best[1].Resolve();
    if (!labels.empty()) {
      std::vector<std::string> names;
      for (const int32_t index : classes.values<int32_t>()) names.push_back(labels[index]);
      classes = Tensor::Of(classes.shape(), names);
    }
    const std::string prefix = scored == 1 ? "" : output.name + "_";
    top.outputs.push_back({prefix + "label", classes, true});
    top.outputs.push_back({prefix + "score", best[0].Resolve(), true});
  }
  return top;
}

Results WithValueLabels(Results results, const std::map<std::string, LabelList>& lists) {
  for (auto output = results.outputs.begin(); output != results.outputs.end(); ++output) {
    const auto list = lists.find(output->name);
    if (list == lists.end() || output->value.dtype() == TF_STRING) continue;
    const std::vector<std::string>& names = list->second.names;
    const Tensor numbers = Converted(RealScores(*output), TF_DOUBLE);
    std::vector<std::string> labels;
    for (const double number : numbers.values<double>()) {
      const double index = std::rint(number);
      const bool has_name = index >= 0 && index < static_cast<double>(names.size());
      labels.push_back(has_name ? names[static_cast<size_t>(index)] : fmt::format("{}", number));
    }
    output = results.outputs.insert(
        output + 1,
        {output->name + "_label", Tensor::Of(numbers.shape(), labels), output->has_rows});
  }
  return results;
}

std::string FindOwnLabels(const Model& model) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path path = model.path();
  const fs::path folder = fs::is_directory(path, ignored) ? path : path.parent_path();
  for (const char* inner : {"", "assets", "assets.extra"}) {
    // A link could show a stranger's model any file of the user's.
    const fs::path file = folder / inner / "labels.txt";
    if (fs::is_regular_file(fs::symlink_status(file, ignored))) return file.string();
  }
  return "";
}

}  // namespace anabranch::data
