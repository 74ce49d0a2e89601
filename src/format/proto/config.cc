#include "format/proto/config.h"

#include "base/error.h"
#include "format/bytes/wire.h"

namespace ab {
namespace {

// Field numbers of ConfigProto, RunOptions and a map's entry.
namespace config_field {
constexpr int kDeviceCount = 1;
constexpr int kIntraOpThreads = 2;
constexpr int kOperationTimeout = 11;
constexpr int kTraceLevel = 1;
constexpr int kTimeout = 2;
constexpr int kKey = 1;
constexpr int kValue = 2;
}  // namespace config_field

int DeviceCount(std::string_view entry) {
  int count = 0;
  for (const Field& field : Fields(entry)) {
    if (field.IsVarint(config_field::kValue)) count = static_cast<int>(field.varint);
  }
  return count;
}

}  // namespace

Config ParseConfig(std::string_view bytes) try {
  Config config{.bytes = std::string(bytes)};
  for (const Field& field : Fields(bytes)) {
    if (field.IsBytes(config_field::kDeviceCount) &&
        FindField(field.bytes, config_field::kKey) == "CPU") {
      config.cpu_devices = DeviceCount(field.bytes);
    }
    if (field.IsBytes(config_field::kDeviceCount) &&
        FindField(field.bytes, config_field::kKey) == "GPU")
      config.allows_gpus = DeviceCount(field.bytes) != 0;
    if (field.IsVarint(config_field::kIntraOpThreads))
      config.intra_op_threads = static_cast<int>(field.varint);
    if (field.IsVarint(config_field::kOperationTimeout))
      config.timeout_ms = static_cast<int64_t>(field.varint);
  }
  return config;
} catch (const Error& error) {
  throw error.Within("the bytes are not a serialized ConfigProto");
}

void MergeConfig(std::string_view bytes, Config& config) {
  Config parsed = ParseConfig(bytes);
  config.intra_op_threads =
      parsed.intra_op_threads > 0 ? parsed.intra_op_threads : config.own_threads;
  config.cpu_devices = parsed.cpu_devices;
  config.allows_gpus = parsed.allows_gpus;
  config.timeout_ms = parsed.timeout_ms;
  config.bytes = std::move(parsed.bytes);
}

RunOptions ParseRunOptions(std::string_view bytes) try {
  RunOptions options;
  for (const Field& field : Fields(bytes)) {
    if (field.IsVarint(config_field::kTraceLevel)) options.trace = field.varint != 0;
    if (field.IsVarint(config_field::kTimeout))
      options.timeout_ms = static_cast<int64_t>(field.varint);
  }
  return options;
} catch (const Error& error) {
  throw error.Within("the bytes are not a serialized RunOptions");
}

}  // namespace ab
