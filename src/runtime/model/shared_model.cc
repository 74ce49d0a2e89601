#include "runtime/model/shared_model.h"

#include <vector>

#include "base/file.h"

namespace ab {
namespace {

// The sizes and times of a model's files. It changes when they do.
std::string StampOf(const std::string& path) {
  std::string stamp;
  for (const std::string_view part :
       {"", "/saved_model.pb", "/saved_model.pbtxt", "/saved_model.cpb", "/variables",
        "/variables/variables.index", "/assets"}) {
    const std::optional<os::FileStatus> file = os::StatusOf((path + std::string(part)).c_str());
    if (!file || (part.empty() && file->kind == os::FileStatus::kFolder)) continue;
    stamp += fmt::format("{} {} {} ", part, file->size, file->changed);
  }
  return stamp;
}

class OutlivingFunction final : public Callable {
 public:
  OutlivingFunction(std::shared_ptr<SharedModel> model, std::string name, Signature signature)
      : model_(std::move(model)), name_(std::move(name)), signature_(std::move(signature)) {}

  const Signature& signature() const override { return signature_; }
  std::vector<Tensor> Run(const Attrs& attrs, std::span<const Tensor> inputs,
                          const Environment& environment) override {
    return Inner()->Run(attrs, inputs, environment);
  }
  Program Lower(const Attrs& attrs) override { return Inner()->Lower(attrs); }
  uint64_t Version() override { return Inner()->Version(); }

 private:
  std::shared_ptr<Callable> Inner() const {
    const std::shared_ptr<const Model> model = model_->Get();
    return model->AsFunction(model->GetSignature(name_));
  }

  const std::shared_ptr<SharedModel> model_;
  const std::string name_;
  const Signature signature_;
};

struct IdleModels {
  // Never destroyed, because a host may free its models while it exits.
  static IdleModels& Get() {
    static IdleModels& idle = *new IdleModels;
    return idle;
  }

  Mutex mutex;
  std::vector<std::pair<std::weak_ptr<SharedModel>, size_t>> with_bytes;  // The latest last.
};

}  // namespace

SharedModel::SharedModel(const std::string& path, ModelOptions options)
    : options_(std::move(options)), model_(std::make_shared<const Model>(path, options_)) {
  const ModelPath& source = model_->source();
  path_ = source.unpacked ? AbsolutePath(path) : source.path;
  stamp_ = StampOf(path_);
}

std::shared_ptr<const Model> SharedModel::Get() {
  std::unique_lock lock(mutex_);
  is_idle_ = false;
  if (model_) return model_;
  lock.unlock();
  if (StampOf(path_) != stamp_) {
    throw FailedPrecondition(
        "the function's model was deleted, and '{}' has changed since. Keep the AB_Model for as "
        "long as its functions are needed.",
        path_);
  }
  const auto loaded = std::make_shared<const Model>(path_, options_);
  lock.lock();
  if (!model_) model_ = loaded;
  return model_;
}

std::shared_ptr<Callable> SharedModel::LastingFunction(const ModelSignature& signature) {
  return std::make_shared<OutlivingFunction>(shared_from_this(), signature.name,
                                             Get()->AsFunction(signature)->signature());
}

void SharedModel::Abandon() {
  const std::shared_ptr<const Model> model = Get();
  if (!model->IsAsLoaded()) return;
  const size_t own_bytes = model->Footprint();
  {
    const std::lock_guard lock(mutex_);
    is_idle_ = true;
  }
  std::vector<std::shared_ptr<SharedModel>> surplus;
  IdleModels& idle = IdleModels::Get();
  std::unique_lock lock(idle.mutex);
  std::erase_if(idle.with_bytes, [](const auto& each) { return each.first.expired(); });
  size_t bytes = own_bytes;
  auto kept = idle.with_bytes.end();
  while (kept != idle.with_bytes.begin() && (bytes += kept[-1].second) <= kIdleBytes) --kept;
  for (auto at = idle.with_bytes.begin(); at != kept; ++at) surplus.push_back(at->first.lock());
  idle.with_bytes.erase(idle.with_bytes.begin(), kept);
  idle.with_bytes.emplace_back(weak_from_this(), own_bytes);
  lock.unlock();
  for (const auto& each : surplus) {
    if (each) each->Unload();
  }
}

void SharedModel::Unload() {
  if (StampOf(path_) != stamp_) return;
  std::shared_ptr<const Model> freed_unlocked;
  const std::lock_guard lock(mutex_);
  if (is_idle_) freed_unlocked = std::move(model_);
}

}  // namespace ab
