
#include <algorithm>
#include <filesystem>

#include "base/os/program.h"
#include "cli/inputs.h"
#include "cli/progress.h"
#include "cli/runner.h"
#include "cli/summary.h"
#include "data/formats/open.h"
#include "data/read/columns.h"
#include "data/run/batcher.h"
#include "data/run/scores.h"

namespace anabranch::cli {
namespace {

// --softmax, --top and --labels.
class Scoring {
 public:
  Scoring(const RunArguments& arguments, const Model& model, Metadata metadata)
      : softmax_(arguments.softmax), top_(arguments.top), notes_(arguments.input.reading.notes) {
    if (!arguments.labels.empty()) {
      labels_ = ReadClassNames(arguments.labels);
      if (labels_.empty())
        throw BadInput("{} has no labels. Write one on each line.", arguments.labels);
      top_ = std::max<int64_t>(top_, 1);
    } else if (top_ > 0) {
      for (auto& [output, list] : metadata.classes) own_labels_.push_back(std::move(list));
      if (const std::string path = FindOwnLabels(model); !path.empty())
        own_labels_.push_back({path, ReadClassNames(path)});
    }
    value_labels_ = std::move(metadata.values);
  }

  bool picks_classes() const { return top_ > 0; }

  Results Apply(Results results) {
    if (softmax_) results = Softmax(std::move(results), notes_);
    if (!own_labels_.empty()) TryOwnLabels(results);
    return WithValueLabels(top_ > 0 ? TopClasses(results, top_, labels_) : results, value_labels_);
  }

 private:
  void TryOwnLabels(const Results& results) {
    for (const LabelList& list : std::exchange(own_labels_, {})) {
      const auto fits = [&](const Result& output) {
        return CountClasses(output, results.rows) == std::ssize(list.names);
      };
      if (!list.names.empty() && std::ranges::any_of(results.outputs, fits)) {
        labels_ = list.names;
        return notes_.Say("the classes' names are from " + list.origin);
      }
      notes_.Say(fmt::format("{} is not used, as no output has {} classes", list.origin,
                             list.names.size()));
    }
  }

  bool softmax_;
  int64_t top_;
  Notes notes_;
  std::vector<std::string> labels_;
  std::vector<LabelList> own_labels_;  // The first that fits is taken.
  std::map<std::string, LabelList> value_labels_;
};

bool ReadsStandardInput(const InputArguments& input) {
  return std::ranges::any_of(
      input.files, [](const std::string& file) { return file == "-" || file.ends_with("=-"); });
}

// Empty for a summary.
std::string FormatOf(const RunArguments& arguments, const std::string& ending, bool wants_rows) {
  if (!arguments.format.empty() && !ending.empty() && arguments.format != ending)
    throw BadInput("--format {} does not suit --output {}", arguments.format, arguments.output);
  if (!arguments.format.empty() || !ending.empty())
    return ending.empty() ? arguments.format : ending;
  if (wants_rows || arguments.output == "-") return "csv";
  if (!arguments.output.empty()) return "npy";
  if (!arguments.input.reading.keep.empty()) return "csv";
  if (ReadsStandardInput(arguments.input))
    arguments.input.reading.notes.Say(
        "a summary comes at the input's end. With --format csv or jsonl, each row is answered at "
        "once.");
  return "";
}

SinkPtr OpenSink(const RunArguments& arguments, const Signature& signature, bool wants_rows) {
  const std::filesystem::path output = arguments.output == "-" ? "" : arguments.output;
  const std::string ending = Lowered(output.extension().string());
  const bool is_file = ending == ".csv" || ending == ".jsonl" || ending == ".parquet";
  const std::string format = FormatOf(arguments, is_file ? ending.substr(1) : "", wants_rows);
  if (format.empty()) return SummarySink();
  if (format == "npy" && output.empty()) throw BadInput("--format npy needs --output DIR");
  if (format == "parquet" && output.empty() && os::IsTerminal(stdout))
    throw BadInput("--format parquet needs --output FILE.parquet");
  if (const std::string folder = (is_file ? output.parent_path() : output).string();
      !folder.empty())
    MakeFolder(folder);
  const Notes& notes = arguments.input.reading.notes;
  if (format == "npy") return NpySink(output.string(), notes);
  const std::string stem =
      signature.outputs().size() == 1 ? FileStem(signature.outputs()[0].name) : "outputs";
  const std::string path =
      (is_file || output.empty() ? output : output / (stem + "." + format)).string();
  return (format == "csv" ? CsvSink : format == "jsonl" ? JsonLinesSink : ParquetSink)(path, notes);
}

void TellOfState(const Runner& runner, const RunArguments& arguments) {
  const bool keeps_state = arguments.model.options.keeps_state;
  if (keeps_state == runner.model().has_recurrent_state()) return;
  arguments.input.reading.notes.Say(
      keeps_state ? "the model has no recurrent state for --keep-state to keep"
                  : "the model's recurrent state starts at zero in each call. If the rows are one "
                    "stream, add --keep-state.");
}

}  // namespace

void Run(const RunArguments& arguments) {
  os::CatchInterrupts();
  ModelArguments model = arguments.model;
  model.options.is_interrupted = [](void*) { return os::IsInterrupted(); };
  const Runner runner(model);
  TellOfState(runner, arguments);
  SourceOptions reading = ReadingFor(runner.signature(), arguments.input);
  Metadata metadata = ReadMetadata(runner.model().path(), reading.notes);
  reading.may_resize = metadata.is_tflite;
  reading.normalizations = metadata.normalizations;
  reading.waits = arguments.batch_size > 0 || model.options.keeps_state;
  const SourcePtr source = OpenInputs(runner.signature(), arguments.input.files, reading);
  Scoring scoring(arguments, runner.model(), std::move(metadata));
  const SinkPtr sink = OpenSink(arguments, runner.signature(), scoring.picks_classes());

  Batcher batcher(runner.signature(), *source, reading,
                  {.batch_size = arguments.batch_size,
                   .keeps_state = model.options.keeps_state,
                   .device = runner.device()});
  // Lines on a terminal show progress by themselves.
  const bool shows_bar =
      !arguments.output.empty() || !os::IsTerminal(stdout) ||
      (arguments.format.empty() && !scoring.picks_classes() && reading.keep.empty());
  ProgressBar bar;
  int64_t rows = -1;
  while (const std::optional<Batch> batch = NextGood(*source, batcher.rows(), reading)) {
    if (os::IsInterrupted()) throw Error(TF_CANCELLED, "interrupted");
    if (rows < 0) RequireKept(batch->sidecar, reading.keep, "--keep");
    batcher.Run(*batch, [&](const Results& results) {
      sink->Add(scoring.Apply(results));
      rows = std::max<int64_t>(rows, 0) + results.rows;
    });
    if (shows_bar && batcher.rows() != kAllRows)
      bar.Show(source->progress(), fmt::format("{} rows", rows));
  }
  bar.Erase();
  if (rows < 0)
    throw BadInput("the input has no {}rows", reading.notes.skipped() > 0 ? "good " : "");
  std::vector<std::vector<std::string>> written;
  for (const auto& [path, contents] : sink->Finish()) written.push_back({path, contents});
  PrintTable(written, "<<");
}

}  // namespace anabranch::cli
