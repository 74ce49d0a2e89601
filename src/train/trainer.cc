#include "train/trainer.h"

#include <algorithm>
#include <cmath>

#include "base/os/names.h"
#include "train/rows.h"

namespace ab::train {
namespace {

int64_t CountNonFinite(const Tensor& tensor) {
  if (!kFloating.contains(tensor.dtype())) return 0;
  return Dispatch<Types<float, double, Half, BFloat16>>(tensor.dtype(), [&]<class T>() -> int64_t {
    using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
    return std::ranges::count_if(tensor.values<T>(),
                                 [](T x) { return !std::isfinite(static_cast<Wide>(x)); });
  });
}

}  // namespace

Trainer::Trainer(std::shared_ptr<const Model> model, Context& context, const DeviceName& device,
                 std::span<const NamedInput> inputs, const Tensor& labels, const Options& options)
    : model_(std::move(model)), signature_(model_->GetSignature(options.signature)), ops_(context) {
  const int64_t rows = CountRows(inputs);
  Require(rows > 0, "there are no rows to train on");
  const auto output =
      static_cast<int>(&ChooseOutput(signature_, options.output) - signature_.outputs.data());
  const Shape row = RowOfOutput(inputs, output);
  const bool probabilities = options.probabilities ? *options.probabilities
                                                   : model_->GivesProbabilities(signature_, output);
  objective_.emplace(ops_, options.loss, probabilities, row);
  const bool are_classes = objective_->Prepare(labels, rows).dim(1) != objective_->row_size();

  for (int i = 0; const Port& variable : model_->variables()) {
    weights_.push_back(Weight::Make(ops_, model_->ReadVariable(i++), device));
    named_.emplace_back("model/" + variable.name, weights_.back());
  }
  optimizer_ = std::make_shared<const Optimizer>(ops_, Chosen(options.only), options.rule);
  for (size_t i = 0; const Weight& weight : optimizer_->state())
    named_.emplace_back(fmt::format("optimizer/{}", i++), weight);

  std::vector<DType> types;
  for (const Port& input : signature_.inputs) types.push_back(input.dtype);
  types.insert(types.end(), 2, DType::kFloat);  // The labels, and how much each row's loss counts.
  const auto function =
      MakeCallable(model_->FunctionName(signature_), model_->Trainable(signature_));
  const auto measure = [&](const ValueList& batch) {
    ValueList arguments(batch.begin(), batch.end() - 2);
    for (const Weight& weight : weights_) arguments.push_back(weight.handle);
    ValueList measures =
        objective_->Measure(ops_.Call(function, arguments)[output], batch.end()[-2], are_classes);
    measures[0] = ops_("Mul", {measures[0], batch.back()});
    return measures;
  };
  step_.emplace(device, *optimizer_, types, measure, options.group);
}

Shape Trainer::RowOfOutput(std::span<const NamedInput> inputs, int output) const {
  const int64_t first[] = {0};
  const std::string_view names[] = {signature_.outputs[output].name};
  const Tensor result = model_->Run(signature_, GatherRows(inputs, first), names, nullptr).front();
  Require(result.rank() > 0 && result.dim(0) == 1,
          "the output must have a row for each row of the inputs");
  return result.Row(0).shape();
}

std::vector<Weight> Trainer::Chosen(const std::vector<std::string>& patterns) const {
  const std::vector<bool> trainable = model_->TrainableVariables();
  std::vector<Weight> chosen;
  for (size_t i = 0; i < weights_.size(); ++i) {
    const auto matches = [&](const std::string& pattern) {
      return os::MatchesPattern(pattern, model_->variables()[i].name);
    };
    if (trainable[i] && (patterns.empty() || std::ranges::any_of(patterns, matches)))
      chosen.push_back(weights_[i]);
  }
  Require(!chosen.empty(), "{}",
          patterns.empty() ? "the model has no trainable variable"
                           : "no trainable variable matches. `anabranch inspect` lists the names.");
  return chosen;
}

Tensor Trainer::Run(std::span<const NamedInput> inputs, const Tensor& labels, bool updates,
                    std::span<const float> class_weights) const {
  std::vector<Tensor> batch = FeedsOf(signature_, inputs).values;
  Require(batch.size() == signature_.inputs.size(),
          "training needs every input, also one with a default");
  batch.push_back(objective_->Prepare(labels, CountRows(inputs)));
  batch.push_back(objective_->WeightsOfRows(batch.back(), class_weights));
  return step_->Run(batch, updates);
}

void Trainer::CheckLabels(const Tensor& labels, int64_t first_row) const {
  objective_->Prepare(labels, labels.rank() == 0 ? 1 : labels.dim(0), first_row);
}

State Trainer::ReadState() const {
  State state;
  for (const auto& [name, weight] : named_) state.emplace(name, ValueOf(weight));
  return state;
}

void Trainer::Restore(const State& state) const {
  for (const auto& [name, weight] : named_) {
    const auto found = state.find(name);
    if (found == state.end() || found->second.dtype() != weight.dtype ||
        found->second.shape() != weight.shape) {
      throw FailedPrecondition(
          "the saved state is of another model or optimizer: '{}' does not fit", name);
    }
  }
  for (const auto& [name, weight] : named_)
    weight.Assign(ops_, ops_.Constant(state.at(name), weight.device()));
}

bool Trainer::IsFinite(const State& state) const {
  for (int i = 0; i < std::ssize(named_); ++i) {
    const int64_t count = CountNonFinite(state.at(named_[i].first));
    if (count > 0 && (i >= std::ssize(weights_) || count > CountNonFinite(model_->ReadVariable(i))))
      return false;
  }
  return true;
}

void Trainer::Commit() const {
  for (int i = 0; i < std::ssize(weights_); ++i) model_->WriteVariable(i, ValueOf(weights_[i]));
}

}  // namespace ab::train
