#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "serve/models/tracker.h"

namespace anabranch::serve {

// Follows the configuration and the models' folders, on a thread of its own.
class Loader {
 public:
  // It returns when what is there has been loaded. Throws if the configuration is wrong.
  Loader(SourceOptions options, LoadVersion load, Catalog& catalog);
  ~Loader();

  // For a config that has come over the network. It returns when that is in force, and throws if
  // some of it could not be done.
  void Reload(const api::ModelServerConfig& config);

 private:
  void ReadConfigFile();
  // Returns the first trouble.
  std::optional<Error> Apply(const api::ModelServerConfig& config);
  bool FreeUnloaded();
  void Watch();

  SourceOptions options_;
  const LoadVersion load_;
  Catalog& catalog_;

  std::mutex mutex_;  // Held while versions load.
  std::condition_variable changed_;
  std::map<std::string, Tracker> trackers_;
  std::list<std::string> dropped_;  // The latest last.
  std::optional<std::string> config_text_;
  std::string config_fault_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace anabranch::serve
