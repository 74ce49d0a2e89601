#pragma once

#include <map>
#include <string>
#include <string_view>

#include "format/proto/config.h"

namespace ab {

// A cluster, as one of its tasks sees it. Tasks are named as in "/job:worker/replica:0/task:1".
struct ServerDef {
  // Throws INVALID_ARGUMENT.
  explicit ServerDef(std::string_view serialized);

  // The bytes that describe the same cluster to another of its tasks.
  std::string As(const std::string& other_task) const;
  // Throws INVALID_ARGUMENT, with the choices.
  const std::string& AddressOf(const std::string& some_task) const;

  std::string bytes;
  std::string task;
  std::map<std::string, std::string> addresses;
  // Where collectives meet and keys are kept: the first of the job "worker", or else of any job but
  // "localhost", or else the last of all. A client is often the first.
  std::string leader;
  Config config;
  int port = 0;  // If not zero, it replaces the port of the task's address.
};

}  // namespace ab
