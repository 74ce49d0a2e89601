#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/cancellation.h"
#include "base/file.h"
#include "format/proto/config.h"
#include "graph/graph.h"
#include "framework/resources.h"
#include "runtime/plan/compiled_program.h"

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

  // There is one input for each feed, and one output for each fetch.
  void Run(const Request& request, std::span<const Tensor> inputs, std::span<Tensor> outputs,
           const RunOptions& options = {}, Profile* profile = nullptr);

  // Compiles a program, runs it with this session's variables, and keeps nothing.
  void RunOnce(Program program, std::span<const Tensor> inputs, std::span<Tensor> outputs);

  // Returns what `look` makes of the request, compiled as it is for a run with these inputs.
  std::string Examine(const Request& request, std::span<const Tensor> inputs,
                      FunctionRef<std::string(const CompiledProgram&, const Environment&)> look);

  // The request, lowered but not yet tied to this session's variables.
  // If the session is restricted, it may write to `output_folder` in place of reading the model's.
  Program Lower(const Request& request, const std::string& output_folder = "") const;

  // The model's own, to which a restricted session is confined. Set it before the first run.
  void set_folder(const std::string& folder);
  // For reading the model's files on its behalf. Null unless the session is restricted.
  const FileAccess* own_folder() const { return config_.is_restricted ? &own_folder_ : nullptr; }
  // When a run that starts now must end.
  Environment::Clock::time_point Deadline(const RunOptions& options = {}) const;

  // Frees what was compiled, such as the plan that restored the variables.
  void ForgetPlans();

  // Cancels the runs in progress, refuses new ones, and frees the plans and the variables.
  void Close();

  const std::shared_ptr<Graph>& graph() const { return graph_; }
  const Config& config() const { return config_; }
  const CompileOptions& compile_options() const { return compile_options_; }
  int thread_limit() const { return thread_limit_; }
  // Throws CANCELLED once the session is closed.
  std::shared_ptr<Resources> resources();

 private:
  struct Entry {
    std::vector<Output> feeds;
    std::vector<Output> fetches;
    std::vector<Node*> targets;
    std::shared_ptr<Resources> resources;
    std::unique_ptr<CompiledProgram> compiled;
  };

  std::shared_ptr<Entry> EntryFor(const Request& request);
  Environment EnvironmentFor(Resources& resources, const RunOptions& options);

  const std::shared_ptr<Graph> graph_;
  const Config config_;
  const CompileOptions compile_options_;
  const int thread_limit_;
  Cancellation closed_{config_.is_interrupted};
  FileAccess own_folder_{"", false, "A link in a restricted model may not lead out of it."};

  std::mutex mutex_;
  std::shared_ptr<Resources> resources_ = std::make_shared<Resources>();
  std::unordered_multimap<size_t, std::shared_ptr<Entry>> entries_;  // By a hash of the request.
  int64_t graph_edits_ = 0;  // How many the entries have taken in.
};

}  // namespace ab
