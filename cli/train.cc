
#include <filesystem>

#include "base/os/program.h"
#include "cli/cluster.h"
#include "cli/inputs.h"
#include "cli/launcher.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "data/formats/open.h"
#include "data/run/scores.h"
#include "data/tune/history.h"
#include "data/tune/tuning.h"

namespace anabranch::cli {
namespace {

namespace fs = std::filesystem;

std::string Describe(const EpochResult& result) {
  std::string text = fmt::format("loss {:.4f}", result.loss);
  if (!std::isnan(result.accuracy))
    text += fmt::format("  accuracy {:.2f}%", 100 * result.accuracy);
  if (!std::isnan(result.validation_loss))
    text += fmt::format("  validation loss {:.4f}", result.validation_loss);
  if (!std::isnan(result.validation_accuracy))
    text += fmt::format("  accuracy {:.2f}%", 100 * result.validation_accuracy);
  return text;
}

Material OpenMaterial(const TrainArguments& arguments, const Signature& signature,
                      SourceOptions reading, const std::vector<std::string>& files,
                      const std::string& labels) {
  if (!labels.empty()) reading.keep.clear();
  Material material{OpenInputs(signature, files, reading)};
  if (!files.empty()) material.name = files.front();
  if (labels.empty()) return material;
  material.labels = OpenLabels(labels, arguments.label_columns, reading);
  material.name_of_labels = labels;
  return material;
}

std::vector<std::string> ClassNamesIn(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? ReadClassNames(path.string())
                                            : std::vector<std::string>();
}

void WriteProgress(const fs::path& folder, const FitProgress& progress) {
  WriteHistory((folder / "history.csv").string(), progress.history);
  WriteLossCurve((folder / "history.svg").string(), progress.history);
}

// Returns the checkpoint's prefix.
std::string CheckOutputFolder(const TrainArguments& arguments) {
  const fs::path folder = arguments.output_folder;
  const fs::path model = arguments.model.path;
  std::error_code ignored;
  if (fs::equivalent(folder,
                     fs::is_directory(model, ignored) ? model : fs::absolute(model).parent_path(),
                     ignored) &&
      fs::exists(folder / "saved_model.pb")) {
    throw BadInput(
        "--output is the model's own folder. Choose another, so that the model stays as it is.");
  }
  const std::string prefix = (folder / "training" / "state").string();
  const bool has_state = fs::exists(prefix + ".index", ignored);
  if (arguments.fit.resume && !has_state)
    throw BadInput("{} holds no training to resume. Leave out --resume.", folder.string());
  if (!arguments.fit.resume && (has_state || fs::exists(folder / "saved_model.pb", ignored))) {
    throw BadInput("{} holds a model or a training already. Choose another folder{}.",
                   folder.string(), has_state ? ", or add --resume" : "");
  }
  return prefix;
}

// Two trainings in one folder would overwrite each other's work.
os::File LockOutputFolder(const TrainArguments& arguments) {
  MakeFolder(arguments.output_folder);
  os::File folder = os::File::FolderLock(arguments.output_folder.c_str(), false);
  if (!folder && errno == EWOULDBLOCK)
    throw BadInput("another training is writing to {}. Choose another folder.",
                   arguments.output_folder);
  CheckOutputFolder(arguments);  // One may have ended meanwhile.
  return folder;
}

Tuning Prepare(const TrainArguments& arguments, const Model& model, const Placement& placement,
               bool uses_mpi) {
  const Signature signature = model.signature(arguments.model.signature);
  TuneOptions options{arguments.trainer, arguments.has_new_head, arguments.class_weights};
  options.trainer.signature = arguments.model.signature;
  options.trainer.group.uses_mpi = uses_mpi;
  if (!arguments.has_new_head) options.own_classes = ClassNamesIn(FindOwnLabels(model));
  if (arguments.fit.resume)
    options.resumed_classes = ClassNamesIn(fs::path(arguments.output_folder) / "labels.txt");
  options.reading = ReadingFor(signature, arguments.input);
  options.reading.keep = arguments.label_columns;
  ProgressBar bar;
  options.on_read = [&](double done, int64_t rows) {
    bar.Show(done, fmt::format("{} rows read", rows));
  };
  Material training =
      OpenMaterial(arguments, signature, options.reading, arguments.input.files, arguments.labels);
  Material validation;
  if (!arguments.validation.empty())
    validation = OpenMaterial(arguments, signature, options.reading, arguments.validation,
                              arguments.validation_labels);
  return {model,
          placement.context,
          placement.device,
          std::move(training),
          std::move(validation),
          std::move(options)};
}

FitProgress FitAndShow(const Tuning& tuning, FitOptions fit, const fs::path& folder) {
  ProgressBar bar;
  fit.on_step = [&](const FitProgress& progress) {
    const int64_t epoch = (progress.step - 1) / progress.steps_per_epoch + 1;
    const std::string line =
        fmt::format("epoch {}/{}  {}", epoch, fit.epochs, Describe(progress.current));
    if (progress.step % progress.steps_per_epoch == 0) {
      bar.Erase();
      fmt::print("{}\n", line);
      std::fflush(stdout);
      WriteProgress(folder, progress);
    } else {
      bar.Show(static_cast<double>(progress.step) / static_cast<double>(progress.steps), line);
    }
    return !os::IsInterrupted();
  };
  os::CatchInterrupts();
  return tuning.Fit(fit);
}

}  // namespace

void Train(const TrainArguments& arguments) {
  const fs::path folder = arguments.output_folder;
  FitOptions fit = arguments.fit;
  fit.checkpoint = CheckOutputFolder(arguments);
  const bool may_join = !arguments.is_alone && arguments.model.cluster.file.empty();
  const std::optional<int> rank = may_join ? JoinLaunchedProcesses() : std::nullopt;
  fit.writes_checkpoint = rank.value_or(0) == 0;
  const Model model(arguments.model.path, arguments.model.options);
  const Placement placement(arguments.model, model);
  const Tuning tuning = Prepare(arguments, model, placement, rank.has_value());
  arguments.input.reading.notes.Finish();
  if (!fit.writes_checkpoint) {
    tuning.Fit(fit);
    return;
  }
  const os::File lock = LockOutputFolder(arguments);
  const auto write_classes = [&] {
    if (!tuning.classes().empty())
      WriteClassNames((folder / "labels.txt").string(), tuning.classes());
  };
  // A run that resumes may yet be refused, and must then leave all as it was.
  if (!fit.resume) write_classes();
  const FitProgress end = FitAndShow(tuning, fit, folder);
  if (end.step < end.steps) {
    throw Error(TF_CANCELLED,
                fmt::format("stopped and saved after step {} of {}. Add --resume to go on.",
                            end.step, end.steps));
  }
  if (std::ssize(end.history) < fit.epochs)
    fmt::print("stopped early: the validation loss was least in epoch {}\n", end.best_epoch);
  if (fit.keeps_best) fmt::print("kept the weights of epoch {}\n", end.best_epoch);
  WriteProgress(folder, end);
  tuning.Commit().Save(arguments.output_folder);
  write_classes();
  fmt::print("wrote {}\n", Printable(arguments.output_folder));
}

}  // namespace anabranch::cli
