#include "serve/models/loader.h"

#include <algorithm>

#include "serve/models/config.h"
#include "serve/models/report.h"

namespace anabranch::serve {

Loader::Loader(SourceOptions options, LoadVersion load, Catalog& catalog)
    : options_(std::move(options)), load_(std::move(load)), catalog_(catalog) {
  if (options_.config_file.empty()) {
    api::ModelServerConfig config;
    api::ModelConfig& model = *config.mutable_model_config_list()->add_config();
    model.set_name(options_.name);
    model.set_base_path(options_.path);
    CheckModelList(config);
    options_.allowed_folders.push_back(options_.path);
    const std::optional<Error> trouble = Apply(config);
    if (trouble && options_.is_any_model && !catalog_.IsReady()) throw Error(*trouble);
  } else {
    ReadConfigFile();
  }
  thread_ = std::thread(&Loader::Watch, this);
}

Loader::~Loader() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Loader::Reload(const api::ModelServerConfig& config) {
  const std::lock_guard lock(mutex_);
  CheckModelList(config);
  RequireInside(config, options_.allowed_folders);
  const std::optional<Error> trouble = Apply(config);
  FreeUnloaded();
  changed_.notify_one();
  if (trouble) throw Error(*trouble);
}

void Loader::ReadConfigFile() {
  const std::string text = ReadWhole(options_.config_file);
  if (std::exchange(config_text_, text) == text) return;
  api::ModelServerConfig config;
  ParseText(text, options_.config_file, config);
  CheckModelList(config);
  for (const api::ModelConfig& model : config.model_config_list().config()) {
    if (std::ranges::count(options_.allowed_folders, model.base_path()) == 0)
      options_.allowed_folders.push_back(model.base_path());
  }
  if (const std::optional<Error> trouble = Apply(config))
    Log("{} is not wholly in force: {}", options_.config_file, trouble->what());
}

std::optional<Error> Loader::Apply(const api::ModelServerConfig& config) {
  const auto& models = config.model_config_list().config();
  std::optional<Error> trouble;
  for (const api::ModelConfig& model : models) {
    Tracker& tracker =
        trackers_.try_emplace(model.name(), model.name(), options_, load_, catalog_).first->second;
    dropped_.remove(model.name());
    tracker.Configure(model);
    tracker.Poll();
    if (!trouble) trouble = tracker.trouble();
  }
  for (auto& [name, tracker] : trackers_) {
    if (!tracker.served().is_wanted ||
        std::ranges::count(models, name, &api::ModelConfig::name) != 0)
      continue;
    tracker.Configure(std::nullopt);
    tracker.Poll();
    dropped_.push_back(name);
  }
  return trouble;
}

bool Loader::FreeUnloaded() {
  constexpr size_t kMostDropped = 100;
  bool are_all_freed = true;
  for (auto& [name, tracker] : trackers_) are_all_freed &= tracker.FreeUnloaded();
  for (; are_all_freed && dropped_.size() > kMostDropped; dropped_.pop_front()) {
    trackers_.erase(dropped_.front());
    catalog_.Forget(dropped_.front());
  }
  return are_all_freed;
}

void Loader::Watch() {
  using Clock = std::chrono::steady_clock;
  const auto after = [](double seconds) {
    constexpr double kNever = 1e9;
    return Clock::now() +
           std::chrono::milliseconds(static_cast<int64_t>(1000 * (seconds > 0 ? seconds : kNever)));
  };
  constexpr double kWhileUnloading = 0.01;
  Clock::time_point of_folders = after(options_.folder_poll_seconds);
  Clock::time_point of_config = after(options_.config_poll_seconds);
  for (std::unique_lock lock(mutex_); !is_ending_;) {
    const bool are_all_freed = FreeUnloaded();
    changed_.wait_until(
        lock, std::min({of_folders, of_config, after(are_all_freed ? 0 : kWhileUnloading)}));
    if (is_ending_ || catalog_.is_stopping()) {
      changed_.wait(lock, [&] { return is_ending_; });
      break;
    }
    try {
      if (Clock::now() >= of_folders) {
        of_folders = after(options_.folder_poll_seconds);
        for (auto& [name, tracker] : trackers_) tracker.Poll();
      }
      if (Clock::now() >= of_config) {
        of_config = after(options_.config_poll_seconds);
        if (!options_.config_file.empty()) ReadConfigFile();
        config_fault_.clear();
      }
    } catch (const std::exception& error) {
      if (std::exchange(config_fault_, error.what()) != error.what())
        Log("the config stays as it was: {}", error.what());
    }
  }
}

}  // namespace anabranch::serve
