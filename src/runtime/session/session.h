#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/cancellation.h"
#include "base/path.h"
#include "format/proto/config.h"
#include "framework/resources.h"
#include "graph/graph.h"
#include "runtime/plan/compiled_program.h"
#include "runtime/session/accelerators.h"

namespace ab {

// Runs parts of a graph, and owns the graph's variables and tables. The graph may grow or change
// meanwhile. Many threads may run at once.
class Session {
 public:
  struct Request {
    std::span<const Output> feeds{};
    std::span<const Output> fetches{};
    std::span<Node* const> targets{};
  };

  Session(std::shared_ptr<Graph> graph, const Config& config, CompileOptions options = {});
  ~Session();

  // There is one input for each feed, and one output for each fetch.
  void Run(const Request& request, std::span<const Tensor> inputs, std::span<Tensor> outputs,
           const RunOptions& options = {}, Profile* profile = nullptr);

  // Compiles what that run needs, and gives what is known of its outputs.
  std::vector<Fact> Prepare(const Request& request, std::span<const Tensor> inputs);

  // A program that was compiled for resources().
  void Run(CompiledProgram& program, std::span<const Tensor> inputs, std::span<Tensor> outputs);

  // Compiles a program, runs it with this session's variables, and keeps nothing. If the session is
  // restricted, it may write to `output_folder` in place of reading the model's.
  void RunOnce(Program program, std::span<const Tensor> inputs, std::span<Tensor> outputs,
               const std::string& output_folder = "");

  // Returns what `look` makes of the request, compiled as it is for a run with these inputs.
  std::string Examine(const Request& request, std::span<const Tensor> inputs,
                      FunctionRef<std::string(const CompiledProgram&, const Environment&)> look);

  // The request, lowered but not yet tied to this session's variables. Only RunOnce may run it.
  Program Lower(const Request& request) const;
  // The same for running anywhere: it takes the session's restriction along.
  Program Export(const Request& request) const;

  // The model's own, to which a restricted session is confined. Set it before the first run.
  void set_folder(const std::string& folder);
  const std::string& folder() const { return folder_; }
  // What its runs, and whoever reads the model's files on its behalf, may do.
  const FileAccess& files() const { return files_; }
  // When a run that starts now must end.
  Environment::Clock::time_point Deadline(const RunOptions& options = {}) const;

  // Frees what was compiled, such as the plan that restored the variables.
  void ForgetPlans();

  // Cancels the runs in progress, refuses new ones, and frees the plans and the variables.
  void Close();

  const std::shared_ptr<Graph>& graph() const { return graph_; }
  const Config& config() const { return config_; }
  const CompileOptions& compile_options() const { return compile_options_; }
  // Unless the options or the environment have chosen one. Only before the first run.
  void set_default_precision(Precision precision) {
    compile_options_.precision = compile_options_.precision.value_or(precision);
  }
  const DeviceName& device() const { return *accelerator_.name; }
  int thread_limit() const { return thread_limit_; }
  // Throws CANCELLED once the session is closed.
  std::shared_ptr<Resources> resources();

 private:
  struct Entry;

  std::shared_ptr<Entry> EntryFor(const Request& request);
  Environment EnvironmentFor(Resources& resources, const RunOptions& options);

  const std::shared_ptr<Graph> graph_;
  const Config config_;
  CompileOptions compile_options_;
  const int thread_limit_;
  const Accelerator accelerator_ = ChooseAccelerator(config_);
  Cancellation closed_{config_.is_interrupted};
  std::string folder_;
  FileAccess files_;

  Mutex mutex_;
  std::shared_ptr<Resources> resources_ = std::make_shared<Resources>();
  Cache::Table<Entry> entries_{resources_->plans};
};

}  // namespace ab
