#include <dirent.h>
#include <sys/file.h>

#include <filesystem>

#include "cli/cluster.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/launcher.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "data/write/sink.h"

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

void WriteHistory(const fs::path& path, const std::vector<EpochResult>& history) {
  std::string text = "epoch,loss,accuracy,validation_loss,validation_accuracy\n";
  for (int epoch = 0; const EpochResult& e : history) {
    text += std::to_string(++epoch);
    for (const double x : {e.loss, e.accuracy, e.validation_loss, e.validation_accuracy})
      text += std::isnan(x) ? "," : fmt::format(",{:.7g}", x);
    text += '\n';
  }
  OutputFile file(path);
  file.Write(text);
  file.Commit();
}

Tensor ReadLabels(const TrainArguments& arguments, const Batch& rows) {
  if (arguments.labels.empty()) {
    if (rows.classes.empty())
      throw BadInput("give --labels FILE, or a folder of images with a sub-folder for each class");
    return Tensor::Of({std::ssize(rows.classes)}, rows.classes);
  }
  const TensorSpec any_numbers(AB_TensorSpec{"label", "", TF_DOUBLE, -1, nullptr});
  return ReadAll(*OpenSource(arguments.labels, {any_numbers}, {})).tensors.at(any_numbers.name);
}

void WriteClassNames(const fs::path& path, const std::vector<std::string>& names) {
  OutputFile file(path);
  for (const std::string& name : names) file.Write(name + "\n");
  file.Commit();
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
  const std::string prefix = folder / "training" / "state";
  const bool has_state = fs::exists(prefix + ".index", ignored);
  if (arguments.fit.resume && !has_state)
    throw BadInput("{} holds no training to resume. Leave out --resume.", folder.string());
  if (!arguments.fit.resume && (has_state || fs::exists(folder / "saved_model.pb", ignored))) {
    throw BadInput("{} holds a model or a training already. Choose another folder{}.",
                   folder.string(), has_state ? ", or add --resume" : "");
  }
  return prefix;
}

using FolderLock = std::unique_ptr<DIR, int (*)(DIR*)>;

// Two trainings in one folder would overwrite each other's work.
FolderLock LockOutputFolder(const TrainArguments& arguments) {
  MakeFolder(arguments.output_folder);
  FolderLock folder(opendir(arguments.output_folder.c_str()), closedir);
  if (folder && flock(dirfd(folder.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw BadInput("another training is writing to {}. Choose another folder.",
                   arguments.output_folder);
  CheckOutputFolder(arguments);  // One may have ended meanwhile.
  return folder;
}

}  // namespace

void Train(const TrainArguments& arguments) {
  FitOptions fit = arguments.fit;
  fit.checkpoint = CheckOutputFolder(arguments);
  const bool may_join = !arguments.is_alone && arguments.model.cluster.file.empty();
  const std::optional<int> rank = may_join ? JoinLaunchedProcesses() : std::nullopt;
  fit.writes_checkpoint = rank.value_or(0) == 0;
  const Model model(arguments.model.path, arguments.model.options);
  TrainerOptions options = arguments.trainer;
  options.signature = arguments.model.signature;
  options.group.uses_mpi = rank.has_value();
  const Signature signature = model.signature(options.signature);
  const SourcePtr source = OpenInputs(signature, arguments.inputs, arguments.reading);
  const Batch rows = ReadAll(*source);
  const NamedTensors& inputs = rows.tensors;
  signature.Check(inputs.size() == signature.inputs().size()
                      ? SliceRows(inputs, 0, std::min<int64_t>(1, CountRows(inputs)))
                      : inputs);
  const Tensor labels = ReadLabels(arguments, rows);

  const Placement placement(arguments.model);
  const Trainer trainer(model, placement.context, placement.device, inputs, labels, options);
  if (!fit.writes_checkpoint) {
    Fit(trainer, inputs, labels, fit);
    return;
  }
  const FolderLock lock = LockOutputFolder(arguments);
  if (arguments.labels.empty())
    WriteClassNames(fs::path(arguments.output_folder) / "labels.txt", source->class_names());
  const fs::path history = fs::path(arguments.output_folder) / "history.csv";
  ProgressBar bar;
  fit.on_step = [&](const FitProgress& progress) {
    const int64_t epoch = (progress.step - 1) / progress.steps_per_epoch + 1;
    const std::string line =
        fmt::format("epoch {}/{}  {}", epoch, fit.epochs, Describe(progress.current));
    if (progress.step % progress.steps_per_epoch == 0) {
      bar.Erase();
      fmt::print("{}\n", line);
      std::fflush(stdout);
      WriteHistory(history, progress.history);
    } else {
      bar.Show(static_cast<double>(progress.step) / static_cast<double>(progress.steps), line);
    }
    return !IsInterrupted();
  };
  CatchInterrupts();
  const FitProgress end = Fit(trainer, inputs, labels, fit);
  bar.Erase();
  if (end.step < end.steps) {
    throw Error(TF_CANCELLED,
                fmt::format("stopped and saved after step {} of {}. Add --resume to go on.",
                            end.step, end.steps));
  }
  WriteHistory(history, end.history);
  trainer.Commit();
  model.Save(arguments.output_folder);
  fmt::print("wrote {}\n", Printable(arguments.output_folder));
}

}  // namespace anabranch::cli
