#include "serve/protocol/rest_methods.h"

#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "serve/models/report.h"
#include "serve/protocol/examples.h"
#include "serve/protocol/json_reader.h"
#include "serve/protocol/json_writer.h"
#include "serve/protocol/prediction_service.h"

namespace anabranch::serve {
namespace {

Job PredictFromJson(const api::ModelSpec& spec, std::string body, const Decoding& decoding) {
  Job job{decoding.find(spec), {}, {}};
  JsonRequest request(std::move(body));
  const Endpoint& endpoint = job.version->endpoint(request.signature_name(), TF_INVALID_ARGUMENT);
  CheckPredictMethod(*job.version, endpoint);
  job.inferences.push_back({&endpoint,
                            request.Inputs(endpoint.signature().inputs(), decoding.most_bytes),
                            endpoint.output_names()});
  job.encode = [has_rows = request.has_rows()](std::span<const NamedTensors> results) {
    return PredictionsInJson(results[0], has_rows);
  };
  return job;
}

template <const std::string_view& kMethod, auto kResultOf>
Job WithExamplesFromJson(const api::ModelSpec& spec, std::string body, const Decoding& decoding) {
  const VersionPtr version = decoding.find(spec);
  JsonRequest request(std::move(body));
  const Tensor examples = Serialized(request.Examples(), decoding.most_bytes);
  const auto encode = [count = examples.size()](std::span<const NamedTensors> results) {
    return ResultsInJson(kResultOf(results[0], count));
  };
  return {version, {OnExamples(*version, request.signature_name(), kMethod, examples)}, encode};
}

}  // namespace

std::span<const RestMethod> RestMethods() {
  static constexpr RestMethod kMethods[] = {
      {"predict", PredictFromJson},
      {"classify", WithExamplesFromJson<kClassifyMethod, ClassesOf>},
      {"regress", WithExamplesFromJson<kRegressMethod, RegressionsOf>}};
  return kMethods;
}

std::string Gunzipped(const std::string& bytes, size_t most_bytes) {
  google::protobuf::io::ArrayInputStream source(bytes.data(), static_cast<int>(bytes.size()));
  google::protobuf::io::GzipInputStream stream(&source);
  std::string plain;
  const void* piece = nullptr;
  for (int size = 0; stream.Next(&piece, &size);) {
    if (plain.size() + size > most_bytes)
      throw Failure(TF_RESOURCE_EXHAUSTED, "the body unpacks to more than {} bytes", most_bytes);
    plain.append(static_cast<const char*>(piece), size);
  }
  if (stream.ZlibErrorMessage() != nullptr) throw BadInput("the body is damaged, or is not gzip");
  return plain;
}

}  // namespace anabranch::serve
