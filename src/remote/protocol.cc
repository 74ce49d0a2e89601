#include "remote/protocol.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <random>

#include "base/cancellation.h"
#include "base/file.h"
#include "base/module.h"
#include "base/os/process.h"
#include "format/proto/graph_def.h"

namespace ab::remote {
namespace {

std::string Setting(const char* name) { return os::Variable(name).value_or(""); }

}  // namespace

Settings Settings::FromEnvironment() {
  Settings settings;
  if (const Path folder = Path::OfHost(Setting("ANABRANCH_TLS")); !folder.text().empty()) {
    settings.tls = {ReadFile(folder + "/ca.pem"), ReadFile(folder + "/cert.pem"),
                    ReadFile(folder + "/key.pem")};
    Require(!settings.tls.authority.empty(), "{}/ca.pem is empty", folder);
  }
  settings.allows_insecure = Setting("ANABRANCH_INSECURE") == "1";
  settings.listen_host = Setting("ANABRANCH_LISTEN");
  settings.folder = Setting("ANABRANCH_WORKER_FOLDER");
  if (const std::string text = Setting("ANABRANCH_TIMEOUT"); !text.empty()) {
    settings.timeout_seconds = std::strtod(text.c_str(), nullptr);
    Require(settings.timeout_seconds > 0 && settings.timeout_seconds < 1e6,
            "ANABRANCH_TIMEOUT must be a number of seconds, not '{}'", text);
  }
  return settings;
}

const Transport& Grpc() {
  static const Transport* const transport =
      reinterpret_cast<TransportEntry*>(LoadModule("grpc", "a cluster", kTransportEntry))();
  return *transport;
}

uint64_t RandomId() {
  std::random_device random;
  return uint64_t{random()} << 32 | random() | 1;
}

std::string Encode(const google::protobuf::MessageLite& message) {
  const size_t size = message.ByteSizeLong();
  Require(size <= INT_MAX,
          "a message to another task holds at most 2 GB, not {} bytes. Send the tensors in parts.",
          size);
  return message.SerializeAsString();
}

std::string EncodeTensor(const Tensor& tensor) {
  Require(IsPlain(tensor.dtype()) || tensor.dtype() == DType::kString,
          "a {} cannot be copied to another task. Use it where it is.", tensor.dtype());
  Require(tensor.byte_size() < INT_MAX,
          "{} is too large to copy to another task, which takes at most 2 GB at once. Send it in "
          "parts.",
          tensor);
  return SerializeTensorProto(tensor);
}

void DecodeInto(google::protobuf::MessageLite& message, const std::string& bytes) {
  Require(message.ParseFromString(bytes), "the bytes are no {}", message.GetTypeName());
}

Peer::Peer(std::string task, std::string address, const Settings& settings)
    : task_(std::move(task)),
      address_(std::move(address)),
      channel_(Grpc().connect(address_, settings.tls)) {}

std::string Peer::Call(const char* method, const google::protobuf::MessageLite& request,
                       double seconds, const Environment* environment, bool patient) const {
  constexpr double kLongest = 1e8;
  const auto gives_up = [&] {
    return environment != nullptr &&
           ((environment->cancellation != nullptr && environment->cancellation->requested()) ||
            Environment::Clock::now() > environment->deadline);
  };
  Reply reply =
      channel_->Call(method, Encode(request), std::min(seconds, kLongest), patient, gives_up);
  if (reply.code == 0) return std::move(reply.bytes);
  if (environment != nullptr) environment->CheckAlive();
  throw ErrorOf(reply);
}

Error Peer::ErrorOf(const Reply& reply) const {
  return Error(static_cast<Code>(reply.code), reply.bytes)
      .Within(fmt::format("{} at {}", task_, address_));
}

}  // namespace ab::remote
