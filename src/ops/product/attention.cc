// The compiler's op for scaled dot-product attention:
//
//   output = transpose(softmax(Q * K' * scale * gate + mask) * V, output_perm)
//
// Q is transpose(query, query_perm), shaped [..., queries, depth]. Likewise K is [..., keys, depth]
// and V is [..., keys, any]. An empty permutation changes nothing, and that of the output leaves
// the last axis in place. The leading dimensions broadcast, and the mask and the gate, which is
// an optional second mask, broadcast to [..., queries, keys]. No transpose is carried out, and the
// scores never leave the cache.
#include "compute/gemm/attention.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/threads.h"
#include "compute/copy/strided_copy.h"
#include "compute/gemm/gemm.h"
#include "compute/narrow/attention.h"
#include "compute/simd/range.h"
#include "framework/op.h"
#include "ops/product/narrow.h"

namespace ab {
namespace {

using compute::Layout;

enum Input : uint8_t { kQuery, kKey, kValue, kMask, kGate };
constexpr std::array<std::string_view, 3> kPermutations = {"query_perm", "key_perm", "value_perm"};

Dims Permutation(const Site& site, std::string_view name, int rank) {
  Dims identity(rank);
  std::iota(identity.begin(), identity.end(), 0);
  Dims order(site.attrs().GetInts(name));
  if (order.empty()) return identity;
  Require(std::ranges::is_permutation(order, identity), "'{}' is {}, which is no order of {} axes",
          name, order, rank);
  return order;
}

Shape Permuted(const Shape& shape, const Dims& order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(shape[axis]);
  return result;
}

struct Sizes {
  explicit Sizes(const Site& site) {
    std::array<Shape, 3> shapes;
    for (const Input i : {kQuery, kKey, kValue}) {
      const Shape& given = site.shape_of_rank_at_least(i, 2);
      const Shape shape = Permuted(given, Permutation(site, kPermutations[i], given.rank()));
      heads = Broadcast(heads, shape.Slice(0, shape.rank() - 2));
      shapes[i] = shape.Slice(shape.rank() - 2);
    }
    const auto& [q, k, v] = shapes;
    Require(Compatible(q[1], k[1]) && Compatible(k[0], v[0]),
            "queries of {}, keys of {} and values of {} do not fit together", q, k, v);
    queries = q[0];
    keys = Merge(k[0], v[0]);
    depth = Merge(q[1], k[1]);
    width = v[1];
  }

  Shape heads;  // All the leading dimensions.
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t width;
};

void AttentionShape(Inference& c) {
  Require(c.num_inputs() <= kGate + 1, "there can be only two masks");
  const Sizes sizes(c);
  const Shape result = Concat(sizes.heads, {sizes.queries, sizes.width});
  const Dims order = Permutation(c, "output_perm", result.rank());
  Require(order.back() == result.rank() - 1, "'output_perm' is {}, but must keep the last axis",
          order);
  c.SetShape(0, Permuted(result, order));
  for (int i = kMask; i < c.num_inputs(); ++i) {
    const Shape scores = Concat(sizes.heads, {sizes.queries, sizes.keys});
    Require(Compatible(Broadcast(scores, c.shape(i)), scores),
            "the mask {} does not broadcast to the scores {}", c.shape(i), scores);
  }
}

// Where each head's matrix lies in a tensor.
class Matrices {
 public:
  Matrices() = default;
  Matrices(const Layout& layout, const Shape& heads, int64_t rows, int64_t columns)
      : heads_(heads), rows_(rows), columns_(columns), strides_(heads.size() + 2) {
    if (rows == 0 || columns == 0) return;
    for (size_t i = 0; i < layout.dims.size(); ++i) {
      if (layout.dims[i] == 1) continue;
      strides_[strides_.size() - layout.dims.size() + i] = layout.strides[i];
    }
  }

  int64_t row_stride() const { return strides_[heads_.size()]; }

  int64_t Offset(int64_t head) const {
    int64_t offset = 0;
    for (int i = heads_.rank() - 1; i >= 0; head /= heads_[i--]) {
      offset += head % heads_[i] * strides_[i];
    }
    return offset;
  }

  compute::Matrix<float> Of(const Tensor& tensor, int64_t head) const {
    return {tensor.data<float>() + Offset(head), rows_, columns_, row_stride(), strides_.back()};
  }

