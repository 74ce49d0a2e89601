#pragma once

#include <chrono>

#include "serve/models/catalog.h"
#include "serve/models/folder.h"

namespace anabranch::serve {

// Loads a version and warms it, or throws.
using LoadVersion =
    std::function<VersionPtr(const std::string& name, int64_t number, const std::string& path)>;

// Keeps one model's entry in the catalog as its folder and its config want it.
class Tracker {
 public:
  Tracker(std::string name, const SourceOptions& options, LoadVersion load, Catalog& catalog)
      : name_(std::move(name)), options_(options), load_(std::move(load)), catalog_(catalog) {}

  // With nothing, the next poll unloads all.
  void Configure(std::optional<api::ModelConfig> config);
  // New versions are loaded before old ones go, and some version stays while any is wanted.
  void Poll();
  // Frees the unloaded versions that no request holds. False if some remain.
  bool FreeUnloaded();

  // Why the last poll did not do all that the config asks.
  const std::optional<Error>& trouble() const { return trouble_; }
  const ServedModel& served() const { return served_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Folders = std::map<int64_t, std::string>;

  struct Failed {
    Stamp stamp;
    int tries;
    Clock::time_point time;
  };

  Folders Candidates() const;
  Folders LoadWanted(const Folders& candidates);
  bool Load(int64_t number, const std::string& path);
  void MoveLabels();
  void UnloadAllBut(const Folders& kept);
  void SetState(int64_t number, api::ModelVersionStatus::State state, const Error* error = nullptr);
  void Publish();

  const std::string name_;
  const SourceOptions& options_;
  const LoadVersion load_;
  Catalog& catalog_;
  std::optional<api::ModelConfig> config_;
  ServedModel served_;
  std::map<int64_t, Failed> failures_;
  std::vector<VersionPtr> unloaded_;
  std::optional<Error> trouble_;
  std::string logged_trouble_;
};

}  // namespace anabranch::serve
