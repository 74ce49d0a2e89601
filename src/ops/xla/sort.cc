// Stable sorts of several tensors together.
#include <algorithm>
#include <numeric>

#include "base/threads.h"
#include "framework/prepared.h"
#include "ops/math/cast.h"
#include "ops/xla/elements.h"

namespace ab::xla {
namespace {

// Signed integers that compare as the values do.
Tensor AsOrderedIntegers(const Body::SortKey& key) {
  const DType type = key.values.dtype();
  Tensor values = key.values;
  if (kFloating.contains(type)) {
    values = CastTo(DType::kDouble, values).Clone();
    for (double& x : values.values<double>()) x += 0;  // The two zeros are equal.
    values = RunOnce("_TotalOrder", {values}).front();
  }
  Tensor integers = CastTo(DType::kInt64, values).Clone();
  const uint64_t flipped =
      (type == DType::kUInt64 ? uint64_t{1} << 63 : 0) ^ (key.descends ? ~uint64_t{0} : 0);
  for (int64_t& n : integers.values<int64_t>()) n ^= static_cast<int64_t>(flipped);
  return integers;
}

// In both, `places` has the lines one after the other, and each is sorted.
void SortByKeys(const std::vector<Body::SortKey>& keys, std::span<int64_t> places, int64_t length) {
  Tensors integers;
  for (const Body::SortKey& key : keys) integers.push_back(AsOrderedIntegers(key));
  using Item = std::pair<int64_t, int64_t>;  // The first key, and the place.
  const auto less = [&](const Item& a, const Item& b) {
    if (a.first != b.first) return a.first < b.first;
    for (size_t i = 1; i < integers.size(); ++i) {
      const int64_t* key = integers[i].data<int64_t>();
      if (key[a.second] != key[b.second]) return key[a.second] < key[b.second];
    }
    return a.second < b.second;
  };
  ParallelFor(std::ssize(places) / length, 100.0 * static_cast<double>(length),
              [&](int64_t begin, int64_t end) {
                std::vector<Item> items(length);
                for (int64_t i = begin; i < end; ++i) {
                  const std::span<int64_t> line = places.subspan(i * length, length);
                  std::ranges::transform(line, items.begin(),
                                         [first = integers[0].data<int64_t>()](int64_t place) {
                                           return Item(first[place], place);
                                         });
                  std::ranges::sort(items, less);
                  std::ranges::transform(items, line.begin(), &Item::second);
                }
              });
}

// Batcher's network, as each of its stages is a few calls of the comparator on many pairs.
void SortByComparing(const Body& less, const Tensors& operands, std::span<int64_t> places,
                     int64_t length) {
  const auto comes_before = [&](std::span<const int64_t> a, std::span<const int64_t> b) {
    Tensors arguments;
    for (const Tensor& operand : operands)
      arguments.insert(arguments.end(), {Taken(operand, a), Taken(operand, b)});
    return less.Test(std::move(arguments));
  };
  for (int64_t run = 1; run < length; run *= 2) {
    for (int64_t gap = run; gap > 0; gap /= 2) {
      std::vector<int64_t> slots, low, high;
      for (int64_t slot = 0; slot < std::ssize(places); ++slot) {
        const int64_t i = slot % length;
        if (i + gap >= length || i / gap % 2 != (gap < run ? 1 : 0) ||
            i / (2 * run) != (i + gap) / (2 * run))
          continue;
        slots.push_back(slot);
        low.push_back(places[slot]);
        high.push_back(places[slot + gap]);
      }
      const Tensor rises = comes_before(low, high);
      const Tensor falls = comes_before(high, low);
      for (size_t i = 0; i < slots.size(); ++i) {
        const bool is_tie = rises.data<bool>()[i] == falls.data<bool>()[i];
        if (is_tie ? high[i] < low[i] : falls.data<bool>()[i])
          std::swap(places[slots[i]], places[slots[i] + gap]);
      }
    }
  }
}

// Sorts the call's inputs from `first` on.
void SortAlong(int axis, Call& call, int first,
               FunctionRef<void(std::span<int64_t>, int64_t)> sort) {
  const Shape& shape = call.output(0).shape();
  Dims order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  const std::vector<int64_t> lines = PlacesOf(Layout::Dense(shape).Permuted(order));
  std::vector<int64_t> sorted = lines;
  sort(sorted, shape[axis]);
  for (int i = 0; i < call.num_outputs(); ++i)
    Put(Taken(call.input(first + i), sorted), lines, call.output(i));
}

const Op kSort =
    Define("_Sort(less: variant, inputs: T) -> (outputs: T) where T: list(type) >= 1; axis: int")
        .Shape([](Inference& c) {
          const Shape shape = CommonShapeOf(c, 1, c.num_outputs());
          CheckedAxis(c.attrs().GetInt("axis"), shape.rank());
          for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, shape);
        })
        .Kernel([](Call& call) {
          const auto& less = call.input(0).object<Body>();
          const Tensors operands = InputsOf(call, 1, call.num_outputs());
          const std::vector<Body::SortKey> keys = less.SortKeys(operands);
          SortAlong(CheckedAxis(call.attrs().GetInt("axis"), operands[0].rank()), call, 1,
                    [&](std::span<int64_t> places, int64_t length) {
                      keys.empty() ? SortByComparing(less, operands, places, length)
                                   : SortByKeys(keys, places, length);
                    });
        });

Op DefineSortOfLastAxis(std::string definition) {
  return Define(std::move(definition))
      .Shape([](Inference& c) {
        c.shape_of_rank_at_least(0, 1);
        for (int i = 0; i < c.num_outputs(); ++i)
          c.SetShape(i, CommonShapeOf(c, 0, c.num_inputs()));
      })
      .Kernel([](Call& call) {
        const Tensor& values = call.input(0);
        const Tensor key = kFloating.contains(values.dtype())
                               ? RunOnce("_TotalOrder", {CastTo(DType::kDouble, values)}).front()
                               : values;
        SortAlong(values.rank() - 1, call, 0, [&](std::span<int64_t> places, int64_t length) {
          SortByKeys({{key, false}}, places, length);
        });
      });
}

const Op kXlaSort = DefineSortOfLastAxis("XlaSort(input: T) -> (output: T) where T: type");
const Op kXlaKeyValueSort = DefineSortOfLastAxis(
    "XlaKeyValueSort(keys: K, values: V) -> (sorted_keys: K, sorted_values: V) where K: real; V: "
    "type");

}  // namespace
}  // namespace ab::xla
