#include "serve/protocol/warm_up.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <chrono>
#include <filesystem>

#include "data/formats/formats.h"
#include "serve/models/report.h"
#include "serve/protocol/prediction_service.h"

namespace anabranch::serve {
namespace {

Job JobOfRecord(const std::string& record, const VersionPtr& version) {
  api::PredictionLog log;
  const bool is_sound = log.ParseFromString(record);
  const auto method =
      std::ranges::find(PredictionMethods(), log.log_type_case(), &PredictionMethod::log_field);
  if (!is_sound || method == PredictionMethods().end())
    throw BadInput("it is no PredictionLog of a method that we have");
  const auto& entry = static_cast<const api::PredictionLog::Log&>(log.GetReflection()->GetMessage(
      log, log.GetDescriptor()->FindFieldByNumber(method->log_field)));
  google::protobuf::io::ArrayInputStream bytes(entry.request().data(),
                                               static_cast<int>(entry.request().size()));
  return method->decode(bytes, {[&](const api::ModelSpec&) { return version; }, INT32_MAX});
}

void Replay(const std::string& path, const VersionPtr& version, const ShouldStop& should_stop) {
  constexpr int kMostRecords = 1000;
  data::ByteStream file(path);
  int count = 0;
  try {
    while (!file.Peek(1).empty()) {
      if (++count > kMostRecords) throw BadInput("there may be {} at most", kMostRecords);
      const std::optional<std::string> record = data::ReadTfRecord(file);
      if (!record) throw Error(TF_DATA_LOSS, "it is damaged");
      JobOfRecord(*record, version).Run(should_stop);
    }
  } catch (const Error& error) {
    throw Failure(error.code(), "{}, record {}: {}", path, count, error.what());
  }
  Log("{}: warmed version {} with {} recorded requests", version->name, version->number, count);
}

// Such as a variable or a table without values. Any other error may be that of the zeros.
bool ShowsBrokenModel(const Error& error) {
  return error.code() == TF_FAILED_PRECONDITION || error.code() == TF_DATA_LOSS;
}

// One row, with each of the sizes that most models take for those that are open.
void WarmOnZeros(Endpoint& endpoint, const ShouldStop& should_stop) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kPatience{10};
  constexpr double kMostElements = 1 << 26;
  const Clock::time_point deadline = Clock::now() + kPatience;
  endpoint.signature().Check();
  std::map<std::string, Shape> tried;
  for (const int64_t open_size : {1, 32, 224}) {
    std::map<std::string, Shape> shapes;
    for (const TensorSpec& spec : endpoint.signature().inputs()) {
      Shape& shape = shapes[spec.name] = spec.shape.value_or(Shape{1});
      for (double count = 1; int64_t & size : shape) {
        if (size < 0) size = &size == shape.data() ? 1 : open_size;
        count *= static_cast<double>(size);
        if (count > kMostElements) return;
      }
    }
    if (std::exchange(tried, shapes) == shapes && open_size > 1) return;
    try {
      NamedTensors zeros;
      for (const TensorSpec& spec : endpoint.signature().inputs())
        zeros.emplace(spec.name, Tensor::Zeros(spec.dtype, shapes[spec.name]));
      endpoint.Warm(zeros, [&] { return should_stop() || Clock::now() > deadline; });
      endpoint.example = shapes;
      return;
    } catch (const Error& error) {
      if (ShowsBrokenModel(error)) throw;
    }
  }
}

}  // namespace

void WarmUp(const std::shared_ptr<Version>& version, const ShouldStop& should_stop) {
  const std::string recorded = version->path + "/assets.extra/tf_serving_warmup_requests";
  if (std::error_code ignored; std::filesystem::exists(recorded, ignored))
    return Replay(recorded, version, should_stop);
  for (size_t broken = 0; auto& [name, endpoint] : version->endpoints) {
    try {
      WarmOnZeros(endpoint, should_stop);
    } catch (const Error& error) {
      if (name == version->default_signature || ++broken == version->endpoints.size()) throw;
      Log("{}: warning: the signature {} fails: {}", version->name, Quoted(name), error.what());
    }
  }
}

}  // namespace anabranch::serve