 private:
  Shape heads_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  Dims strides_;
};

class Attention {
 public:
  explicit Attention(const Site& site) : sizes_(site), scale_(site.attrs().GetFloat("scale")) {
    const auto permuted = [&](Input i) {
      const Shape& shape = site.shape(i);
      return Layout::Dense(shape).Permuted(Permutation(site, kPermutations[i], shape.rank()));
    };
    const auto& [heads, queries, keys, depth, width] = sizes_;
    query_ = {permuted(kQuery), heads, queries, depth};
    key_ = {permuted(kKey), heads, keys, depth};
    value_ = {permuted(kValue), heads, keys, width};
    if (site.num_inputs() > kMask) mask_ = {Layout::Dense(site.shape(kMask)), heads, queries, keys};
    if (site.num_inputs() > kGate) gate_ = {Layout::Dense(site.shape(kGate)), heads, queries, keys};
    const Shape& output = site.output_shape(0);
    const Dims order = Permutation(site, "output_perm", output.rank());
    Dims inverse(order.size());
    for (int i = 0; i < output.rank(); ++i) inverse[order[i]] = i;
    const compute::NarrowKernels* narrow = KernelsThatMayRound(site.attrs());
    if (narrow != nullptr && site.num_inputs() <= kGate &&
        NarrowAttentionPays(*narrow, queries, keys, depth))
      narrow_ = narrow;
    output_ = {Layout::Dense(output).Permuted(inverse), heads, queries, width};
  }

  void operator()(Call& call) const {
    const auto& [heads, queries, keys, depth, width] = sizes_;
    if (keys == 0) return FillWithZeros(call.output(0));
    // Long sequences are cut up, so that even one head occupies all threads.
    constexpr int64_t kMostQueries = 192;
    constexpr int64_t kSoftmaxDepth = 24;  // A product this deep takes as long as a softmax.
    const int64_t threads = ThreadLimit();
    const int64_t parts = std::min(
        CeilDiv(queries, kMostQueries),
        heads.num_elements() % threads == 0 ? 1 : CeilDiv(4 * threads, heads.num_elements()));
    const double cycles = compute::GemmCycles(queries / parts, depth + width + kSoftmaxDepth, keys);
    ParallelFor(heads.num_elements() * parts, cycles, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        Attend(call, i / parts, compute::Part(sizes_.queries, 1, parts, i % parts));
      }
    });
  }

 private:
  void Attend(Call& call, int64_t head, compute::Range rows) const {
    const auto some_rows = [&](const Matrices& matrices, Input input) {
      if (input >= call.num_inputs()) return compute::Matrix<float>();
      const compute::Matrix<float> all = matrices.Of(call.input(input), head);
      return all.Block(rows.begin, 0, rows.size(), all.columns);
    };
    const compute::AttentionHead some{some_rows(query_, kQuery),
                                      key_.Of(call.input(kKey), head),
                                      value_.Of(call.input(kValue), head),
                                      some_rows(mask_, kMask),
                                      scale_,
                                      some_rows(gate_, kGate)};
    const int64_t stride = output_.row_stride();
    float* out = call.output(0).data<float>() + output_.Offset(head) + rows.begin * stride;
    narrow_ ? AttendNarrow(*narrow_, some, out, stride) : compute::Attend(some, out, stride);
  }

  Sizes sizes_;
  float scale_;
  const compute::NarrowKernels* narrow_ = nullptr;
  Matrices query_;
  Matrices key_;
  Matrices value_;
  Matrices mask_;
  Matrices gate_;
  Matrices output_;
};

const Op kAttention =
    Define(
        "_Attention(query: float, key: float, value: float, mask: Nmask*float) -> (output: float) "
        "where Nmask: int >= 0; scale: float = 1; precision: int = 0; query_perm: list(int) = []; "
        "key_perm: list(int) = []; value_perm: list(int) = []; output_perm: list(int) = []")
        .Shape(AttentionShape)
        .Prepare([](const Site& site) -> Kernel { return Attention(site); })
        .Flops([](const Site& site) {
          const Sizes s(site);
          return 2.0 * s.heads.num_elements() * s.queries * s.keys * (s.depth + s.width);
        });

}  // namespace
}  // namespace ab
