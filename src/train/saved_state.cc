#include "train/saved_state.h"

#include <algorithm>

#include "format/checkpoint/checkpoint.h"

namespace ab::train {
namespace {

constexpr int64_t kStateFormat = 2;
constexpr std::string_view kBest = "best/";

}  // namespace

void WriteSavedState(const std::string& prefix, const SavedState& saved) {
  std::vector<double> history;
  for (const EpochResult& e : saved.history)
    history.insert(history.end(), {e.loss, e.accuracy, e.validation_loss, e.validation_accuracy});
  std::vector<NamedTensor> tensors = {
      {"fit/format", Tensor::Scalar(kStateFormat)},
      {"fit/history", Tensor::Of({std::ssize(saved.history), 4}, history)},
      {"fit/rows", Tensor::Scalar(static_cast<int64_t>(saved.fingerprint))},
      {"fit/settings", Tensor::Vector(saved.settings)},
      {"fit/step", Tensor::Scalar(saved.step)},
      {"fit/sums", Tensor::Vector<double>({saved.sums[0], saved.sums[1]})}};
  for (const auto& [name, value] : saved.variables) tensors.push_back({name, value});
  for (const auto& [name, value] : saved.best)
    tensors.push_back({std::string(kBest) + name, value});
  WriteCheckpoint(Path::OfHost(prefix), tensors);
}

SavedState ReadSavedState(const std::string& prefix, const std::vector<int64_t>& settings,
                          uint64_t fingerprint) {
  const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(Path::OfHost(prefix));
  SavedState saved{settings};
  for (const auto& [name, entry] : checkpoint->entries()) {
    const bool is_best = name.starts_with(kBest);
    (is_best ? saved.best : saved.variables)
        .emplace(name.substr(is_best ? kBest.size() : 0), checkpoint->Read(name));
  }
  const auto take = [&](const char* name) { return std::move(saved.variables[name]); };
  const auto require = [&](bool holds, std::string_view why) {
    if (!holds) throw FailedPrecondition("cannot resume from '{}': {}", prefix, why);
  };
  const Tensor format = take("fit/format");
  require(Identical(format, Tensor::Scalar(kStateFormat)) ||
              Identical(format, Tensor::Scalar(int64_t{1})),
          "it is no training state that this version knows");
  require(Identical(take("fit/settings"), Tensor::Vector(settings)),
          "it was made with other rows, or another batch size, validation split or seed");
  const Tensor rows = take("fit/rows");
  require(fingerprint == 0 || !rows || Identical(rows, Tensor::Scalar(int64_t{0})) ||
              Identical(rows, Tensor::Scalar(static_cast<int64_t>(fingerprint))),
          "it was made with other rows or labels, or with them in another order");
  const Tensor step = take("fit/step");
  const Tensor sums = take("fit/sums");
  const Tensor history = take("fit/history");
  require(step.dtype() == DType::kInt64 && step.size() == 1 && sums.dtype() == DType::kDouble &&
              sums.size() == 2 && history.dtype() == DType::kDouble,
          "it is incomplete");
  saved.step = std::max<int64_t>(0, step.scalar<int64_t>());
  std::ranges::copy(sums.values<double>(), saved.sums.begin());
  const std::span<const double> h = history.values<double>();
  for (size_t i = 0; i + 3 < h.size(); i += 4)
    saved.history.push_back({h[i], h[i + 1], h[i + 2], h[i + 3]});
  return saved;
}

}  // namespace ab::train
