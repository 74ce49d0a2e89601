#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "serve/run/request.h"

namespace anabranch::serve {

// Those that TensorFlow Serving has too keep its names, labels and microseconds.
class Metrics {
 public:
  explicit Metrics(const Load& load);

  void CountRequest(const Request& request, TF_Code code);
  void CountRun(const Request& first, Clock::duration time, size_t requests);
  void CountLoad(const std::string& model, bool has_succeeded);

  // In Prometheus's text format.
  std::string Page();

 private:
  const Load& load_;
  prometheus::Registry registry_;
  prometheus::Family<prometheus::Counter>& requests_;
  prometheus::Family<prometheus::Histogram>& request_times_;
  prometheus::Family<prometheus::Histogram>& run_times_;
  prometheus::Family<prometheus::Histogram>& batch_sizes_;
  prometheus::Family<prometheus::Counter>& loads_;
  prometheus::Gauge& queue_length_;
  prometheus::Gauge& queue_bytes_;
};

}  // namespace anabranch::serve
