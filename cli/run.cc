#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/runner.h"
#include "cli/summary.h"
#include "data/read/fitting.h"
#include "data/write/sink.h"

namespace anabranch::cli {
namespace {

constexpr int64_t kAllRows = INT64_MAX;

// Runs batches of any size on a model that may want one size, or no batches at all.
class Batcher {
 public:
  Batcher(const Runner& runner, const Source& source, const RunArguments& arguments)
      : runner_(runner), is_unbatched_(source.is_unbatched()) {
    // Enough rows to hide the cost of a call, and few enough to stay in memory.
    constexpr double kElementsAtATime = 1 << 20;
    constexpr int64_t kMostRows = 2048;
    double row_size = 1;
    for (const TensorSpec& input : runner.signature().inputs()) {
      if (!input.shape || input.shape->empty()) continue;
      if (input.shape->front() > 0) fixed_rows_ = input.shape->front();
      row_size +=
          std::accumulate(input.shape->begin() + 1, input.shape->end(), 1.0,
                          [](double size, int64_t dim) { return size * (dim < 0 ? 256 : dim); });
    }
    fixed_rows_ *= runner.replicas();
    const auto usual = std::max<int64_t>(
        runner.replicas(), std::min(kMostRows, static_cast<int64_t>(kElementsAtATime / row_size)));
    rows_ = arguments.batch_size > 0 ? arguments.batch_size : source.is_arrays() ? kAllRows : usual;
    if (fixed_rows_ > 0 && rows_ != kAllRows) rows_ = fixed_rows_;
    if (is_unbatched_) rows_ = 1;
  }

  int64_t rows() const { return rows_; }

  // Whole arrays of more rows than the model takes are run in parts.
  void Run(const Batch& batch, const std::function<void(const Results&)>& take) {
    const int64_t rows = RowsOf(batch.tensors);
    if (rows_ != kAllRows || fixed_rows_ == 0 || rows <= fixed_rows_ || FitsAsItIs(batch.tensors))
      return take(RunOnce(batch.tensors, rows, batch.files));
    rows_ = fixed_rows_;
    for (int64_t begin = 0; begin < rows; begin += fixed_rows_) {
      const int64_t end = std::min(rows, begin + fixed_rows_);
      take(RunOnce(SliceRows(batch.tensors, begin, end), end - begin, {}));
    }
  }

 private:
  // Zero if the inputs do not have rows in common.
  static int64_t RowsOf(const NamedTensors& inputs) try {
    return CountRows(inputs);
  } catch (const Error&) {
    return 0;
  }

  bool FitsAsItIs(const NamedTensors& inputs) const try {
    runner_.signature().Check(inputs);
    return true;
  } catch (const Error&) {
    return false;
  }

  Results RunUnbatched(NamedTensors inputs, const std::vector<std::string>& files) const {
    for (auto& [name, tensor] : inputs) {
      const Shape shape = tensor.shape();
      const std::optional<Shape>& wanted =
          std::ranges::find(runner_.signature().inputs(), name, &TensorSpec::name)->shape;
      if (wanted && wanted->size() < shape.size())
        tensor = Reshaped(tensor, Shape(shape.begin() + 1, shape.end()));
    }
    Results results{1, {}, files};
    for (const auto& [name, value] : runner_.signature().Run(inputs))
      results.outputs.push_back({name, Reshaped(value, WithRows(1, value.shape())), true});
    return results;
  }

  Results RunOnce(NamedTensors inputs, int64_t rows, const std::vector<std::string>& files) {
    if (is_unbatched_) return RunUnbatched(inputs, files);
    // A short batch is filled up with its last row.
    const int64_t run_rows =
        rows > 0 && rows < fixed_rows_ && (runner_.replicas() > 1 || !FitsAsItIs(inputs))
            ? fixed_rows_
            : rows;
    std::vector<int64_t> order;
    for (int64_t i = 0; i < run_rows && run_rows > rows; ++i)
      order.push_back(std::min(i, rows - 1));
    for (auto& [name, tensor] : inputs) tensor = order.empty() ? tensor : GatherRows(tensor, order);

    const Part part{run_rows, runner_.Run(inputs)};
    Results results{rows, {}, files};
    for (const TensorSpec& output : runner_.signature().outputs()) {
      Tensor value = part.outputs.at(output.name);
      const bool has_rows = (rows > 0 || rows_ != kAllRows) &&
                            detail::FollowsRows(runner_.signature(), output, {&part, 1});
      const auto [first, is_first] =
          first_.try_emplace(output.name, Result{output.name, value, has_rows});
      if (!is_first && !(has_rows && first->second.has_rows)) RequireSame(first->second, value);
      if (first->second.has_rows && run_rows > rows)
        value = SliceRows(value, 0, value.shape()[0] / run_rows * rows);
      results.outputs.push_back({output.name, value, first->second.has_rows});
    }
    // With nothing to share out, the outputs are one row.
    if (std::ranges::none_of(results.outputs, &Result::has_rows) && rows_ == kAllRows)
      results.rows = 1;
    return results;
  }

