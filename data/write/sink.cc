#include "data/write/sink.h"

#include <algorithm>

#include "data/read/fitting.h"

namespace anabranch::data {

void Growth::Add(const Result& output) {
  const Shape shape = output.value.shape();
  if (!shape_) {
    shape_ = shape;
  } else if (!std::equal(shape.begin() + 1, shape.end(), shape_->begin() + 1, shape_->end())) {
    throw BadInput("the rows of '{}' differ in shape: {} after {}. Use --format jsonl.",
                   output.name, ToString(shape), ToString(*shape_));
  } else {
    shape_->front() += shape.front();
  }
}

std::string FileStem(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return c == '/' || c < ' '; }, '_');
  return name;
}

Results TopClasses(const Results& results, int64_t count, const std::vector<std::string>& labels) {
  const auto classes_of = [&](const Result& output) -> int64_t {
    const Shape shape = output.value.shape();
    const bool is_real = IsFloating(output.value.dtype()) || output.value.dtype() == TF_INT8 ||
                         output.value.dtype() == TF_UINT8;
    return output.has_rows && is_real && shape.size() > 1 && shape.back() > 1 &&
                   output.value.size() == results.rows * shape.back()
               ? shape.back()
               : 0;
  };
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
  Results top{results.rows, {}, results.files};
  for (const Result& output : results.outputs) {
    if (!is_scores(output)) {
      if (output.has_rows) top.outputs.push_back(output);
      continue;
    }
    const Handles best =
        Op(HelperContext(), "TopKV2")
            .Input(Reshaped(output.value, {results.rows, classes_of(output)}))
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

}  // namespace anabranch::data
