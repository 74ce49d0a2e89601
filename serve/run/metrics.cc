#include "serve/run/metrics.h"

#include <prometheus/text_serializer.h>

#include "serve/models/version.h"

namespace anabranch::serve {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;

Buckets Growing(double first, double factor, int count) {
  Buckets bounds = {first};
  while (std::ssize(bounds) < count) bounds.push_back(bounds.back() * factor);
  return bounds;
}

void Observe(prometheus::Family<prometheus::Histogram>& family, const prometheus::Labels& labels,
             Clock::duration time) {
  static const Buckets kMicroseconds = Growing(10, 1.8, 33);
  family.Add(labels, kMicroseconds)
      .Observe(std::chrono::duration<double, std::micro>(time).count());
}

auto& Family(auto builder, const char* name, const char* help, prometheus::Registry& registry) {
  return builder.Name(name).Help(help).Register(registry);
}

}  // namespace

Metrics::Metrics(const Load& load)
    : load_(load),
      requests_(Family(prometheus::BuildCounter(), ":tensorflow:serving:request_count",
                       "Requests that were answered.", registry_)),
      request_times_(Family(prometheus::BuildHistogram(), ":tensorflow:serving:request_latency",
                            "Microseconds from a request to its result.", registry_)),
      run_times_(Family(prometheus::BuildHistogram(), ":tensorflow:serving:runtime_latency",
                        "Microseconds of a run.", registry_)),
      batch_sizes_(Family(prometheus::BuildHistogram(), "anabranch_batch_requests",
                          "Requests that shared a run.", registry_)),
      loads_(Family(prometheus::BuildCounter(), "anabranch_loads_total",
                    "Attempts to load a version.", registry_)),
      queue_length_(Family(prometheus::BuildGauge(), "anabranch_queue_requests",
                           "Requests that wait or run.", registry_)
                        .Add({})),
      queue_bytes_(Family(prometheus::BuildGauge(), "anabranch_queue_bytes",
                          "Bytes of the requests under way.", registry_)
                       .Add({})) {}

void Metrics::CountRequest(const Request& request, TF_Code code) {
  const std::string& status = api::StatusProto::Code_Name(static_cast<int>(code));
  requests_.Add({{"model_name", request.model}, {"status", status}}).Increment();
  if (code != TF_OK) return;
  Observe(
      request_times_,
      {{"model_name", request.model}, {"API", request.method}, {"entrypoint", request.protocol}},
      Clock::now() - request.start);
}

void Metrics::CountRun(const Request& first, Clock::duration time, size_t requests) {
  static const Buckets kSizes = Growing(1, 2, 11);
  std::string method = first.method;
  method[0] = static_cast<char>(std::toupper(method[0]));
  Observe(run_times_, {{"model_name", first.model}, {"API", method}, {"runtime", "TF1"}}, time);
  batch_sizes_.Add({{"model_name", first.model}}, kSizes).Observe(static_cast<double>(requests));
}

void Metrics::CountLoad(const std::string& model, bool has_succeeded) {
  loads_.Add({{"model_name", model}, {"status", has_succeeded ? "success" : "fail"}}).Increment();
}

std::string Metrics::Page() {
  queue_length_.Set(static_cast<double>(load_.requests));
  queue_bytes_.Set(static_cast<double>(load_.bytes));
  return prometheus::TextSerializer().Serialize(registry_.Collect());
}

}  // namespace anabranch::serve
