// Ops that find where values are, and arithmetic on such positions.
#include <algorithm>

#include "base/threads.h"
#include "framework/op.h"
#include "ops/array/indices.h"

namespace ab {
namespace {

// Writes the positions of the elements that are not zero, and returns how many there are.
int64_t FindNonzero(const Tensor& tensor, int64_t* positions) {
  return Dispatch<Union<Numbers, Types<Half, BFloat16, bool>>>(tensor.dtype(), [&]<class T> {
    const std::span<const T> values = tensor.values<T>();
    int64_t count = 0;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      positions[count] = i;
      if constexpr (std::is_arithmetic_v<T> || kIsComplex<T>) {
        count += values[i] != T{} ? 1 : 0;
      } else {
        count += (values[i].bits & 0x7fff) != 0 ? 1 : 0;
      }
    }
    return count;
  });
}

// Writes the coordinates of a row-major position, `stride` apart.
void Unravel(int64_t position, std::span<const int64_t> dims, int64_t* coordinates,
             int64_t stride) {
  if (dims.empty()) return;
  for (int64_t axis = std::ssize(dims) - 1; axis > 0; --axis) {
    coordinates[axis * stride] = position % dims[axis];
    position /= dims[axis];
  }
  coordinates[0] = position;
}

const Op kWhere =
    Define("Where(input: T) -> (index: int64) where T: {number, bool} = bool")
        .AllocatesOutputs()
        .Shape([](Inference& c) {
          c.SetShape(0, {kUnknown, c.partial_shape(0).has_rank() ? c.shape(0).rank() : kUnknown});
        })
        .Kernel([](Call& call) {
          const Tensor& input = call.input(0);
          const Scratch<int64_t> positions(input.size());
          const int64_t count = FindNonzero(input, positions.data());
          auto* coordinates = call.Allocate(0, {count, input.rank()}).data<int64_t>();
          for (int64_t i = 0; i < count; ++i)
            Unravel(positions[i], input.shape(), coordinates + i * input.rank(), 1);
        });

// Fills output 0, which is int32 or int64.
void WriteIntegers(Call& call, std::span<const int64_t> values) {
  Tensor& output = call.output(0);
  CopyElements(Tensor::OfIntegers(output.dtype(), output.shape(), values), 0, output, 0,
               output.size());
}

const Op kUnravelIndex =
    Define("UnravelIndex(indices: Tidx, dims: Tidx) -> (output: Tidx) where Tidx: index = int32")
        .Shape([](Inference& c) {
          const Shape dims = c.shape(1, 1);
          Require(c.shape(0).rank() <= 1, "'indices' must be a scalar or a vector, not {}",
                  c.shape(0));
          c.SetShape(0, Concat(dims, c.shape(0)));
        })
        .Kernel([](Call& call) {
          const Dims dims = call.input(1).ToIntegers();
          Require(std::ranges::all_of(dims, [](int64_t dim) { return dim > 0; }),
                  "'dims' is {}, but all must be positive", dims);
          const IndexList positions(call.input(0), Shape(dims).num_elements());
          const Scratch<int64_t> coordinates(call.output(0).size());
          for (int64_t i = 0; i < positions.size(); ++i)
            Unravel(positions[i], dims, coordinates.data() + i, positions.size());
          WriteIntegers(call, coordinates.span());
        });

const Op kInvertPermutation =
    Define("InvertPermutation(x: T) -> (y: T) where T: index = int32")
        .Shape([](Inference& c) { c.SetShape(0, c.shape(0, 1)); })
        .Kernel([](Call& call) {
          const IndexList permutation(call.input(0), call.input(0).size());
          const Scratch<int64_t> inverse(permutation.size());
          std::ranges::fill(inverse.span(), -1);
          for (int64_t i = 0; i < permutation.size(); ++i) {
            Require(std::exchange(inverse[permutation[i]], i) == -1,
                    "this is no permutation: {} occurs twice", permutation[i]);
          }
          WriteIntegers(call, inverse.span());
        });

// How many of the sorted elements come before `value`. Equal ones do if `past_equal`.
template <class T>
int64_t CountBefore(const T* sorted, int64_t count, T value, bool past_equal) {
  const auto is_before = [&](T element) {
    return past_equal ? !(value < element) : element < value;
  };
  return std::partition_point(sorted, sorted + count, is_before) - sorted;
}

void SearchSorted(Call& call, bool past_equal) {
  const Tensor& sorted = call.input(0);
  const Tensor& values = call.input(1);
  const int64_t length = sorted.dim(1);
  const int64_t per_row = values.dim(1);
  const Scratch<int64_t> found(values.size());
  constexpr double kCyclesPerSearch = 60;
  ParallelFor(values.size(), kCyclesPerSearch, [&](int64_t begin, int64_t end) {
    Dispatch<Reals>(values.dtype(), [&]<class T> {
      for (int64_t i = begin; i < end; ++i) {
        found[i] = CountBefore(sorted.data<T>() + i / per_row * length, length, values.data<T>()[i],
                               past_equal);
      }
    });
  });
  WriteIntegers(call, found.span());
}

Op DefineBound(const std::string& name, bool past_equal) {
  return Define(name +
                "(sorted_inputs: T, values: T) -> (output: out_type) "
                "where T: type; out_type: index = int32")
      .Shape([](Inference& c) {
        const Shape sorted = c.shape(0, 2);
        const Shape values = c.shape(1, 2);
        Require(Compatible(sorted[0], values[0]),
                "'sorted_inputs' {} and 'values' {} must have as many rows", sorted, values);
        c.SetShape(0, values);
      })
      .ComputesInFloat()
      .Kernel([past_equal](Call& call) { SearchSorted(call, past_equal); });
}

const Op kLowerBound = DefineBound("LowerBound", false);
const Op kUpperBound = DefineBound("UpperBound", true);

}  // namespace
}  // namespace ab
