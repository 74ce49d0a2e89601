#include "ops/array/strided_slice.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"

namespace ab {
namespace {

// One bit for each entry of the expression.
class Mask {
 public:
  Mask(const Attrs& attrs, std::string_view name)
      : bits_(static_cast<uint32_t>(attrs.GetInt(name))) {}
  bool operator[](int64_t entry) const { return entry < 32 && (bits_ >> entry & 1) != 0; }
  int count() const { return std::popcount(bits_); }

 private:
  uint32_t bits_;
};

Dims IntegersOf(const Tensor* tensor) { return tensor != nullptr ? tensor->ToIntegers() : Dims(); }

// A bound as an index that the step can start from or stop at.
int64_t Clamped(int64_t bound, int64_t size, int64_t step) {
  if (bound < 0) bound += size;
  return step > 0 ? std::clamp<int64_t>(bound, 0, size) : std::clamp<int64_t>(bound, -1, size - 1);
}

int64_t CountSteps(int64_t begin, int64_t end, int64_t step) {
  if (step > 0) return end > begin ? (end - begin - 1) / step + 1 : 0;
  return end < begin ? (end - begin + 1) / step + 1 : 0;
}

}  // namespace

std::string WithSliceMasks(const std::string& definition) {
  return definition +
         "; begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; "
         "new_axis_mask: int = 0; shrink_axis_mask: int = 0";
}

StridedSlice::Bounds StridedSlice::BoundsOf(const Site& site, int first) {
  int64_t length = kUnknown;
  for (int i = first; i < first + 3; ++i) {
    const int64_t given = site.shape(i, 1)[0];
    Require(Compatible(length, given),
            "'begin', 'end' and 'strides' must be equally long, not {} and {}", length, given);
    length = Merge(length, given);
  }
  return {site.constant(first), site.constant(first + 1), site.constant(first + 2), length};
}

StridedSlice::Bounds StridedSlice::BoundsOf(const Call& call, int first) {
  return {&call.input(first), &call.input(first + 1), &call.input(first + 2),
          call.input(first).size()};
}

StridedSlice::StridedSlice(const Shape& input, const Bounds& bounds, const Attrs& masks)
    : input_(input) {
  Require(bounds.length <= 2 * kMaxRank, "a slice cannot have {} entries", bounds.length);
  const Mask open_begin(masks, "begin_mask");
  const Mask open_end(masks, "end_mask");
  const Mask ellipsis(masks, "ellipsis_mask");
  const Mask new_axis(masks, "new_axis_mask");
  const Mask shrink(masks, "shrink_axis_mask");
  Require(ellipsis.count() <= 1, "a slice may have only one ellipsis");
  int64_t named = 0;
  for (int64_t i = 0; i < bounds.length; ++i) named += ellipsis[i] || new_axis[i] ? 0 : 1;
  Require(named <= input.rank(), "the slice names {} axes, but the input is {}", named, input);

  const Dims begins = IntegersOf(bounds.begin);
  const Dims ends = IntegersOf(bounds.end);
  const Dims steps = IntegersOf(bounds.strides);
  const auto keep_whole = [&] { AddOutputAxis({0, input[ranges_.size()], 1}); };
  for (int64_t i = 0; i < bounds.length; ++i) {
    if (ellipsis[i]) {
      for (int64_t skipped = named; skipped < input.rank(); ++skipped) keep_whole();
      continue;
    }
    if (new_axis[i]) {
      shape_.push_back(1);
      sources_.push_back(-1);
      continue;
    }
    const int64_t size = input[ranges_.size()];
    Range range{.step = steps.empty() ? 1 : steps[i]};
    Require(range.step != 0, "entry {} of 'strides' is 0", i);
    if (shrink[i]) {
      Require(range.step > 0, "entry {} of the slice is an index, so its stride must be positive",
              i);
      if (!begins.empty() && size != kUnknown) {
        Require(begins[i] >= -size && begins[i] < size,
                "the index {} is out of range for axis {} of {}", begins[i], ranges_.size(), input);
        range.begin = begins[i] < 0 ? begins[i] + size : begins[i];
      }
      ranges_.push_back({range.begin, 1, 1});
      continue;
    }
    if (size != kUnknown && !steps.empty() && (open_begin[i] || !begins.empty()) &&
        (open_end[i] || !ends.empty())) {
      const bool forward = range.step > 0;
      range.begin = open_begin[i] ? (forward ? 0 : size - 1) : Clamped(begins[i], size, range.step);
      const int64_t end = open_end[i] ? (forward ? size : -1) : Clamped(ends[i], size, range.step);
      range.count = CountSteps(range.begin, end, range.step);
    }
    AddOutputAxis(range);
  }
  while (ranges_.size() < input.size()) keep_whole();
}

void StridedSlice::AddOutputAxis(const Range& range) {
  shape_.push_back(range.count);
  sources_.push_back(std::ssize(ranges_));
  ranges_.push_back(range);
}

compute::Layout StridedSlice::Locate() const {
  compute::Layout narrowed = compute::Layout::Dense(input_);
  for (int axis = 0; axis < input_.rank(); ++axis) {
    narrowed.Narrow(axis, ranges_[axis].begin, ranges_[axis].count, ranges_[axis].step);
  }
  compute::Layout layout{.offset = narrowed.offset};
  for (int i = 0; i < shape_.rank(); ++i)
    layout.AddAxis(shape_[i], sources_[i] < 0 ? 0 : narrowed.strides[sources_[i]]);
  return layout;
}

void StridedSlice::Assign(const Tensor& value, Tensor& target) const {
  if (shape_.num_elements() == 0) return;
  compute::Layout from = compute::Layout::Repeated(shape_);
  const Dims strides = value.shape().Strides();
  for (int i = 0; i < value.rank(); ++i) {
    if (value.dim(i) == 1) continue;
    const int axis = shape_.rank() - value.rank() + i;
    Require(axis >= 0 && value.dim(i) == shape_[axis],
            "cannot broadcast the value {} to the slice {}", value.shape(), shape_);
    from.strides[axis] = strides[i];
  }
  compute::StridedCopy(target.dtype(), from, Locate())(value.bytes(), target.bytes());
}

}  // namespace ab
