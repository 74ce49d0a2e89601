// The commands' options.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/os/program.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/model_server.h"
#include "cli/options.h"
#include "cli/terminal.h"

namespace anabranch::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
constexpr int kSkippedRows = 3;

void UseCache(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  if (!os::MayWriteIn(folder))
    PrintNote(
        fmt::format("nothing can be added to the cache {}: {}", folder, std::strerror(errno)));
  AB_SetWeightCache(folder.c_str(), 0);
}

// These hold for the whole process, and take effect while the arguments are read.
void AddProcessOptions(CLI::App& command) {
  const auto load = [](const std::vector<std::string>& paths) {
    std::ranges::for_each(paths, LoadPlugin);
  };
  command
      .add_option_function<std::vector<std::string>>("--plugin", load,
                                                     "Load a library of ops or an optimizer")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command
      .add_option_function<size_t>("--memory-limit", AB_SetMemoryLimit,
                                   "The most for tensors, such as 2GB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  command
      .add_option_function<std::string>("--cache", UseCache,
                                        "Keep packed weights here, to start sooner and share them")
      ->type_name("DIR");
}

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& help,
                     ModelArguments& model) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("MODEL", model.path,
                  "A SavedModel, a .tflite file, a JAX export, a frozen graph, or a .tar.gz of one")
      ->type_name("")
      ->required();
  command.add_option("--signature", model.signature, "Default: serving_default, or the only one")
      ->type_name("NAME");
  AddRepeated(command, "--tag", model.options.tags, "TAG", "Default: serve, or the only graph's");
  AddRepeated(command, "--fetch", model.options.outputs, "TENSOR",
              "Give this tensor of the graph in place of the model's outputs");
  AddRepeated(command, "--feed", model.options.inputs, "TENSOR",
              "Make this tensor of the graph an input, so that what leads to it does not run");
  AddRepeated(command, "--disable-pass", model.options.disabled_passes, "PASS",
              "Turn off fold, fuse or arena");
  command.add_flag_callback(
      "--trust", [&] { model.options.is_restricted = false; },
      "Let the model read outside its folder, and write files");
  command
      .add_option("--timeout", model.options.timeout_seconds, "The longest that one batch may run")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 1e9).description(""));
  AddProcessOptions(command);
  return command;
}

void AddDevice(CLI::App& command, ModelArguments& model) {
  command
      .add_option_function<std::string>("--pjrt", LoadPjrtPlugin,
                                        "Load a PJRT plugin, by its file or its wheel's name")
      ->type_name("PLUGIN");
  command
      .add_option("--device", model.options.device,
                  "Such as CPU or GPU:1. Default: the plugin's first")
      ->type_name("NAME");
}

void AddResources(CLI::App& command, ModelArguments& model) {
  AddDevice(command, model);
  AddCount(command, "--replicas", model.replicas, 1024, "Split the rows over a parallel device");
  AddCount(command, "--threads", model.options.threads, 1024,
           "The most threads, shared by the replicas. Default: all cores");
}

CLI::Option* AddCluster(CLI::App& command, ClusterArguments& cluster, const std::string& help) {
  CLI::Option* file = command.add_option("--cluster", cluster.file, help)->type_name("FILE");
  command
      .add_option("--tls", cluster.tls_folder,
                  "Use mutual TLS, with DIR's ca.pem, cert.pem and key.pem")
      ->type_name("DIR");
  command
      .add_option("--worker-timeout", cluster.timeout,
                  "How long a worker may be silent. Default: 20")
      ->type_name("SECONDS");
  return file;
}

void AddWorkers(CLI::App& command, ModelArguments& model) {
  AddCluster(command, model.cluster, "Have each device of these workers be a replica")
      ->excludes("--replicas");
}

CLI::Option* AddPrecision(CLI::App& command, ModelArguments& model) {
  return AddChoice(command, "--precision", model.options.precision,
                   {{"f32", "f32"}, {"bf16", "bf16"}, {"int8", "int8"}},
                   "Multiply by the weights in these numbers, where that is faster. Default: as "
                   "the file has them");
}

void AddShapes(CLI::App& command, std::vector<std::string>& shapes) {
  AddRepeated(command, "--shape", shapes, "NAME=1,224,224,3",
              "An input's shape. An unknown first size is otherwise one row a replica");
}

