#include "results/sink.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "data/fitting.h"

namespace anabranch::cli {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  std::error_code ignored;
  // A device or a pipe cannot be replaced.
  if (!std::filesystem::is_other(path_, ignored))
    temporary_ = fmt::format("{}.partial-{}", path_, getpid());
  file_ = temporary_.empty() ? std::fopen(path_.c_str(), "wbe")
                             : std::fopen(temporary_.c_str(), "wbxe");
  Check(file_ != nullptr);
}

OutputFile::~OutputFile() {
  if (file_ != stdout && file_ != nullptr) std::fclose(file_);
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void OutputFile::Check(bool succeeded) const {
  if (!succeeded)
    throw Error(TF_UNKNOWN,
                fmt::format("cannot write {}: {}", path_.empty() ? "to the standard output" : path_,
                            std::strerror(errno)));
}

void OutputFile::Write(std::string_view bytes) {
  Check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
}

void OutputFile::Rewind() { Check(std::fseek(file_, 0, SEEK_SET) == 0); }

void OutputFile::Commit() {
  Check(file_ == stdout ? std::fflush(file_) == 0
                        : std::fclose(std::exchange(file_, nullptr)) == 0);
  Check(temporary_.empty() || std::rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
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

}  // namespace anabranch::cli
