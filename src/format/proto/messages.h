// The small messages that only the C API gives or takes. Parsers throw INVALID_ARGUMENT.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>

#include "format/proto/graph_def.h"

namespace ab {

// What a resource or a list holds.
struct HandleData {
  DType dtype = DType::kInvalid;
  Shape shape = Shape::UnknownRank();
};

// Of several shapes and types, the first is kept.
HandleData ParseHandleData(std::string_view bytes);
std::string SerializeHandleData(const HandleData& data);

struct StepTime {
  std::string node;
  std::string op;
  std::chrono::system_clock::time_point start;
  std::chrono::nanoseconds duration;
};

// A RunMetadata with only step_stats.
std::string SerializeRunMetadata(std::string_view device, std::span<const StepTime> steps);

// A KernelList with one CPU kernel for each op.
std::string SerializeKernelList(std::span<const std::string_view> ops);

std::string SerializeConfig(bool enable_xla, bool gpu_memory_may_grow, unsigned cpu_devices);
std::string SerializeRunOptions(bool full_trace);

// These set fields that we only carry along, in `other_fields`.
void SetDescription(Signature& signature, std::string_view description);
void SetFullType(std::string& node_fields, std::string_view full_type_def);

}  // namespace ab
