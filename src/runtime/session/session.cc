#include "runtime/session/session.h"

#include <algorithm>
#include <filesystem>

#include "base/threads.h"
#include "compiler/lower.h"
#include "graph/inference.h"
#include "framework/confinement.h"
#include "runtime/session/device_name.h"
#include "runtime/session/thread_config.h"

namespace ab {
namespace {

size_t HashOf(const Session::Request& request) {
  size_t hash = request.feeds.size();
  const auto mix = [&](const Node* node, int index) {
    hash = hash * 1'000'003 + reinterpret_cast<uintptr_t>(node) + index;
  };
  for (const Output& feed : request.feeds) mix(feed.node, feed.index);
  for (const Output& fetch : request.fetches) mix(fetch.node, fetch.index);
  for (const Node* target : request.targets) mix(target, 0);
  return hash;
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

Session::Session(std::shared_ptr<Graph> graph, const Config& config, CompileOptions options)
    : graph_(std::move(graph)),
      config_(config),
      compile_options_(std::move(options)),
      thread_limit_(ConfiguredThreads(config)) {
  resources_->origin = {config.bytes,
                        [library = graph_->functions()] { return library->Serialize(); }};
}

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

void Session::RunOnce(Program program, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const std::shared_ptr<Resources> held = resources();
  const ScopedThreadLimit limit(thread_limit_);
  CompiledProgram(std::move(program), compile_options_).Run(inputs, outputs, EnvironmentFor(*held, {}));
}

std::string Session::Examine(const Request& request, std::span<const Tensor> inputs,
                             FunctionRef<std::string(const CompiledProgram&, const Environment&)> look) {
  const std::shared_ptr<Entry> entry = EntryFor(request);
  CheckTypes(entry->compiled->lowered(), request.feeds, inputs);
  const ScopedThreadLimit limit(thread_limit_);
  return look(*entry->compiled, EnvironmentFor(*entry->resources, {}));
}

Program Session::Lower(const Request& request, const std::string& output_folder) const {
  const std::lock_guard lock(graph_->mutex());
  Program whole = ab::Lower(*graph_, request.feeds, request.fetches, request.targets);
  if (!config_.is_restricted) return whole;
  const bool writes = !output_folder.empty();
  ForEachProgram(whole, [&](Program& program) {
    for (Step& step : program.steps)
      step.instance = Confined(step.instance, writes ? output_folder : own_folder_.folder, writes);
  });
  return whole;
}

void Session::set_folder(const std::string& folder) {
  own_folder_.folder = std::filesystem::absolute(folder);
}

void Session::ForgetPlans() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

void Session::Close() {
  closed_.Cancel();
  const std::lock_guard lock(mutex_);
  entries_.clear();
  resources_ = nullptr;
}

std::shared_ptr<Resources> Session::resources() {
  const std::lock_guard lock(mutex_);
  if (!resources_) throw Cancelled("the session has been closed");
  return resources_;
}

std::shared_ptr<Session::Entry> Session::EntryFor(const Request& request) {
  const size_t hash = HashOf(request);
  const std::lock_guard lock(mutex_);
  if (const int64_t edits = graph_->edits(); edits != graph_edits_) {
    entries_.clear();
    graph_edits_ = edits;
  }
  for (auto [at, end] = entries_.equal_range(hash); at != end; ++at) {
    const Entry& entry = *at->second;
    if (std::ranges::equal(entry.feeds, request.feeds) &&
        std::ranges::equal(entry.fetches, request.fetches) &&
        std::ranges::equal(entry.targets, request.targets)) {
      return at->second;
    }
  }
  if (!resources_) throw Cancelled("the session has been closed");
  auto entry = std::make_shared<Entry>(
      Entry{{request.feeds.begin(), request.feeds.end()},
            {request.fetches.begin(), request.fetches.end()},
            {request.targets.begin(), request.targets.end()},
            resources_,
            std::make_unique<CompiledProgram>(Lower(request), compile_options_)});
  entries_.emplace(hash, entry);
  return entry;
}

Environment::Clock::time_point Session::Deadline(const RunOptions& options) const {
  constexpr std::chrono::milliseconds kLongest = std::chrono::years(100);
  const int64_t ms = options.timeout_ms > 0 ? options.timeout_ms : config_.timeout_ms;
  return ms > 0 ? Environment::Clock::now() + std::min(std::chrono::milliseconds(ms), kLongest)
                : Environment::Clock::time_point::max();
}

Environment Session::EnvironmentFor(Resources& resources, const RunOptions& options) {
  return {&resources, &resources, DeviceName::Host().text(), &closed_, Deadline(options)};
}

}  // namespace ab
