// Ops that treat a tensor as a set.
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "compute/copy/strided_copy.h"
#include "framework/op.h"
#include "ops/array/gather.h"

namespace ab {
namespace {

// The slices of a tensor along one axis, as bytes that are equal where the slices are.
class Keys {
 public:
  Keys(const Tensor& tensor, int axis) : count_(tensor.dim(axis)) {
    if (!IsPlain(tensor.dtype()) && tensor.dtype() != DType::kString) {
      throw Unimplemented("cannot compare elements of type {}", tensor.dtype());
    }
    const Shape& shape = tensor.shape();
    const Shape grouped = {shape.num_elements(0, axis), count_,
                           shape.num_elements(axis + 1, shape.rank())};
    width_ = grouped[0] * grouped[2];
    rows_ = Tensor(tensor.dtype(), {count_, width_});
    const compute::Layout from = compute::Layout::Dense(grouped).Permuted({1, 0, 2});
    compute::StridedCopy(tensor.dtype(), from, compute::Layout::Dense(Shape(from.dims)))(
        tensor.bytes(), rows_.bytes());
    if (tensor.dtype() == DType::kString && width_ != 1) JoinStrings();
    if ((kFloating | kComplex).contains(tensor.dtype())) NormalizeFloats();
  }

  int64_t size() const { return count_; }

  // Nothing for a slice with a NaN, which equals no other.
  std::optional<std::string_view> operator[](int64_t index) const {
    if (!has_nan_.empty() && has_nan_[index] != 0) return std::nullopt;
    if (rows_.dtype() == DType::kString) return rows_.data<String>()[index].view();
    const size_t bytes = width_ * SizeOf(rows_.dtype());
    return std::string_view(reinterpret_cast<const char*>(rows_.bytes()) + index * bytes, bytes);
  }

 private:
  void JoinStrings() {
    Tensor joined(DType::kString, {count_});
    for (int64_t i = 0; i < count_; ++i) {
      std::string key;
      for (const String& part : rows_.values<String>().subspan(i * width_, width_)) {
        key.append(std::to_string(part.size())).append(":").append(part.view());
      }
      joined.data<String>()[i] = key;
    }
    rows_ = std::move(joined);
  }

  // Turns -0 into 0, and notes the NaNs.
  void NormalizeFloats() {
    Tensor reals = rows_;
    if (kComplex.contains(rows_.dtype())) {
      reals = rows_.Bitcast(rows_.dtype() == DType::kComplex64 ? DType::kFloat : DType::kDouble,
                            {count_, 2 * width_});
    }
    has_nan_.resize(count_);
    Dispatch<Union<Floats, Types<Half, BFloat16>>>(reals.dtype(), [&]<class T> {
      using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
      for (int64_t i = 0; i < reals.size(); ++i) {
        T& value = reals.data<T>()[i];
        if (static_cast<Wide>(value) == 0) value = T{};
        if (std::isnan(static_cast<Wide>(value))) has_nan_[i / reals.dim(1)] = 1;
      }
    });
  }

  int64_t count_;
  int64_t width_ = 0;
  Tensor rows_;
  std::vector<uint8_t> has_nan_;
};

// A hash table of positions in one Keys, with room for them all.
class KeyTable {
 public:
  static constexpr int64_t kAbsent = -1;

  explicit KeyTable(const Keys& keys)
      : keys_(keys), slots_(std::bit_ceil(ByteCount(keys.size(), 2) + 1)) {
    std::ranges::fill(slots_.span(), kAbsent);
  }

  // The first position that was added with the same key as `position`.
  int64_t Add(int64_t position) {
    const std::optional<std::string_view> key = keys_[position];
    if (!key) return position;
    int64_t& slot = SlotOf(*key);
    if (slot == kAbsent) slot = position;
    return slot;
  }

  bool Contains(std::optional<std::string_view> key) const {
    return key && SlotOf(*key) != kAbsent;
  }

