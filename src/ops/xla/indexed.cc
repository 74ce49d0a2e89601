// XLA's gather and scatter: windows of an operand, each at an index.
#include <algorithm>

#include "base/threads.h"
#include "ops/math/cast.h"
#include "ops/xla/dimensions.h"
#include "ops/xla/elements.h"
#include "ops/xla/scatter.h"

namespace ab::xla {
namespace {

Indexing IndexingOf(const Site& site) {
  return Indexing::Parse(site.attrs().GetString("dimension_numbers"));
}

// The stack is the tensor of all windows: a gather's result, or a scatter's updates.
class IndexedWindows {
 public:
  // `sizes` has a window's along each of the operand's axes.
  IndexedWindows(const Indexing& indexing, const Shape& operand, Shape indices, const Dims& sizes)
      : indexed_axes_(indexing.indexed_axes), operand_strides_(operand.Strides()) {
    if (indexing.index_axis == indices.rank()) indices.push_back(1);
    const Dims batch_axes = OtherAxes(indices.rank(), {{indexing.index_axis}});
    const Dims kept_axes =
        OtherAxes(operand.rank(), {indexing.collapsed_axes, indexing.operand_batch_axes});
    OtherAxes(operand.rank(), {indexed_axes_, indexing.operand_batch_axes});
    OtherAxes(indices.rank(), {indexing.index_batch_axes, {indexing.index_axis}});
    Require(indices[indexing.index_axis] == std::ssize(indexed_axes_) &&
                kept_axes.size() == indexing.window_axes.size() &&
                indexing.operand_batch_axes.size() == indexing.index_batch_axes.size(),
            "the dimension numbers do not suit an operand of {} and indices of {}", operand,
            indices);
    stack_.resize(batch_axes.size() + kept_axes.size());
    const Dims stack_axes = OtherAxes(stack_.rank(), {indexing.window_axes});
    for (size_t i = 0; i < batch_axes.size(); ++i) stack_[stack_axes[i]] = indices[batch_axes[i]];
    for (size_t i = 0; i < kept_axes.size(); ++i)
      stack_[indexing.window_axes[i]] = sizes[kept_axes[i]];
    for (int axis = 0; axis < operand.rank(); ++axis) {
      const bool is_kept = std::ranges::count(kept_axes, axis) != 0;
      Require(sizes[axis] >= 0 && sizes[axis] <= (is_kept ? operand[axis] : 1),
              "a window of {} does not suit {}", sizes, operand);
      last_starts_.push_back(operand[axis] - (is_kept ? sizes[axis] : 1));
    }

    const Dims stack_strides = stack_.Strides();
    const Dims index_strides = indices.Strides();
    component_stride_ = index_strides[indexing.index_axis];
    for (size_t i = 0; i < kept_axes.size(); ++i) {
      window_in_operand_.AddAxis(sizes[kept_axes[i]], operand_strides_[kept_axes[i]]);
      window_in_stack_.AddAxis(sizes[kept_axes[i]], stack_strides[indexing.window_axes[i]]);
    }
    for (size_t i = 0; i < batch_axes.size(); ++i) {
      Axis& axis = batch_.emplace_back(Axis{indices[batch_axes[i]], index_strides[batch_axes[i]],
                                            stack_strides[stack_axes[i]], 0});
      for (size_t j = 0; j < indexing.index_batch_axes.size(); ++j) {
        if (indexing.index_batch_axes[j] != batch_axes[i]) continue;
        Require(operand[indexing.operand_batch_axes[j]] == axis.size,
                "the batches of {} and {} differ", operand, indices);
        axis.in_operand = operand_strides_[indexing.operand_batch_axes[j]];
      }
      count_ = CheckedMultiply(count_, axis.size);
    }
  }

  const Shape& stack() const { return stack_; }
  int64_t count() const { return count_; }
  const Layout& window_in_operand() const { return window_in_operand_; }
  const Layout& window_in_stack() const { return window_in_stack_; }

  struct Place {
    int64_t in_operand = 0;
    int64_t in_stack = 0;
    bool was_moved = false;  // To lie inside the operand.
  };

  // For an operand that is not empty.
  Place PlaceOf(int64_t window, const int64_t* indices) const {
    Place place;
    for (auto axis = batch_.rbegin(); axis != batch_.rend(); window /= axis++->size) {
      const int64_t at = window % axis->size;
      indices += at * axis->in_indices;
      place.in_stack += at * axis->in_stack;
      place.in_operand += at * axis->in_operand;
    }
    for (size_t i = 0; i < indexed_axes_.size(); ++i) {
      const int64_t wanted = indices[i * component_stride_];
      const int64_t start = std::clamp<int64_t>(wanted, 0, last_starts_[indexed_axes_[i]]);
      place.was_moved |= start != wanted;
      place.in_operand += start * operand_strides_[indexed_axes_[i]];
    }
    return place;
  }

 private:
  struct Axis {
    int64_t size;
    int64_t in_indices;  // These three are strides.
    int64_t in_stack;
    int64_t in_operand;
  };

