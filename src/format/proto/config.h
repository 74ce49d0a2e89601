// The fields of ConfigProto and RunOptions that mean something here. Parsers throw
// INVALID_ARGUMENT.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ab {

struct Config {
  int intra_op_threads = 0;  // Zero or less: not set.
  int cpu_devices = 1;       // device_count["CPU"].
  int64_t timeout_ms = 0;    // operation_timeout_in_ms. Zero: none.
  std::string bytes{};       // The whole message.
  bool allows_gpus = true;   // device_count["GPU"] is not zero.

  // These are ours.
  int own_threads = 0;         // What intra_op_threads is unless the message sets it.
  bool is_restricted = false;  // A model may read only inside its own folder, and write nowhere.
  std::string device{};  // Where a session runs. Empty: on the first accelerator, if there is one.
  std::function<bool()> is_interrupted{};  // Asked between the steps of a run.

  void SetThreads(int threads) { intra_op_threads = own_threads = threads; }
};

struct RunOptions {
  int64_t timeout_ms = 0;
  bool trace = false;  // Any trace_level but NO_TRACE.
};

Config ParseConfig(std::string_view bytes);
// Replaces what a message can say, and keeps what is ours.
void MergeConfig(std::string_view bytes, Config& config);
RunOptions ParseRunOptions(std::string_view bytes);

}  // namespace ab
