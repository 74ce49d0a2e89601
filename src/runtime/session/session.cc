#include "runtime/session/session.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/arena_pool.h"
#include "base/file.h"
#include "base/threads.h"
#include "compiler/lower.h"
#include "framework/confinement.h"
#include "graph/inference.h"
#include "runtime/session/device_name.h"
#include "runtime/session/thread_config.h"

namespace ab {
namespace {

// A request on a graph that has had so many edits.
struct RequestKey {
  const Session::Request& request;
  int64_t graph_edits;
};

FileAccess FilesOf(const Config& config, const std::string& folder) {
  const FileAccess& all = FileAccess::OfHost();
  return config.is_restricted ? all.Narrowed(RestrictedTo(folder)) : all;
}

void CheckTypes(const Program& program, std::span<const Output> feeds,
                std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType wanted = program.values[program.inputs[i]].dtype;
    if (inputs[i].dtype() != wanted) {
      throw InvalidArgument("'{}' must be fed {}, but was fed {}", feeds[i].name(), wanted,
                            inputs[i].dtype());
    }
  }
}

// libtensorflow does not hold a feed to its placeholder's shape, and programs rely on that, mostly
// for another batch size. So a wrong shape is named only once the run has failed.
Error WithWrongFeedNamed(const Error& error, const Graph& graph, std::span<const Output> feeds,
                         std::span<const Tensor> inputs) {
  const std::lock_guard lock(graph.mutex());
  for (size_t i = 0; i < feeds.size(); ++i) {
    const Shape wanted = FactOf(feeds[i]).shape;
    if (!Compatible(wanted, inputs[i].shape())) {
      return error.Within(fmt::format("'{}' takes the shape {}, but was fed {}, which led to this",
                                      feeds[i].name(), wanted, inputs[i].shape()));
    }
  }
  return error;
}

}  // namespace

struct Session::Entry : Cache::Item {
  explicit Entry(const RequestKey& key)
      : feeds(key.request.feeds.begin(), key.request.feeds.end()),
        fetches(key.request.fetches.begin(), key.request.fetches.end()),
        targets(key.request.targets.begin(), key.request.targets.end()),
        graph_edits(key.graph_edits) {}

  bool Matches(const RequestKey& key) const {
    return graph_edits == key.graph_edits && std::ranges::equal(feeds, key.request.feeds) &&
           std::ranges::equal(fetches, key.request.fetches) &&
           std::ranges::equal(targets, key.request.targets);
  }

  static size_t Hash(const RequestKey& key) {
    size_t hash = key.graph_edits;
    const auto mix = [&](const Node* node, int index) {
      hash = hash * 1'000'003 + reinterpret_cast<uintptr_t>(node) + index;
    };
    for (const Output& feed : key.request.feeds) mix(feed.node, feed.index);
    for (const Output& fetch : key.request.fetches) mix(fetch.node, fetch.index);
    for (const Node* target : key.request.targets) mix(target, 0);
    return hash;
  }

  const std::vector<Output> feeds;
  const std::vector<Output> fetches;
  const std::vector<Node*> targets;
  const int64_t graph_edits;
  std::shared_ptr<Resources> resources;
  std::optional<CompiledProgram> compiled;
};

Session::Session(std::shared_ptr<Graph> graph, const Config& config, CompileOptions options)
    : graph_(std::move(graph)),
      config_(config),
      compile_options_(std::move(options)),
      thread_limit_(ConfiguredThreads(config)),
      files_(FilesOf(config, folder_)) {
  if (!compile_options_.precision) compile_options_.precision = PrecisionOfEnvironment();
  resources_->accelerator = accelerator_.device;
  resources_->origin = {config.bytes,
                        [library = graph_->functions()] { return library->Serialize(); }};
}

// The next model's runs may be of quite another size.
Session::~Session() { FreeIdleArenas(); }