 private:
  int64_t& SlotOf(std::string_view key) const {
    for (size_t probe = std::hash<std::string_view>()(key);; ++probe) {
      int64_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == kAbsent || keys_[slot] == key) return slot;
    }
  }

  const Keys& keys_;
  Scratch<int64_t> slots_;
};

void SetIntegers(Call& call, int output, std::span<const int64_t> values) {
  call.SetOutput(output, Tensor::OfIntegers(call.instance().output_types[output],
                                            {std::ssize(values)}, values));
}

// Output 0 becomes these slices of input 0.
void SetSlices(Call& call, std::span<const int64_t> positions, int axis) {
  Shape shape = call.input(0).shape();
  shape[axis] = std::ssize(positions);
  Gather(call.input(0), positions, axis, call.Allocate(0, shape));
}

// Without an axis, the input must be a vector.
std::optional<int> UniqueAxis(const Site& site) {
  if (site.num_inputs() == 1 || site.shape(1, 1)[0] == 0) return std::nullopt;
  return CheckedAxis(site.Int(1), site.shape(0).rank());
}

void InferUnique(Inference& c) {
  for (int i = 1; i < c.num_outputs(); ++i) c.SetShape(i, {kUnknown});
  const std::optional<int> axis = UniqueAxis(c);
  Shape shape = axis ? c.shape(0) : c.shape(0, 1);
  c.SetShape(1, {std::exchange(shape[axis.value_or(0)], kUnknown)});
  c.SetShape(0, shape);
}

void Unique(Call& call, int axis) {
  const Keys keys(call.input(0), axis);
  KeyTable table(keys);
  const Scratch<int64_t> groups(keys.size());
  Dims firsts;
  Dims counts;
  for (int64_t i = 0; i < keys.size(); ++i) {
    const int64_t first = table.Add(i);
    groups[i] = first == i ? std::ssize(firsts) : groups[first];
    if (first == i) {
      firsts.push_back(i);
      counts.push_back(0);
    }
    ++counts[groups[i]];
  }
  SetSlices(call, firsts, axis);
  SetIntegers(call, 1, groups.span());
  if (call.num_outputs() == 3) SetIntegers(call, 2, counts);
}

Op DefineUnique(const std::string& definition) {
  return Define(definition + "; out_idx: index = int32")
      .AllocatesOutputs()
      .Shape(InferUnique)
      .Prepare([](const Site& site) -> Kernel {
        return [axis = UniqueAxis(site).value_or(0)](Call& call) { Unique(call, axis); };
      });
}

const Op kUnique = DefineUnique("Unique(x: T) -> (y: T, idx: out_idx) where T: type");
const Op kUniqueV2 = DefineUnique(
    "UniqueV2(x: T, const axis: Taxis) -> (y: T, idx: out_idx) "
    "where T: type; Taxis: index = int64");
const Op kUniqueWithCounts =
    DefineUnique("UniqueWithCounts(x: T) -> (y: T, idx: out_idx, count: out_idx) where T: type");
const Op kUniqueWithCountsV2 = DefineUnique(
    "UniqueWithCountsV2(x: T, const axis: Taxis) -> (y: T, idx: out_idx, count: out_idx) "
    "where T: type; Taxis: index = int64");

const Op kListDiff =
    Define("ListDiff(x: T, y: T) -> (out: T, idx: out_idx) where T: type; out_idx: index = int32")
        .AllocatesOutputs()
        .Shape([](Inference& c) {
          for (int i = 0; i < 2; ++i) {
            c.shape(i, 1);
            c.SetShape(i, {kUnknown});
          }
        })
        .Kernel([](Call& call) {
          const Keys candidates(call.input(0), 0);
          const Keys removed(call.input(1), 0);
          KeyTable table(removed);
          for (int64_t i = 0; i < removed.size(); ++i) table.Add(i);
          Dims kept;
          for (int64_t i = 0; i < candidates.size(); ++i) {
            if (!table.Contains(candidates[i])) kept.push_back(i);
          }
          SetSlices(call, kept, 0);
          SetIntegers(call, 1, kept);
        });

}  // namespace
}  // namespace ab