void AddInspect(CLI::App& app, InspectArguments& inspect) {
  CLI::App& inspecting =
      AddCommand(app, "inspect",
                 "Show a model's signatures, variables and missing ops, or a checkpoint's tensors",
                 inspect.model);
  CLI::Option* as_json = inspecting.add_flag("--json", inspect.json, "Print JSON");
  inspecting.add_flag("--plan", inspect.plan, "Print the program after each stage of the compiler")
      ->excludes(as_json);
  CLI::Option* graph =
      inspecting
          .add_option("--graph", inspect.graph_file, "Draw the steps that run, with Graphviz")
          ->type_name("FILE.svg")
          ->excludes(as_json, "--plan");
  inspecting
      .add_flag_callback(
          "--before-fusion", [&] { inspect.model.options.disabled_passes.emplace_back("fuse"); },
          "Draw the model's own ops")
      ->needs(graph);
  AddShapes(inspecting, inspect.shapes);
  AddDevice(inspecting, inspect.model);
  inspecting.callback([&] { Inspect(inspect); });
}

void AddRun(CLI::App& app, RunArguments& run) {
  CLI::App& running = AddCommand(app, "run", "Run a model on files", run.model);
  AddInputs(running, run.input);
  AddRepeated(running, "--keep", run.input.reading.keep, "COLUMN",
              "Carry this column, such as an id, to the output")
      ->delimiter(',');
  running
      .add_option("--output", run.output,
                  "A folder, or a .csv, .jsonl or .parquet file. Default: the terminal")
      ->type_name("PATH");
  AddChoice(running, "--format", run.format,
            {{"npy", "npy"}, {"csv", "csv"}, {"jsonl", "jsonl"}, {"parquet", "parquet"}},
            "Default: npy in a folder, a summary on the terminal");
  AddCount(running, "--top", run.top, 1 << 30,
           "Give the best classes of each row in place of all scores");
  running
      .add_option("--labels", run.labels,
                  "The classes' names, one on each line. Default: the model's labels.txt")
      ->type_name("FILE");
  running.add_flag("--softmax", run.softmax, "Turn logits into probabilities");
  AddCount(running, "--batch-size", run.batch_size, 1 << 30,
           "Run this many rows at a time, over all replicas");
  AddResources(running, run.model);
  AddWorkers(running, run.model);
  AddPrecision(running, run.model)->excludes("--cluster");
  running
      .add_flag("--keep-state", run.model.options.keeps_state,
                "The rows are one stream: a TFLite LSTM or RNN goes on from each to the next")
      ->excludes("--replicas", "--cluster");
  running.callback([&] { Run(run); });
}

void AddBench(CLI::App& app, BenchArguments& bench) {
  CLI::App& timing = AddCommand(app, "bench", "Time a model on random inputs", bench.model);
  AddShapes(timing, bench.shapes);
  AddResources(timing, bench.model);
  AddPrecision(timing, bench.model);
  timing.add_option("--seconds", bench.seconds, "How long to time. Default: 2")
      ->type_name("S")
      ->check(CLI::Range(0.0, 86400.0).description(""));
  timing.add_flag("--profile", bench.profile, "Show each step's time, speed and share");
  timing.add_option("--trace", bench.trace_file, "Write a trace that Perfetto opens")
      ->type_name("FILE");
  timing.add_flag("--json", bench.json, "Print JSON");
  timing.callback([&] { Bench(bench); });
}

void AddLabels(CLI::App& command, TrainArguments& train) {
  command
      .add_option("--labels", train.labels,
                  "What the model should give for each row. Default: the images' sub-folders")
      ->type_name("FILE");
  AddRepeated(command, "--label-column", train.label_columns, "COLUMN",
              "The column of the input, or of --labels, that has them as numbers or names")
      ->delimiter(',');
  command.add_flag(
      "--new-head", train.has_new_head,
      "Replace the last layer by one for these labels, and train it alone or with --only");
  AddRepeated(command, "--class-weights,--class-weight", train.class_weights, "balanced|NAME=X,...",
              "How much the rows of each class count")
      ->delimiter(',');
}

void AddValidation(CLI::App& command, TrainArguments& train) {
  CLI::Option* split = command
                           .add_option("--validation-split", train.fit.validation_split,
                                       "The share of the rows to hold out")
                           ->type_name("X")
                           ->check(CLI::Range(0.0, 1.0).description(""));
  CLI::Option* files = AddRepeated(command, "--validation", train.validation, "[NAME=]FILE",
                                   "Rows to validate on, as --input takes them")
                           ->excludes(split);
  command
      .add_option("--validation-labels", train.validation_labels,
                  "Their labels, as --labels takes them")
      ->type_name("FILE")
      ->needs(files);
  command.add_flag("--keep-best", train.fit.keeps_best,
                   "Write the epoch of the least validation loss, and not the last");
  AddCount(command, "--patience", train.fit.patience, 1 << 30,
           "Stop after this many epochs without a new best");
}

