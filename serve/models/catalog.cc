#include "serve/models/catalog.h"

#include <algorithm>
#include <ranges>

#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

// Clients look for the words that Serving's message starts with.
Error NoServable(const api::ModelSpec& spec, std::optional<int64_t> number, std::string_view why) {
  const std::string name = spec.name().substr(0, 200);
  return Failure(TF_NOT_FOUND, "Servable not found for request: {}. {}",
                 number ? fmt::format("Specific({}, {})", name, *number) : "Latest(" + name + ")",
                 why);
}

std::optional<int64_t> NumberIn(const api::ModelSpec& spec, const ServedModel& model) {
  if (spec.has_version()) return spec.version().value();
  if (!spec.has_version_label()) return std::nullopt;
  if (const auto found = model.labels.find(spec.version_label()); found != model.labels.end())
    return found->second;
  throw BadInput("the model {} has no version label {}. Its labels are: {}.", Quoted(spec.name()),
                 Quoted(spec.version_label()), KeysOf(model.labels));
}

}  // namespace

const ServedModel& Catalog::ModelOf(const api::ModelSpec& spec) const {
  if (spec.name().empty()) throw BadInput("the request names no model");
  if (const auto found = models_.find(spec.name()); found != models_.end()) return found->second;
  throw NoServable(spec, spec.has_version() ? std::optional(spec.version().value()) : std::nullopt,
                   "No model has that name.");
}

VersionPtr Catalog::Find(const api::ModelSpec& spec) const {
  const std::lock_guard lock(mutex_);
  const ServedModel& model = ModelOf(spec);
  const std::optional<int64_t> number = NumberIn(spec, model);
  if (number ? !model.available.contains(*number) : model.available.empty())
    throw NoServable(spec, number, "The model's status shows its versions.");
  return number ? model.available.at(*number) : model.available.rbegin()->second;
}

api::GetModelStatusResponse Catalog::Status(const api::ModelSpec& spec) const {
  const std::lock_guard lock(mutex_);
  const ServedModel& model = ModelOf(spec);
  const std::optional<int64_t> wanted = NumberIn(spec, model);
  api::GetModelStatusResponse response;
  for (const auto& [number, status] : std::views::reverse(model.statuses)) {
    if (number == wanted.value_or(number)) *response.add_model_version_status() = status;
  }
  if (response.model_version_status().empty())
    throw NoServable(spec, wanted, "No such version has been found in the model's folder.");
  return response;
}

bool Catalog::IsReady() const {
  const std::lock_guard lock(mutex_);
  return !is_stopping_ && std::ranges::none_of(models_, [](const auto& each) {
    return each.second.is_wanted && each.second.available.empty();
  });
}

std::optional<bool> Catalog::IsReady(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = models_.find(name);
  if (found == models_.end()) return std::nullopt;
  return !is_stopping_ && !found->second.available.empty();
}

void Catalog::Publish(const std::string& name, ServedModel model) {
  const std::lock_guard lock(mutex_);
  std::swap(models_[name], model);
}

void Catalog::Forget(const std::string& name) {
  const std::lock_guard lock(mutex_);
  models_.erase(name);
}

}  // namespace anabranch::serve
