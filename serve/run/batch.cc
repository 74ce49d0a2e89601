#include "serve/run/batch.h"

#include <algorithm>
#include <numeric>

#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

using Sizes = std::span<const int64_t>;

int64_t ElementsOf(Sizes sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

// Copies a block into the corner of one that is at least as large in each dimension but the first.
void CopyBlock(const Tensor& from, Sizes sizes, int64_t from_offset, const Tensor& to,
               Sizes to_sizes, int64_t to_offset) {
  if (ElementsOf(sizes) == 0) return;
  const Sizes inner = sizes.subspan(1);
  const Sizes to_inner = to_sizes.subspan(1);
  if (std::ranges::equal(inner, to_inner))
    return detail::CopyElements(from, from_offset, to, to_offset, ElementsOf(sizes));
  for (int64_t i = 0; i < sizes[0]; ++i) {
    CopyBlock(from, inner, from_offset + i * ElementsOf(inner), to, to_inner,
              to_offset + i * ElementsOf(to_inner));
  }
}

int64_t Positive(const char* name, bool is_given, const google::protobuf::Int64Value& given,
                 int64_t otherwise) {
  if (is_given && (given.value() < 1 || given.value() > INT32_MAX))
    throw BadInput("{} must be from 1 to {}", name, INT32_MAX);
  return is_given ? given.value() : otherwise;
}

}  // namespace

Batching::Batching(const api::BatchingParameters& parameters, int replicas)
    : allowed_sizes(parameters.allowed_batch_sizes().begin(),
                    parameters.allowed_batch_sizes().end()),
      pads(parameters.pad_variable_length_inputs()) {
  constexpr int kUsualWaitingBatches = 10;
  most_rows = Positive("max_batch_size", parameters.has_max_batch_size(),
                       parameters.max_batch_size(), most_rows);
  most_waiting_rows =
      most_rows * Positive("max_enqueued_batches", parameters.has_max_enqueued_batches(),
                           parameters.max_enqueued_batches(), kUsualWaitingBatches);
  most_at_once = Positive("num_batch_threads", parameters.has_num_batch_threads(),
                          parameters.num_batch_threads(), replicas);
  if (allowed_sizes.empty()) return;
  if (!std::ranges::is_sorted(allowed_sizes) || allowed_sizes.front() < 1)
    throw BadInput("allowed_batch_sizes must be positive and in rising order");
  most_rows = std::min(most_rows, allowed_sizes.back());
}

int64_t RowsOf(const Inference& inference) {
  int64_t rows = 0;
  for (const auto& [name, tensor] : inference.inputs) {
    const int64_t own = TF_NumDims(tensor.get()) == 0 ? 0 : TF_Dim(tensor.get(), 0);
    if (own == 0 || (rows != 0 && own != rows)) return 0;
    rows = own;
  }
  return rows;
}

bool CanShareRun(const Inference& a, const Inference& b, const Batching& batching) {
  return a.outputs == b.outputs &&
         std::ranges::equal(a.inputs, b.inputs, [&](const auto& x, const auto& y) {
           const Shape p = x.second.shape();
           const Shape q = y.second.shape();
           return x.first == y.first && x.second.dtype() == y.second.dtype() &&
                  p.size() == q.size() &&
                  (batching.pads || std::equal(p.begin() + 1, p.end(), q.begin() + 1));
         });
}

NamedTensors JoinInputs(std::span<const Inference* const> parts, const Batching& batching) {
  // Past this, padding a few odd shapes to each other would cost more than batching gains.
  constexpr double kMostElements = 1 << 28;
  int64_t rows = 0;
  for (const Inference* part : parts) rows += RowsOf(*part);
  const auto allowed = std::ranges::lower_bound(batching.allowed_sizes, rows);
  NamedTensors joined;
  for (const auto& [name, first] : parts.front()->inputs) {
    Shape shape = first.shape();
    for (const Inference* part : parts) {
      std::ranges::transform(shape, part->inputs.at(name).shape(), shape.begin(), std::ranges::max);
    }
    shape[0] = allowed == batching.allowed_sizes.end() ? rows : *allowed;
    if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) > kMostElements)
      throw Failure(TF_RESOURCE_EXHAUSTED, "a batch of {} is too large", ToString(shape));
    const Tensor whole = Tensor::Zeros(first.dtype(), shape);
    const int64_t row_size = whole.size() / shape[0];
    int64_t row = 0;
    for (const Inference* part : parts) {
      const Tensor& piece = part->inputs.at(name);
      CopyBlock(piece, piece.shape(), 0, whole, shape, row * row_size);
      row += piece.shape()[0];
    }
    for (; row < shape[0]; ++row) detail::CopyElements(whole, 0, whole, row * row_size, row_size);
    joined.emplace(name, whole);
  }
  return joined;
}

bool FollowsRows(const NamedTensors& outputs, const NamedTensors& inputs) {
  const int64_t rows = inputs.begin()->second.shape()[0];
  return std::ranges::all_of(outputs, [&](const auto& output) {
    const Shape shape = output.second.shape();
    return !shape.empty() && shape[0] == rows;
  });
}

}  // namespace anabranch::serve