// What can be refused before any file is read.
void CompleteTrain(const CLI::App& command, TrainArguments& train) {
  if (command.count("--loss") == 0 && !train.has_new_head) throw CLI::RequiredError("--loss");
  if (command.count("--epochs") == 0 && train.has_new_head) train.fit.epochs = 10;
  if ((train.fit.keeps_best || train.fit.patience > 0) && train.validation.empty() &&
      train.fit.validation_split == 0)
    throw CLI::ValidationError(
        "--keep-best and --patience need --validation or --validation-split");
  if (!train.labels.empty() && !train.validation.empty() && train.validation_labels.empty())
    throw CLI::ValidationError("with --labels, --validation needs --validation-labels");
}

void AddTrain(CLI::App& app, TrainArguments& train) {
  using enum OptimizerOptions::Kind;
  CLI::App& command =
      AddCommand(app, "train", "Fine-tune a SavedModel, and write it as a new one", train.model);
  AddInputs(command, train.input);
  AddLabels(command, train);
  TrainerOptions& how = train.trainer;
  AddChoice(command, "--loss", how.loss,
            {{"mse", Loss::kMeanSquaredError},
             {"cross-entropy", Loss::kCrossEntropy},
             {"binary-cross-entropy", Loss::kBinaryCrossEntropy}},
            "Required, but with --new-head it defaults to cross-entropy");
  command
      .add_option("--output", train.output_folder, "For the model, its history and the checkpoint")
      ->type_name("DIR")
      ->required();
  command
      .add_option("--target", how.output,
                  "The output to compare with the labels, if there are several")
      ->type_name("NAME");
  AddChoice(command, "--from", how.probabilities, {{"logits", false}, {"probabilities", true}},
            "What that output is. Default: logits, unless a softmax or a sigmoid makes it");
  AddChoice(command, "--optimizer", how.optimizer.kind,
            {{"sgd", kSgd}, {"adam", kAdam}, {"adamw", kAdamW}}, "Default: adam");
  const auto add_number = [&](const std::string& name, double& value, double most,
                              const std::string& help) {
    command.add_option(name, value, help)
        ->type_name("X")
        ->check(CLI::Range(0.0, most).description(""));
  };
  add_number("--learning-rate", how.optimizer.learning_rate, 1e38, "Default: 0.001");
  add_number("--momentum", how.optimizer.momentum, 1, "For sgd. Default: 0");
  add_number("--weight-decay", how.optimizer.weight_decay, 1e38, "For adamw. Default: 0.004");
  AddCount(command, "--epochs", train.fit.epochs, 1 << 30, "Default: 1, or 10 with --new-head");
  AddCount(command, "--batch-size", train.fit.batch_size, 1 << 30,
           "Over all replicas. Default: 32");
  AddRepeated(command, "--only", how.only, "GLOB", "Train only the variables whose names match");
  AddValidation(command, train);
  command.add_option("--seed", train.fit.seed, "For the order of the rows. Default: 0")
      ->type_name("N");
  command.add_flag("--resume", train.fit.resume, "Go on from the checkpoint in the output folder");
  command.add_flag("--alone", train.is_alone,
                   "Do not join the other processes that mpirun, mpiexec or srun started");
  AddResources(command, train.model);
  AddWorkers(command, train.model);
  command.callback([&] {
    CompleteTrain(command, train);
    Train(train);
  });
}

void AddWorker(CLI::App& app, WorkerArguments& worker) {
  CLI::App& command = *app.add_subcommand("worker", "Serve as one task of a cluster");
  AddCluster(command, worker.cluster,
             R"(JSON such as {"worker": ["host:2222"]}. Default: TF_CONFIG)");
  command.add_option("--job", worker.job, "Default: TF_CONFIG's, or worker")->type_name("NAME");
  command.add_option("--task", worker.task, "Default: TF_CONFIG's, or 0")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  AddCount(command, "--devices", worker.options.cpus, 1024, "Logical CPUs to offer. Default: 1");
  AddCount(command, "--threads", worker.options.threads, 1024,
           "The most for one op. Default: all cores");
  command.add_option("--folder", worker.folder, "Let file ops reach this folder. Default: none")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""));
  command
      .add_option("--listen", worker.listen_host,
                  "Default: every interface, unless the task's address is a loopback one")
      ->type_name("HOST");
  command.add_flag("--insecure", worker.is_insecure, "Listen beyond this machine without TLS");
  AddProcessOptions(command);
  command.callback([&] { Work(worker); });
}

void AddServe(CLI::App& app, ServeArguments& serve) {
  CLI::App& command = AddCommand(
      app, "serve", "Serve a model over TensorFlow Serving's REST and gRPC", serve.model);
  AddServerOptions(command, serve);
  AddResources(command, serve.model);
  AddPrecision(command, serve.model);
  command.callback([&] { Serve(serve); });
}

void AddConvert(CLI::App& app, ConvertArguments& convert) {
  CLI::App& command = AddCommand(
      app, "convert", "Write a model as a SavedModel, or a signature as StableHLO", convert.model);
  command.add_option("OUTPUT", convert.output, "The SavedModel's folder, or a .mlir file")
      ->type_name("")
      ->required();
  AddShapes(command, convert.shapes);
  command.callback([&] { Convert(convert); });
}

