#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ab {

// A device's name, or a pattern for one: "/job:localhost/replica:0/task:0/device:CPU:1", "CPU:1",
// "/cpu:0", "/job:localhost", "". There is one object for each text and it is never freed, so names
// compare by address and handles may outlive their context.
class DeviceName {
 public:
  // Throws INVALID_ARGUMENT.
  static const DeviceName& Of(std::string_view text);
  static const DeviceName& LocalCpu(int index);
  static const DeviceName& Host();       // LocalCpu(0).
  static const DeviceName& Composite();  // Where packed tensors are.
  static const DeviceName& Traced();     // Where the tensors of a trace claim to be.

  const std::string& text() const { return text_; }
  const std::string& type() const { return type_; }
  std::optional<int> index() const { return index_; }

  bool is_complete() const {
    return !job_.empty() && replica_ && task_ && !type_.empty() && index_;
  }

  // "CPU:1".
  std::string Short() const;
  // "/job:worker/replica:0/task:1". A part that the name lacks counts as the first.
  std::string Task() const;
  // Whether `device` has every part that this name states.
  bool Matches(const DeviceName& device) const;
  bool SameTask(const DeviceName& other) const;

 private:
  explicit DeviceName(std::string_view text);
  bool ParsePart(std::string_view part);

  std::string text_;
  std::string job_;
  std::optional<int> replica_;
  std::optional<int> task_;
  std::string type_;
  std::optional<int> index_;
};

}  // namespace ab
