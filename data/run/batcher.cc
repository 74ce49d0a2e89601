#include "data/run/batcher.h"

#include <algorithm>
#include <numeric>

namespace anabranch::data {
namespace {

// Zero if the inputs do not have rows in common.
int64_t CommonRows(const NamedTensors& inputs) try {
  return CountRows(inputs);
} catch (const Error&) {
  return 0;
}

void RequireSame(const Result& first, const Tensor& value) {
  if (!first.has_rows && first.value == value) return;
  throw BadInput(
      "the output '{}' ({}) does not have its own rows for each row of the inputs, so its parts "
      "cannot be joined. Run all the rows at once, with --batch-size.",
      first.name, ToString(value));
}

}  // namespace

Batcher::Batcher(Signature signature, const Source& source, const SourceOptions& reading,
                 const Options& options)
    : signature_(std::move(signature)),
      device_(options.device),
      is_unbatched_(source.is_unbatched()),
      skips_(reading.skips),
      notes_(reading.notes) {
  // Enough rows to hide the cost of a call, and few enough to stay in memory.
  constexpr double kElementsAtATime = 1 << 20;
  constexpr int64_t kMostRows = 2048;
  const int64_t replicas = device_ == nullptr ? 1 : device_->size();
  double row_size = 1;
  for (const TensorSpec& input : signature_.inputs()) {
    if (!input.shape || input.shape->empty()) continue;
    if (input.shape->front() > 0) fixed_rows_ = input.shape->front();
    row_size += std::accumulate(
        input.shape->begin() + 1, input.shape->end(), 1.0,
        [](double size, int64_t dim) { return size * static_cast<double>(dim < 0 ? 256 : dim); });
  }
  // A TFLite model would take other rows too, but many have their count in their layers' shapes.
  const auto may_have_rows = [&](const TensorSpec& output) {
    return !output.shape || (!output.shape->empty() && output.shape->front() == fixed_rows_);
  };
  holds_to_fixed_rows_ =
      options.keeps_state || std::ranges::all_of(signature_.outputs(), may_have_rows);
  fixed_rows_ *= replicas;
  const int64_t usual =
      std::max(replicas, std::min(kMostRows, static_cast<int64_t>(kElementsAtATime / row_size)));
  const bool is_whole = source.is_arrays() && !options.streams_arrays && !skips_;
  rows_ = options.batch_size > 0 ? options.batch_size : is_whole ? kAllRows : usual;
  if (options.keeps_state && options.batch_size == 0) rows_ = 1;
  if (fixed_rows_ > 0 && rows_ != kAllRows) rows_ = fixed_rows_;
  if (is_unbatched_) rows_ = 1;
}

bool Batcher::FitsAsItIs(const NamedTensors& inputs) const try {
  signature_.Check(inputs);
  return !holds_to_fixed_rows_ ||
         std::ranges::none_of(signature_.inputs(), [&](const TensorSpec& input) {
           const auto given = inputs.find(input.name);
           return given != inputs.end() && detail::HasFixedRows(input) &&
                  given->second.shape().front() != input.shape->front();
         });
} catch (const Error&) {
  return false;
}

// Whole arrays of more rows than the model takes are run in parts.
void Batcher::Run(const Batch& batch, const Taker& take) {
  const int64_t rows = CommonRows(batch.tensors);
  if (rows_ != kAllRows || fixed_rows_ == 0 || rows <= fixed_rows_ || FitsAsItIs(batch.tensors))
    return RunOrHalve(batch, take);
  rows_ = fixed_rows_;
  for (int64_t begin = 0; begin < rows; begin += fixed_rows_)
    RunOrHalve(batch.Slice(begin, std::min(rows, begin + fixed_rows_)), take);
}

NamedTensors Batcher::InputsFor(const Batch& batch) const {
  return Prepared(batch.tensors, CommonRows(batch.tensors));
}

void Batcher::RunOrHalve(const Batch& batch, const Taker& take) {
  const int64_t rows = CommonRows(batch.tensors);
  const NamedTensors inputs = Prepared(batch.tensors, rows);
  Part part{is_unbatched_ ? 1 : CommonRows(inputs), {}};
  try {
    part.outputs = device_ == nullptr || is_unbatched_ ? signature_.Run(inputs)
                                                       : device_->Run(signature_, inputs);
  } catch (const Error& error) {
    if (!skips_ || rows == 0 ||
        (error.code() != TF_INVALID_ARGUMENT && error.code() != TF_OUT_OF_RANGE))
      throw;
    if (inputs.size() < signature_.inputs().size()) signature_.Check(inputs);
    if (rows == 1)
      return notes_.Skipped(fmt::format("{}: {}", batch.sidecar.PlaceOf(0), error.what()));
    RunOrHalve(batch.Slice(0, rows / 2), take);
    return RunOrHalve(batch.Slice(rows / 2, rows), take);
  }
  Results results = Gathered(part, rows);
  results.sidecar = batch.sidecar;
  take(results);
}

NamedTensors Batcher::Prepared(NamedTensors inputs, int64_t rows) const {
  if (is_unbatched_) {
    for (auto& [name, tensor] : inputs) {
      const std::optional<Shape>& wanted =
          std::ranges::find(signature_.inputs(), name, &TensorSpec::name)->shape;
      if (wanted && wanted->size() < tensor.shape().size())
        tensor = Reshaped(tensor, WithoutRows(tensor.shape()));
    }
  } else if (rows > 0 && rows < fixed_rows_ && (device_ != nullptr || !FitsAsItIs(inputs))) {
    // A short batch is filled up with its last row.
    std::vector<int64_t> order(fixed_rows_, rows - 1);
    std::iota(order.begin(), order.begin() + rows, 0);
    for (auto& [name, tensor] : inputs) tensor = GatherRows(tensor, order);
  }
  return inputs;
}

Results Batcher::Gathered(const Part& part, int64_t rows) {
  Results results{is_unbatched_ ? 1 : rows, {}};
  for (const TensorSpec& output : signature_.outputs()) {
    Tensor value = part.outputs.at(output.name);
    if (is_unbatched_) {
      results.outputs.push_back(
          {output.name, Reshaped(value, WithRows(1, value.shape())), true, output.quantization});
      continue;
    }
    const bool has_rows =
        (rows > 0 || rows_ != kAllRows) && detail::FollowsRows(signature_, output, {&part, 1});
    const auto [first, is_first] =
        first_.try_emplace(output.name, Result{output.name, value, has_rows});
    if (!is_first && !(has_rows && first->second.has_rows)) RequireSame(first->second, value);
    if (first->second.has_rows && part.rows > rows)
      value = SliceRows(value, 0, value.shape()[0] / part.rows * rows);
    results.outputs.push_back({output.name, value, first->second.has_rows, output.quantization});
  }
  // With nothing to share out, the outputs are one row.
  if (std::ranges::none_of(results.outputs, &Result::has_rows) && rows_ == kAllRows)
    results.rows = 1;
  return results;
}

}  // namespace anabranch::data
