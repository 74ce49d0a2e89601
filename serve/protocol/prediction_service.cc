#include "serve/protocol/prediction_service.h"

#include <set>

#include "serve/models/report.h"
#include "serve/protocol/examples.h"
#include "serve/protocol/tensor_proto.h"

namespace anabranch::serve {
namespace {

using Results = std::span<const NamedTensors>;

template <class T>
T Parsed(ProtoBytes& bytes) {
  T message;
  if (!message.ParseFromZeroCopyStream(&bytes))
    throw BadInput("the request is no {}", T::descriptor()->name());
  return message;
}

std::string BytesOf(const google::protobuf::Message& message) {
  std::string bytes;
  if (!message.SerializeToString(&bytes))
    throw Error(TF_RESOURCE_EXHAUSTED, "the reply would pass 2 GiB. Send fewer rows.");
  return bytes;
}

Job Predict(ProtoBytes& bytes, const Decoding& decoding) {
  auto request = Parsed<api::PredictRequest>(bytes);
  VersionPtr version = decoding.find(request.model_spec());
  const Endpoint& endpoint =
      version->endpoint(request.model_spec().signature_name(), TF_FAILED_PRECONDITION);
  CheckPredictMethod(*version, endpoint);
  const auto& filter = request.output_filter();
  if (std::set(filter.begin(), filter.end()).size() != filter.size())
    throw BadInput("the output_filter names an output twice");
  std::vector<Inference> inferences;
  inferences.push_back({&endpoint, {}, {filter.begin(), filter.end()}});
  if (filter.empty()) inferences[0].outputs = endpoint.output_names();
  for (size_t room = decoding.most_bytes; auto& [name, proto] : *request.mutable_inputs()) {
    try {
      inferences[0].inputs.emplace(name, FromProto(proto, room));
    } catch (const Error& error) {
      throw Failure(error.code(), "the input {}: {}", Quoted(name), error.what());
    }
  }
  const auto encode = [&served = *version, &endpoint,
                       as_content = decoding.answers_in_tensor_content](Results results) {
    api::PredictResponse response;
    *response.mutable_model_spec() = served.Spec(endpoint.name());
    for (const auto& [name, tensor] : results[0])
      ToProto(tensor, as_content, (*response.mutable_outputs())[name]);
    return BytesOf(response);
  };
  return {std::move(version), std::move(inferences), encode};
}

template <class Request, class Response, const std::string_view& kMethod, auto kResultOf>
Job WithExamples(ProtoBytes& bytes, const Decoding& decoding) {
  const auto request = Parsed<Request>(bytes);
  const VersionPtr version = decoding.find(request.model_spec());
  const Tensor examples = Serialized(request.input(), decoding.most_bytes);
  const Inference inference =
      OnExamples(*version, request.model_spec().signature_name(), kMethod, examples);
  const auto encode = [spec = version->Spec(inference.endpoint->name()),
                       count = examples.size()](Results results) {
    Response response;
    *response.mutable_model_spec() = spec;
    *response.mutable_result() = kResultOf(results[0], count);
    return BytesOf(response);
  };
  return {version, {inference}, encode};
}

Job MultiInference(ProtoBytes& bytes, const Decoding& decoding) {
  const auto request = Parsed<api::MultiInferenceRequest>(bytes);
  if (request.tasks().empty()) throw BadInput("the request has no tasks");
  const api::ModelSpec& first = request.tasks(0).model_spec();
  Job job{decoding.find(first), {}, {}};
  const Tensor examples = Serialized(request.input(), decoding.most_bytes);
  std::set<const Endpoint*> seen;
  api::MultiInferenceResponse blank;
  for (const api::InferenceTask& task : request.tasks()) {
    if (task.model_spec().name() != first.name()) throw BadInput("the tasks name several models");
    if (task.method_name() != kClassifyMethod && task.method_name() != kRegressMethod) {
      throw Failure(TF_UNIMPLEMENTED, "a task's method_name is '{}' or '{}', not {}",
                    kClassifyMethod, kRegressMethod, Quoted(task.method_name()));
    }
    job.inferences.push_back(
        OnExamples(*job.version, task.model_spec().signature_name(), task.method_name(), examples));
    const Endpoint& endpoint = *job.inferences.back().endpoint;
    if (!seen.insert(&endpoint).second)
      throw BadInput("two tasks have the signature {}", Quoted(endpoint.name()));
    api::InferenceResult& result = *blank.add_results();
    *result.mutable_model_spec() = job.version->Spec(endpoint.name());
    if (task.method_name() == kClassifyMethod) result.mutable_classification_result();
  }
  job.encode = [blank, count = examples.size()](Results results) {
    api::MultiInferenceResponse response = blank;
    for (int i = 0; api::InferenceResult & result : *response.mutable_results()) {
      if (result.has_classification_result()) {
        *result.mutable_classification_result() = ClassesOf(results[i++], count);
      } else {
        *result.mutable_regression_result() = RegressionsOf(results[i++], count);
      }
    }
    return BytesOf(response);
  };
  return job;
}

Job Metadata(ProtoBytes& bytes, const Decoding& decoding) {
  const auto request = Parsed<api::GetModelMetadataRequest>(bytes);
  const auto& fields = request.metadata_field();
  if (fields.empty() || std::ranges::count(fields, "signature_def") != fields.size())
    throw BadInput("the metadata_field must be 'signature_def'");
  const VersionPtr version = decoding.find(request.model_spec());
  api::GetModelMetadataResponse response;
  *response.mutable_model_spec() = version->Spec();
  (*response.mutable_metadata())["signature_def"].PackFrom(SignaturesOf(*version));
  return {version, {}, [reply = BytesOf(response)](Results) { return reply; }};
}

void Describe(const std::vector<TensorSpec>& specs,
              google::protobuf::Map<std::string, tensorflow::TensorInfo>& infos) {
  for (const TensorSpec& spec : specs) {
    tensorflow::TensorInfo& info = infos[spec.name];
    info.set_name(spec.tensor);
    info.set_dtype(static_cast<tensorflow::DataType>(spec.dtype));
    info.mutable_tensor_shape()->set_unknown_rank(!spec.shape);
    ToProto(spec.shape.value_or(Shape()), *info.mutable_tensor_shape());
  }
}

}  // namespace

std::span<const PredictionMethod> PredictionMethods() {
  using Record = api::PredictionLog;
  static constexpr PredictionMethod kMethods[] = {
      {"/tensorflow.serving.PredictionService/Predict", "Predict", Record::kPredictLog, Predict},
      {"/tensorflow.serving.PredictionService/Classify", "Classify", Record::kClassifyLog,
       WithExamples<api::ClassificationRequest, api::ClassificationResponse, kClassifyMethod,
                    ClassesOf>},
      {"/tensorflow.serving.PredictionService/Regress", "Regress", Record::kRegressLog,
       WithExamples<api::RegressionRequest, api::RegressionResponse, kRegressMethod,
                    RegressionsOf>},
      {"/tensorflow.serving.PredictionService/MultiInference", "MultiInference",
       Record::kMultiInferenceLog, MultiInference},
      {"/tensorflow.serving.PredictionService/GetModelMetadata", "GetModelMetadata", -1, Metadata}};
  return kMethods;
}

api::SignatureDefMap SignaturesOf(const Version& version) {
  api::SignatureDefMap all;
  for (const auto& [name, endpoint] : version.endpoints) {
    tensorflow::SignatureDef& def = (*all.mutable_signature_def())[name];
    Describe(endpoint.signature().inputs(), *def.mutable_inputs());
    Describe(endpoint.signature().outputs(), *def.mutable_outputs());
    def.set_method_name(endpoint.method_name());
  }
  return all;
}

void CheckPredictMethod(const Version& version, const Endpoint& endpoint) {
  if (!version.checks_method_names) return;
  const std::string method = endpoint.method_name();
  if (method != "tensorflow/serving/predict" && method != kClassifyMethod &&
      method != kRegressMethod)
    throw BadInput("the signature {} is for {}", Quoted(endpoint.name()), Quoted(method));
}

}  // namespace anabranch::serve
