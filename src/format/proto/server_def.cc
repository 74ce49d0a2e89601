#include "format/proto/server_def.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "format/proto/generated.h"
#include "format/schema/cluster.pb.h"

namespace ab {
namespace {

std::string TaskName(std::string_view job, int index) {
  return fmt::format("/job:{}/replica:0/task:{}", job, index);
}

}  // namespace

ServerDef::ServerDef(std::string_view serialized) : bytes(serialized) {
  const Parsed<schema::ServerDef> def(serialized);
  if (!def->protocol().empty() && def->protocol() != "grpc")
    throw Unimplemented("the protocol '{}' is not supported. Use 'grpc'.", def->protocol());
  Require(!def->job_name().empty(), "a ServerDef needs a job_name");
  task = TaskName(def->job_name(), def->task_index());
  port = def->port();
  config = ParseConfig(Serialize(def->default_session_config()));
  for (const schema::JobDef& job : def->cluster().job()) {
    for (const auto& each : job.tasks()) addresses[TaskName(job.name(), each.key())] = each.value();
  }
  Require(!addresses.empty(), "the cluster has no task");
  auto found = std::ranges::find_if(
      addresses, [](const auto& a) { return a.first.starts_with("/job:worker/"); });
  if (found == addresses.end())
    found = std::ranges::find_if(
        addresses, [](const auto& a) { return !a.first.starts_with("/job:localhost/"); });
  leader = found == addresses.end() ? addresses.rbegin()->first : found->first;
}

std::string ServerDef::As(const std::string& other_task) const {
  schema::ServerDef def;
  ParseInto(def, bytes);
  def.clear_port();
  for (const schema::JobDef& job : def.cluster().job()) {
    for (const auto& each : job.tasks()) {
      if (TaskName(job.name(), each.key()) != other_task) continue;
      def.set_job_name(job.name());
      def.set_task_index(each.key());
    }
  }
  return Serialize(def);
}

const std::string& ServerDef::AddressOf(const std::string& some_task) const {
  if (const auto found = addresses.find(some_task); found != addresses.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(addresses.size());
  for (const auto& each : addresses) names.push_back(each.first);
  throw InvalidArgument("the cluster has no task '{}'. It has {}.", some_task, Choices(names));
}

}  // namespace ab
