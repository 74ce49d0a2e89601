// Takes requests from the ports, and decodes, batches, runs and answers them on its workers.
#pragma once

#include <list>

#include "serve/models/catalog.h"
#include "serve/run/batch.h"
#include "serve/run/metrics.h"
#include "serve/run/workers.h"

namespace anabranch::serve {

class Dispatcher {
 public:
  using Decode = std::function<Job(const Decoding&)>;

  Dispatcher(const ServerOptions& options, std::optional<Batching> batching, const Catalog& catalog,
             Metrics& metrics);

  // The request gets its answer later, or at once if the server is full.
  void Submit(const RequestPtr& request, size_t bytes, Decode decode);

 private:
  struct Task {
    RequestPtr request;
    Job job;
    int64_t rows = 0;
  };

  // The tasks that wait for a signature.
  struct Queue {
    std::list<Task> tasks;
    int64_t rows = 0;
    int64_t turns = 0;  // That are posted or running.
  };

  void Start(const RequestPtr& request, const Decode& decode);
  void Enqueue(Task task);
  void TakeTurn(const VersionPtr& version, const Endpoint& endpoint);
  std::vector<Task> TakeBatch(const Endpoint& endpoint);
  // False if the tasks must run alone after all.
  bool RunTogether(const std::vector<Task>& tasks);
  void RunAlone(const Task& task);
  void Answer(Request& request, const std::function<std::string()>& reply);
  void Send(Request& request, Reply reply);

  const ServerOptions& options_;
  const std::optional<Batching> batching_;
  const Catalog& catalog_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::map<const Endpoint*, Queue> queues_;
  Workers workers_;
};

}  // namespace anabranch::serve
