#include "serve/run/dispatcher.h"

#include <algorithm>

#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

// More than the cores, so that a few slow requests do not hold up all the others.
int WorkersFor(const ServerOptions& options) {
  constexpr int kFewest = 4;
  constexpr int kMost = 128;
  if (options.workers > 0) return options.workers;
  return std::clamp(
      2 * std::max<int>(std::thread::hardware_concurrency(), options.versions.replicas), kFewest,
      kMost);
}

void RequireWanted(const Request& request) {
  if (request.is_abandoned) throw Error(TF_CANCELLED, "the client no longer waits");
}

}  // namespace

Dispatcher::Dispatcher(const ServerOptions& options, std::optional<Batching> batching,
                       const Catalog& catalog, Metrics& metrics)
    : options_(options),
      batching_(std::move(batching)),
      catalog_(catalog),
      metrics_(metrics),
      workers_(WorkersFor(options)) {}

void Dispatcher::Submit(const RequestPtr& request, size_t bytes, Decode decode) {
  request->start = Clock::now();
  try {
    request->share.JoinQueue();
    request->share.HoldBytes(bytes);
    workers_.Post([this, request, decode = std::move(decode)] { Start(request, decode); });
  } catch (const std::exception&) {
    Send(*request, CurrentFailure());
  }
}

void Dispatcher::Start(const RequestPtr& request, const Decode& decode) try {
  RequireWanted(*request);
  const auto find = [&](const api::ModelSpec& spec) {
    VersionPtr version = catalog_.Find(spec);
    request->model = version->name;
    return version;
  };
  // Text such as "0," stands for up to four times its bytes.
  const size_t most_bytes = 4 * options_.limits.body_bytes;
  Task task{request, decode({find, most_bytes, options_.answers_in_tensor_content})};
  if (batching_ && task.job.inferences.size() == 1 && task.job.inferences[0].endpoint->may_batch)
    task.rows = RowsOf(task.job.inferences[0]);
  if (task.rows == 0 || task.rows > batching_->most_rows) return RunAlone(task);
  size_t bytes = 0;
  for (const auto& [name, tensor] : task.job.inferences[0].inputs)
    bytes += TF_TensorByteSize(tensor.get());
  request->share.HoldBytes(bytes);
  Enqueue(std::move(task));
} catch (const std::exception&) {
  Send(*request, CurrentFailure());
}

// A turn is posted behind the requests that have arrived, which so get to join its batch. No timer
// is needed, and on an idle server it begins at once.
void Dispatcher::Enqueue(Task task) {
  const Endpoint& endpoint = *task.job.inferences[0].endpoint;
  const VersionPtr version = task.job.version;
  const std::lock_guard lock(mutex_);
  Queue& queue = queues_[&endpoint];
  if (queue.rows + task.rows > batching_->most_waiting_rows)
    throw Failure(TF_UNAVAILABLE, "{} rows wait for a batch. Try again later.", queue.rows);
  queue.rows += task.rows;
  queue.tasks.push_back(std::move(task));
  if (queue.turns == batching_->most_at_once) return;
  ++queue.turns;
  workers_.Post([this, version, &endpoint] { TakeTurn(version, endpoint); });
}

void Dispatcher::TakeTurn(const VersionPtr& version, const Endpoint& endpoint) {
  std::vector<Task> tasks = TakeBatch(endpoint);
  if (!tasks.empty() && !RunTogether(tasks)) {
    for (Task& task : tasks) workers_.Post([this, alone = std::move(task)] { RunAlone(alone); });
  }
  const std::lock_guard lock(mutex_);
  if (Queue& queue = queues_.at(&endpoint); !queue.tasks.empty()) {
    workers_.Post([this, version, &endpoint] { TakeTurn(version, endpoint); });
  } else if (--queue.turns == 0) {
    queues_.erase(&endpoint);
  }
}

std::vector<Dispatcher::Task> Dispatcher::TakeBatch(const Endpoint& endpoint) {
  std::vector<Task> batch;
  const std::lock_guard lock(mutex_);
  Queue& queue = queues_.at(&endpoint);
  int64_t rows = 0;
  queue.tasks.remove_if([&](Task& task) {
    if (task.request->is_abandoned) {
      workers_.Post([this, gone = task] { RunAlone(gone); });
    } else if (batch.empty() ||
               (rows + task.rows <= batching_->most_rows &&
                CanShareRun(batch[0].job.inferences[0], task.job.inferences[0], *batching_))) {
      rows += task.rows;
      batch.push_back(task);
    } else {
      return false;
    }
    queue.rows -= task.rows;
    return true;
  });
  return batch;
}

bool Dispatcher::RunTogether(const std::vector<Task>& tasks) {
  if (tasks.size() == 1 && batching_->allowed_sizes.empty()) {
    RunAlone(tasks[0]);
    return true;
  }
  // A request that was given up after so long may be what keeps the run from ending.
  constexpr std::chrono::seconds kSuspect{1};
  const Clock::time_point start = Clock::now();
  const auto should_stop = [&] {
    const size_t gone = std::ranges::count_if(
        tasks, [](const Task& task) { return task.request->is_abandoned.load(); });
    return gone == tasks.size() || (gone > 0 && Clock::now() - start > kSuspect);
  };
  const Inference& first = tasks[0].job.inferences[0];
  NamedTensors outputs;
  try {
    std::vector<const Inference*> parts;
    for (const Task& task : tasks) parts.push_back(task.job.inferences.data());
    const NamedTensors inputs = JoinInputs(parts, *batching_);
    outputs = first.endpoint->Run(inputs, first.outputs, should_stop);
    if (!FollowsRows(outputs, inputs)) {
      if (first.endpoint->may_batch.exchange(false)) {
        Log("{}: the signature {} is not batched, as its outputs do not follow its inputs' rows",
            tasks[0].job.version->name, Quoted(first.endpoint->name()));
      }
      return false;
    }
  } catch (const std::exception&) {
    return false;  // Alone, each meets only its own error.
  }
  metrics_.CountRun(*tasks[0].request, Clock::now() - start, tasks.size());
  for (int64_t row = 0; const Task& task : tasks) {
    Answer(*task.request, [&] {
      const NamedTensors own = SliceRows(outputs, row, row + task.rows);
      return task.job.encode({&own, 1});
    });
    row += task.rows;
  }
  return true;
}

void Dispatcher::RunAlone(const Task& task) {
  Answer(*task.request, [&] {
    RequireWanted(*task.request);
    const Clock::time_point start = Clock::now();
    const std::vector<NamedTensors> results =
        task.job.Run([&] { return task.request->is_abandoned.load(); });
    if (!results.empty()) metrics_.CountRun(*task.request, Clock::now() - start, 1);
    return task.job.encode(results);
  });
}

void Dispatcher::Answer(Request& request, const std::function<std::string()>& reply) {
  Reply made{TF_OK, ""};
  try {
    made.bytes = reply();
  } catch (const std::exception&) {
    made = CurrentFailure();
  }
  Send(request, std::move(made));
}

void Dispatcher::Send(Request& request, Reply reply) {
  metrics_.CountRequest(request, reply.code);
  request.share.LeaveQueue();
  request.Answer(std::move(reply));
}

}  // namespace anabranch::serve