void Session::Run(const Request& request, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                  const RunOptions& options, Profile* profile) {
  const std::shared_ptr<Entry> entry = EntryFor(request);
  CheckTypes(entry->compiled->lowered(), request.feeds, inputs);
  const Environment environment = EnvironmentFor(*entry->resources, options);
  const ScopedThreadLimit limit(thread_limit_);
  try {
    entry->compiled->Run(inputs, outputs, environment, profile);
  } catch (const Error& error) {
    throw WithWrongFeedNamed(error, *graph_, request.feeds, inputs);
  }
}

std::vector<Fact> Session::Prepare(const Request& request, std::span<const Tensor> inputs) {
  const std::shared_ptr<Entry> entry = EntryFor(request);
  CheckTypes(entry->compiled->lowered(), request.feeds, inputs);
  const ScopedThreadLimit limit(thread_limit_);
  return entry->compiled->Prepare(inputs, EnvironmentFor(*entry->resources, {}));
}

void Session::Run(CompiledProgram& program, std::span<const Tensor> inputs,
                  std::span<Tensor> outputs) {
  const std::shared_ptr<Resources> held = resources();
  const ScopedThreadLimit limit(thread_limit_);
  program.Run(inputs, outputs, EnvironmentFor(*held, {}));
}

void Session::RunOnce(Program program, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                      const std::string& output_folder) {
  const std::shared_ptr<Resources> held = resources();
  const ScopedThreadLimit limit(thread_limit_);
  Environment environment = EnvironmentFor(*held, {});
  FileAccess::Rule writing = RestrictedTo(output_folder);
  writing.may_write = true;
  const FileAccess of_saver = FileAccess::OfHost().Narrowed(writing);
  if (config_.is_restricted && !output_folder.empty()) environment.files = of_saver;
  CompiledProgram(std::move(program), compile_options_, *held).Run(inputs, outputs, environment);
}

std::string Session::Examine(
    const Request& request, std::span<const Tensor> inputs,
    FunctionRef<std::string(const CompiledProgram&, const Environment&)> look) {
  const std::shared_ptr<Entry> entry = EntryFor(request);
  CheckTypes(entry->compiled->lowered(), request.feeds, inputs);
  const ScopedThreadLimit limit(thread_limit_);
  return look(*entry->compiled, EnvironmentFor(*entry->resources, {}));
}

Program Session::Lower(const Request& request) const {
  const std::lock_guard lock(graph_->mutex());
  return ab::Lower(*graph_, request.feeds, request.fetches, request.targets);
}

Program Session::Export(const Request& request) const {
  Program whole = Lower(request);
  if (!config_.is_restricted) return whole;
  ForEachProgram(whole, [&](Program& program) {
    for (Step& step : program.steps) step.instance = Confined(step.instance, folder_);
  });
  return whole;
}

void Session::set_folder(const std::string& folder) {
  folder_ = AbsolutePath(folder);
  files_ = FilesOf(config_, folder_);
}

void Session::ForgetPlans() { entries_.Clear(); }

void Session::Close() {
  closed_.Cancel();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Resources> freed_unlocked = std::move(resources_);
  lock.unlock();
  entries_.Clear();
}

std::shared_ptr<Resources> Session::resources() {
  const std::lock_guard lock(mutex_);
  if (!resources_) throw Cancelled("the session has been closed");
  return resources_;
}

std::shared_ptr<Session::Entry> Session::EntryFor(const Request& request) {
  return entries_.FindOrMake(RequestKey{request, graph_->edits()}, [&](Entry& entry) {
    entry.resources = resources();
    entry.compiled.emplace(Lower(request), compile_options_, *entry.resources);
    return FootprintOf(entry.compiled->lowered());
  });
}

Environment::Clock::time_point Session::Deadline(const RunOptions& options) const {
  constexpr std::chrono::milliseconds kLongest = std::chrono::years(100);
  const int64_t ms = options.timeout_ms > 0 ? options.timeout_ms : config_.timeout_ms;
  return ms > 0 ? Environment::Clock::now() + std::min(std::chrono::milliseconds(ms), kLongest)
                : Environment::Clock::time_point::max();
}

Environment Session::EnvironmentFor(Resources& resources, const RunOptions& options) {
  return {files_, &resources, &resources, DeviceName::Host().text(), &closed_, Deadline(options)};
}

}  // namespace ab
