#include "format/proto/messages.h"

#include "format/bytes/wire.h"

namespace ab {
namespace {

// Field numbers, by message.
namespace handle_data {
constexpr int kIsSet = 1, kItem = 2;
constexpr int kItemShape = 1, kItemType = 2;
}  // namespace handle_data

namespace node_stats {
constexpr int kName = 1, kLabel = 8;
constexpr int kStartMicros = 2, kOpEndMicros = 4, kEndMicros = 5;
constexpr int kStartNanos = 13, kOpEndNanos = 15, kEndNanos = 16;
}  // namespace node_stats

std::string Wrapped(int number, std::string_view bytes) {
  std::string message;
  AppendField(message, number, bytes);
  return message;
}

std::string WrappedVarint(int number, uint64_t value) {
  std::string message;
  if (value != 0) AppendVarintField(message, number, value);
  return message;
}

void ReplaceField(std::string& message, int number, std::string_view bytes) {
  std::string others;
  for (const Field& field : Fields(message)) {
    if (field.number != number) others += field.whole;
  }
  message = others + Wrapped(number, bytes);
}

std::string SerializeNodeStats(const StepTime& step) {
  using namespace node_stats;
  const int64_t start = std::chrono::nanoseconds(step.start.time_since_epoch()).count();
  const int64_t nanos = step.duration.count();
  return Wrapped(kName, step.node) + WrappedVarint(kStartMicros, start / 1000) +
         WrappedVarint(kOpEndMicros, nanos / 1000) + WrappedVarint(kEndMicros, nanos / 1000) +
         Wrapped(kLabel, fmt::format("{} = {}()", step.node, step.op)) +
         WrappedVarint(kStartNanos, start) + WrappedVarint(kOpEndNanos, nanos) +
         WrappedVarint(kEndNanos, nanos);
}

}  // namespace

HandleData ParseHandleData(std::string_view bytes) try {
  using namespace handle_data;
  for (const Field& item : Fields(bytes)) {
    if (!item.IsBytes(kItem)) continue;
    HandleData data{.shape = ParseShapeProto(FindField(item.bytes, kItemShape))};
    for (const Field& field : Fields(item.bytes)) {
      if (field.IsVarint(kItemType)) data.dtype = static_cast<DType>(field.varint);
    }
    return data;
  }
  return {};
} catch (const Error& error) {
  throw error.Within("the bytes are not a serialized HandleData");
}

std::string SerializeHandleData(const HandleData& data) {
  using namespace handle_data;
  return WrappedVarint(kIsSet, 1) +
         Wrapped(kItem, Wrapped(kItemShape, SerializeShapeProto(data.shape)) +
                            WrappedVarint(kItemType, static_cast<uint64_t>(data.dtype)));
}

std::string SerializeRunMetadata(std::string_view device, std::span<const StepTime> steps) {
  constexpr int kStepStats = 1, kDeviceStats = 1, kDeviceName = 1, kNodeStats = 2;
  if (steps.empty()) return "";
  std::string stats = Wrapped(kDeviceName, device);
  for (const StepTime& step : steps) AppendField(stats, kNodeStats, SerializeNodeStats(step));
  return Wrapped(kStepStats, Wrapped(kDeviceStats, stats));
}

std::string SerializeKernelList(std::span<const std::string_view> ops) {
  constexpr int kKernel = 1, kOpName = 1, kDeviceType = 2;
  std::string list;
  for (const std::string_view op : ops) {
    AppendField(list, kKernel, Wrapped(kOpName, op) + Wrapped(kDeviceType, "CPU"));
  }
  return list;
}

std::string SerializeConfig(bool enable_xla, bool gpu_memory_may_grow, unsigned cpu_devices) {
  constexpr int kDeviceCount = 1, kKey = 1, kValue = 2;
  constexpr int kGpuOptions = 6, kAllowGrowth = 4;
  constexpr int kGraphOptions = 10, kOptimizerOptions = 3, kJitLevel = 5;
  constexpr int64_t kJitOn = 1, kJitOff = -1;
  constexpr int kInterOpThreads = 5;
  return Wrapped(kDeviceCount, Wrapped(kKey, "CPU") + WrappedVarint(kValue, cpu_devices)) +
         WrappedVarint(kInterOpThreads, 1) +
         Wrapped(kGpuOptions, WrappedVarint(kAllowGrowth, gpu_memory_may_grow ? 1 : 0)) +
         Wrapped(kGraphOptions, Wrapped(kOptimizerOptions,
                                        WrappedVarint(kJitLevel, enable_xla ? kJitOn : kJitOff)));
}

std::string SerializeRunOptions(bool full_trace) {
  constexpr int kTraceLevel = 1, kFullTrace = 3;
  return WrappedVarint(kTraceLevel, full_trace ? kFullTrace : 0);
}

void SetDescription(Signature& signature, std::string_view description) {
  constexpr int kOpDescription = 6;
  ReplaceField(signature.other_fields, kOpDescription, description);
}

void SetFullType(std::string& node_fields, std::string_view full_type_def) {
  constexpr int kExperimentalType = 7;
  ReplaceField(node_fields, kExperimentalType, full_type_def);
}

}  // namespace ab
