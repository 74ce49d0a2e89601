// What both ends of a connection share.
#pragma once

#include <google/protobuf/message_lite.h>

#include <memory>
#include <string>

#include "format/schema/remote.pb.h"
#include "framework/call.h"
#include "remote/transport.h"

namespace ab::remote {

namespace wire = ::anabranch::remote;

inline constexpr const char* kCreateContext = "/tensorflow.eager.EagerService/CreateContext";
inline constexpr const char* kUpdateContext = "/tensorflow.eager.EagerService/UpdateContext";
inline constexpr const char* kEnqueue = "/tensorflow.eager.EagerService/Enqueue";
inline constexpr const char* kStreamingEnqueue = "/tensorflow.eager.EagerService/StreamingEnqueue";
inline constexpr const char* kWaitQueueDone = "/tensorflow.eager.EagerService/WaitQueueDone";
inline constexpr const char* kRunComponentFunction =
    "/tensorflow.eager.EagerService/RunComponentFunction";
inline constexpr const char* kKeepAlive = "/tensorflow.eager.EagerService/KeepAlive";
inline constexpr const char* kCloseContext = "/tensorflow.eager.EagerService/CloseContext";
inline constexpr const char* kGetStatus = "/tensorflow.WorkerService/GetStatus";
inline constexpr const char* kRecvTensor = "/tensorflow.WorkerService/RecvTensor";
inline constexpr const char* kMeet = "/anabranch.Leader/Meet";
inline constexpr const char* kCoordinate = "/anabranch.Leader/Coordinate";

// As the id of an operation: its outputs come back in the reply.
inline constexpr int64_t kReturnOutputs = -1;

// TensorFlow's ABI has no room for these, so they come from the environment. See docs/cluster.md.
struct Settings {
  static Settings FromEnvironment();

  Tls tls;
  bool allows_insecure = false;
  std::string folder;
  std::string listen_host;
  double timeout_seconds = 20;
};

// Loads the module.
const Transport& Grpc();

uint64_t RandomId();

// These throw INVALID_ARGUMENT, also for what exceeds protobuf's 2 GB.
std::string Encode(const google::protobuf::MessageLite& message);
std::string EncodeTensor(const Tensor& tensor);
void DecodeInto(google::protobuf::MessageLite& message, const std::string& bytes);

template <class Message>
Message Decode(const std::string& bytes) {
  Message message;
  DecodeInto(message, bytes);
  return message;
}

// Another task. Errors name it. Any thread may use it.
class Peer {
 public:
  Peer(std::string task, std::string address, const Settings& settings);

  // Stops when the environment, if there is one, says so.
  std::string Call(const char* method, const google::protobuf::MessageLite& request, double seconds,
                   const Environment* environment = nullptr, bool patient = false) const;
  std::unique_ptr<Stream> Open(const char* method) const { return channel_->Open(method); }

  Error ErrorOf(const Reply& reply) const;
  const std::string& task() const { return task_; }

 private:
  std::string task_;
  std::string address_;
  std::unique_ptr<Channel> channel_;
};

}  // namespace ab::remote