  Dims indexed_axes_;
  Dims operand_strides_;
  Dims last_starts_;
  Shape stack_;
  Layout window_in_operand_;
  Layout window_in_stack_;
  std::vector<Axis> batch_;
  int64_t component_stride_;
  int64_t count_ = 1;
};

IndexedWindows WindowsOfGather(const Site& site) {
  return {IndexingOf(site), site.shape(0), site.shape(1), VectorOf(site, 2, site.shape(0).rank())};
}

Kernel PrepareGather(const Site& site) {
  Require(site.shape(0).num_elements() > 0, "nothing can be gathered from {}", site.shape(0));
  const IndexedWindows windows = WindowsOfGather(site);
  const compute::StridedCopy copy(site.dtype(0), windows.window_in_operand(),
                                  windows.window_in_stack());
  return [windows, copy](Call& call) {
    const Tensor indices = CastTo(DType::kInt64, call.input(1));
    const auto size = static_cast<int64_t>(SizeOf(call.input(0).dtype()));
    const double cycles = 30 + static_cast<double>(call.output(0).byte_size()) / 16 /
                                   static_cast<double>(windows.count());
    ParallelFor(windows.count(), cycles, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const IndexedWindows::Place place = windows.PlaceOf(i, indices.data<int64_t>());
        copy(call.input(0).bytes() + place.in_operand * size,
             call.output(0).bytes() + place.in_stack * size);
      }
    });
  };
}

const Op kXlaGather =
    Define(
        "XlaGather(operand: T, start_indices: Tindices, const slice_sizes: Tindices) -> (output: "
        "T) where "
        "dimension_numbers: string; indices_are_sorted: bool; T: {number, bool}; Tindices: index")
        .Shape([](Inference& c) {
          if (c.shapes_are_complete()) c.SetShape(0, WindowsOfGather(c).stack());
        })
        .Prepare(PrepareGather)
        .Gradient([](const Backward& b) -> Symbols {
          return {ScatterBack(b.x(), b.dy(), [&](const Symbol& x) {
            return b.Kin("XlaGather", {x, b.x(1), b.x(2)});
          })};
        });

// Its inputs are the body, the indices, and as many operands as updates.
IndexedWindows WindowsOfScatter(const Site& site) {
  const int count = site.num_outputs();
  const Indexing indexing = IndexingOf(site);
  const Shape operand = CommonShapeOf(site, 2, count);
  const Shape updates = CommonShapeOf(site, 2 + count, count);
  const Dims kept_axes =
      OtherAxes(operand.rank(), {indexing.collapsed_axes, indexing.operand_batch_axes});
  OtherAxes(updates.rank(), {indexing.window_axes});
  Dims sizes(operand.size(), 1);
  for (size_t i = 0; i < std::min(kept_axes.size(), indexing.window_axes.size()); ++i)
    sizes[kept_axes[i]] = updates[indexing.window_axes[i]];
  IndexedWindows windows(indexing, operand, site.shape(1), sizes);
  Require(windows.stack() == updates, "the updates are {}, but must be {}", updates,
          windows.stack());
  return windows;
}

// As in XLA, a window that sticks out is dropped whole.
void ScatterWindows(const IndexedWindows& windows, Call& call, Tensors& targets) {
  const Tensors updates = InputsOf(call, 2 + call.num_outputs(), call.num_outputs());
  if (updates[0].size() == 0 || targets[0].size() == 0) return;
  const Tensor indices = CastTo(DType::kInt64, call.input(1));
  const std::vector<int64_t> from = PlacesOf(windows.window_in_stack());
  const std::vector<int64_t> to = PlacesOf(windows.window_in_operand());
  std::vector<int64_t> places(updates[0].size(), -1);
  for (int64_t window = 0; window < windows.count(); ++window) {
    const IndexedWindows::Place place = windows.PlaceOf(window, indices.data<int64_t>());
    for (size_t i = 0; i < from.size() && !place.was_moved; ++i)
      places[place.in_stack + from[i]] = place.in_operand + to[i];
  }
  ScatterElements(call.input(0).object<Body>(), updates, places, targets);
}

const Op kScatter =
    Define(
        "_Scatter(body: variant, indices: Tindices, operands: T, updates: T) -> (outputs: T) where "
        "Tindices: index; T: list(type) >= 1; dimension_numbers: string")
        .Shape([](Inference& c) {
          for (int i = 0; i < c.num_outputs(); ++i)
            c.SetShape(i, CommonShapeOf(c, 2, c.num_outputs()));
          if (c.shapes_are_complete()) WindowsOfScatter(c);
        })
        .AllocatesOutputs()
        .Prepare([](const Site& site) -> Kernel {
          return [windows = WindowsOfScatter(site)](Call& call) {
            Tensors targets;
            for (int i = 0; i < call.num_outputs(); ++i)
              targets.push_back(TakeToChange(call, 2 + i));
            ScatterWindows(windows, call, targets);
            for (int i = 0; i < call.num_outputs(); ++i) call.SetOutput(i, std::move(targets[i]));
          };
        });

}  // namespace
}  // namespace ab::xla
