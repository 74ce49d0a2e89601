// What is being served, for any thread to look up.
#pragma once

#include <mutex>

#include "serve/models/version.h"

namespace anabranch::serve {

struct ServedModel {
  bool is_wanted = true;  // One that has left the configuration still has a status.
  std::map<int64_t, VersionPtr> available;
  std::map<int64_t, api::ModelVersionStatus> statuses;
  std::map<std::string, int64_t> labels;
};

class Catalog {
 public:
  // The version that the spec names, or the latest. Throws NOT_FOUND, or INVALID_ARGUMENT for a
  // missing name or an unknown label.
  VersionPtr Find(const api::ModelSpec& spec) const;
  api::GetModelStatusResponse Status(const api::ModelSpec& spec) const;

  // Whether every model has a version, and the server is not stopping.
  bool IsReady() const;
  // The same for one model. Nothing if there is no such model.
  std::optional<bool> IsReady(const std::string& name) const;

  void Publish(const std::string& name, ServedModel model);
  void Forget(const std::string& name);
  void BeginToStop() { is_stopping_ = true; }
  bool is_stopping() const { return is_stopping_; }

 private:
  const ServedModel& ModelOf(const api::ModelSpec& spec) const;

  mutable std::mutex mutex_;
  std::map<std::string, ServedModel> models_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace anabranch::serve