void AddQuantize(CLI::App& app, QuantizeArguments& quantize) {
  CLI::App& command =
      AddCommand(app, "quantize", "Write a float model as a SavedModel that computes in bytes",
                 quantize.model);
  AddInputs(command, quantize.input, "--calibrate");
  command.add_option("--output", quantize.output_folder, "The folder to write")
      ->type_name("DIR")
      ->required();
  command
      .add_option(
          "--max-error", quantize.max_error,
          "Keep sensitive layers in float to stay within this relative error. Default: 0.025")
      ->type_name("X")
      ->check(CLI::PositiveNumber.description(""));
  AddCount(command, "--rows", quantize.rows, 1 << 30, "The most to calibrate on. Default: 256");
  AddCount(command, "--batch-size", quantize.batch_size, 1 << 30, "Default: 8");
  AddCount(command, "--threads", quantize.model.options.threads, 1024, "Default: all cores");
  command.add_flag("--json", quantize.json, "Print JSON");
  command.callback([&] { Quantize(quantize); });
}

void AddCompletion(CLI::App& app, std::string& shell) {
  CLI::App& command =
      *app.add_subcommand("completion", "Print a script that completes commands in a shell");
  AddChoice(command, "SHELL", shell, {{"bash", "bash"}, {"zsh", "zsh"}, {"fish", "fish"}}, "")
      ->required();
  command.callback([&] { fmt::print("{}", CompletionScript(app, shell)); });
}

// CLI11 says only that there were words that it did not expect.
std::string ExplainExtras(const CLI::App& app, const CLI::Error& error) {
  const std::vector<std::string> extras = app.remaining(true);
  if (dynamic_cast<const CLI::ExtrasError*>(&error) == nullptr || extras.empty())
    return CLI::FailureMessage::simple(&app, error);
  const std::string word = Printable(Quoted(extras.front()));
  if (app.get_subcommands().empty()) {
    std::vector<std::string> commands;
    for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
    return fmt::format("anabranch: unknown command {}. The commands are {}. Each has a --help.\n",
                       word, Listed(commands));
  }
  const std::string command = app.get_subcommands().front()->get_name();
  if (extras.front().starts_with('-'))
    return fmt::format("anabranch: {0} has no option {1}. `anabranch {0} --help` lists them.\n",
                       command, word);
  return fmt::format(
      "anabranch: {} belongs to no option. Give each value its own, and put a pattern in quotes, "
      "as in --input 'train-*'.\n",
      word);
}

int Dispatch(int argc, char** argv, const Notes& notes) {
  CLI::App app("Runs TensorFlow models, without TensorFlow.", "anabranch");
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  app.set_version_flag("--version", std::string("anabranch ") + AB_Version() +
                                        " (the C ABI of TensorFlow " + TF_Version() + ")");
  app.require_subcommand(0, 1);
  app.failure_message(
      [&](const CLI::App*, const CLI::Error& error) { return ExplainExtras(app, error); });

  InspectArguments inspect;
  AddInspect(app, inspect);
  RunArguments run;
  run.input.reading.notes = notes;
  AddRun(app, run);
  BenchArguments bench;
  AddBench(app, bench);
  ServeArguments serve;
  AddServe(app, serve);
  TrainArguments train;
  train.input.reading.notes = notes;
  AddTrain(app, train);
  WorkerArguments worker;
  AddWorker(app, worker);
  ConvertArguments convert;
  AddConvert(app, convert);
  QuantizeArguments quantize;
  quantize.input.reading.notes = notes;
  AddQuantize(app, quantize);
  std::string shell;
  AddCompletion(app, shell);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kWrongUsage;
  }
  if (std::fflush(stdout) != 0) throw Error(TF_UNKNOWN, "cannot write to the standard output");
  return 0;
}

}  // namespace

int Main(int argc, char** argv) {
  const Notes notes(PrintNote);
  std::string failure;
  int status = kFailed;
  try {
    const bool is_model_server =
        argc > 0 && std::filesystem::path(argv[0]).stem() == "tensorflow_model_server";
    status = is_model_server ? ModelServerMain(argc, argv) : Dispatch(argc, argv, notes);
  } catch (const std::bad_alloc&) {
    failure = "there is not enough memory. Try a smaller --batch-size.";
  } catch (const std::exception& error) {
    failure = error.what();
  }
  notes.Finish();
  if (!failure.empty()) PrintNote(failure);
  if (status != 0 || notes.skipped() == 0) return status;
  PrintNote(fmt::format("skipped {} bad row{}", notes.skipped(), notes.skipped() == 1 ? "" : "s"));
  return kSkippedRows;
}

}  // namespace anabranch::cli
