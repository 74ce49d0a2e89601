#include "runtime/session/device_name.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "base/error.h"
#include "base/fork.h"

namespace ab {
namespace {

bool ParseNumber(std::string_view text, std::optional<int>& number) {
  if (text == "*") return true;
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  number = value;
  return error == std::errc() && end == text.end() && value >= 0;
}

bool ParseWord(std::string_view text, std::string& word) {
  if (text == "*") return true;
  word = text;
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
}

}  // namespace

DeviceName::DeviceName(std::string_view text) : text_(text) {
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find('/'));
    Require(part.empty() || ParsePart(part),
            "'{}' is not a device name. Write it like 'CPU:0' or "
            "'/job:localhost/replica:0/task:0/device:CPU:0'.",
            text_);
    text.remove_prefix(std::min(text.size(), part.size() + 1));
  }
}

bool DeviceName::ParsePart(std::string_view part) {
  const auto accept = [&](std::string_view prefix) {
    if (!part.starts_with(prefix)) return false;
    part.remove_prefix(prefix.size());
    return true;
  };
  if (accept("job:")) return ParseWord(part, job_);
  if (accept("replica:")) return ParseNumber(part, replica_);
  if (accept("task:")) return ParseNumber(part, task_);
  const bool is_labelled = accept("device:");
  const size_t colon = part.find(':');
  if (!ParseWord(part.substr(0, colon), type_)) return false;
  if (type_ == "cpu") type_ = "CPU";
  if (type_ == "gpu") type_ = "GPU";
  return colon == std::string_view::npos ? is_labelled
                                         : ParseNumber(part.substr(colon + 1), index_);
}

const DeviceName& DeviceName::Of(std::string_view text) {
  static Mutex& mutex = *new Mutex;
  static auto& names = *new std::map<std::string, DeviceName, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto found = names.find(text);
  return found != names.end() ? found->second : names.emplace(text, DeviceName(text)).first->second;
}

const DeviceName& DeviceName::LocalCpu(int index) {
  return Of(fmt::format("/job:localhost/replica:0/task:0/device:CPU:{}", index));
}

const DeviceName& DeviceName::Host() {
  static const DeviceName& host = LocalCpu(0);
  return host;
}

const DeviceName& DeviceName::Composite() {
  static const DeviceName& composite = Of("/job:localhost/replica:0/task:0/device:COMPOSITE:0");
  return composite;
}

const DeviceName& DeviceName::Traced() {
  static const DeviceName& traced = Of("/device:TRACE:0");
  return traced;
}

std::string DeviceName::Short() const {
  return index_ && !type_.empty() ? fmt::format("{}:{}", type_, *index_) : text_;
}

std::string DeviceName::Task() const {
  return fmt::format("/job:{}/replica:{}/task:{}", job_.empty() ? "localhost" : job_,
                     replica_.value_or(0), task_.value_or(0));
}

bool DeviceName::Matches(const DeviceName& device) const {
  return (job_.empty() || job_ == device.job_) && (!replica_ || replica_ == device.replica_) &&
         (!task_ || task_ == device.task_) && (type_.empty() || type_ == device.type_) &&
         (!index_ || index_ == device.index_);
}

bool DeviceName::SameTask(const DeviceName& other) const {
  return job_ == other.job_ && replica_ == other.replica_ && task_ == other.task_;
}

}  // namespace ab