  static void RequireSame(const Result& first, const Tensor& value) {
    if (!first.has_rows && first.value == value) return;
    throw BadInput(
        "the output '{}' ({}) does not have its own rows for each row of the inputs, so its parts "
        "cannot be joined. Run all the rows at once, with --batch-size.",
        first.name, ToString(value));
  }

  const Runner& runner_;
  bool is_unbatched_;
  int64_t fixed_rows_ = 0;
  int64_t rows_ = 0;
  std::map<std::string, Result> first_;
};

std::vector<std::string> ReadLabelNames(const std::string& path) {
  std::vector<std::string> labels;
  if (path.empty()) return labels;
  LineStream lines{ByteStream(path)};
  for (std::string line; lines.Next(line);) labels.emplace_back(Trimmed(line));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) throw BadInput("{} has no labels. Write one on each line.", path);
  return labels;
}

SinkPtr OpenSink(const RunArguments& arguments, const Signature& signature, bool is_top) {
  const std::filesystem::path output = arguments.output == "-" ? "" : arguments.output;
  const std::string ending = Lowered(output.extension().string());
  const bool is_file = ending == ".csv" || ending == ".jsonl";
  std::string format = arguments.format;
  if (format.empty())
    format = is_file                             ? ending.substr(1)
             : is_top || arguments.output == "-" ? "csv"
             : output.empty()                    ? ""
                                                 : "npy";
  if (format.empty()) return SummarySink();
  if (is_file && "." + format != ending)
    throw BadInput("--format {} does not suit --output {}", format, output.string());
  if (format == "npy" && output.empty()) throw BadInput("--format npy needs --output DIR");
  if (const std::string folder = is_file ? output.parent_path() : output; !folder.empty())
    MakeFolder(folder);
  if (format == "npy") return NpySink(output);
  const std::string stem =
      signature.outputs().size() == 1 ? FileStem(signature.outputs()[0].name) : "outputs";
  const std::string path = is_file || output.empty() ? output : output / (stem + "." + format);
  return format == "csv" ? CsvSink(path) : JsonLinesSink(path);
}

}  // namespace

void Run(const RunArguments& arguments) {
  CatchInterrupts();
  ModelArguments model = arguments.model;
  model.options.is_interrupted = [](void*) { return IsInterrupted(); };
  const Runner runner(model);
  const SourcePtr source = OpenInputs(runner.signature(), arguments.inputs, arguments.reading);
  const std::vector<std::string> labels = ReadLabelNames(arguments.labels);
  const int64_t top = arguments.top == 0 && !labels.empty() ? 1 : arguments.top;
  const SinkPtr sink = OpenSink(arguments, runner.signature(), top > 0);

  Batcher batcher(runner, *source, arguments);
  // Lines on a terminal show progress by themselves.
  const bool shows_bar = !arguments.output.empty() || (arguments.format.empty() && top == 0) ||
                         isatty(STDOUT_FILENO) == 0;
  ProgressBar bar;
  int64_t rows = -1;
  while (const std::optional<Batch> batch = source->Next(batcher.rows())) {
    if (IsInterrupted()) throw Error(TF_CANCELLED, "interrupted");
    batcher.Run(*batch, [&](const Results& results) {
      sink->Add(top > 0 ? TopClasses(results, top, labels) : results);
      rows = std::max<int64_t>(rows, 0) + results.rows;
    });
    if (shows_bar && batcher.rows() != kAllRows)
      bar.Show(source->progress(), fmt::format("{} rows", rows));
  }
  bar.Erase();
  if (rows < 0) throw BadInput("the input has no rows");
  std::vector<std::vector<std::string>> written;
  for (const auto& [path, contents] : sink->Finish()) written.push_back({path, contents});
  PrintTable(written, "<<");
}

}  // namespace anabranch::cli
