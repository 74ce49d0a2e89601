// The server's decoders. The first byte chooses the method, and what they accept is run and
// encoded.
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <chrono>

#include "fuzz/targets.h"
#include "serve/protocol/prediction_service.h"
#include "serve/protocol/rest_methods.h"

namespace fuzz {
namespace {

namespace serve = anabranch::serve;

serve::Decoding ForTheTestModel() {
  static const auto version = std::make_shared<const serve::Version>(
      "model", 1, "tests/data/serve/model", serve::VersionOptions(), [] { return false; });
  return {[](const serve::api::ModelSpec&) { return version; }, 1 << 20};
}

void Answer(const serve::Job& job) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  job.encode(job.Run([&] { return std::chrono::steady_clock::now() > deadline; }));
}

}  // namespace

void RestRequest(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto choice = static_cast<uint8_t>(bytes[0]);
  std::string body(bytes.substr(1));
  if (choice >= 0x80) body = serve::Gunzipped(body, 1 << 20);
  const auto methods = serve::RestMethods();
  Answer(methods[choice % methods.size()].decode({}, std::move(body), ForTheTestModel()));
}

void GrpcRequest(std::string_view bytes) {
  if (bytes.empty()) return;
  google::protobuf::SetLogHandler(nullptr);
  google::protobuf::io::ArrayInputStream stream(bytes.data() + 1,
                                                static_cast<int>(bytes.size() - 1));
  const auto methods = serve::PredictionMethods();
  Answer(
      methods[static_cast<uint8_t>(bytes[0]) % methods.size()].decode(stream, ForTheTestModel()));
}

}  // namespace fuzz
