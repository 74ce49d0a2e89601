#include "compute/copy/strided_copy.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "support/testing.h"

namespace ab::compute {
namespace {

Tensor Distinct(DType dtype, int64_t size) {
  if (dtype != DType::kString) return RandomTensor({size}, dtype, 0, 250);
  Tensor strings(dtype, {size});
  for (int64_t i = 0; i < size; ++i) strings.data<String>()[i] = std::to_string(i);
  return strings;
}

int64_t OffsetOf(const Layout& layout, int64_t position) {
  int64_t offset = layout.offset;
  for (size_t axis = layout.dims.size(); axis-- > 0; position /= layout.dims[axis]) {
    offset += position % layout.dims[axis] * layout.strides[axis];
  }
  return offset;
}

testing::AssertionResult CopiesAsALoopDoes(DType dtype, const Layout& from, int64_t from_size,
                                           const Layout& to, int64_t to_size) {
  const Tensor source = Distinct(dtype, from_size);
  Tensor got = Tensor::Zeros(dtype, {to_size});
  Tensor want = got.Clone();
  StridedCopy(dtype, from, to)(source.bytes(), got.bytes());
  const int64_t count = Shape(to.dims).num_elements();
  for (int64_t i = 0; i < count; ++i)
    CopyElements(source, OffsetOf(from, i), want, OffsetOf(to, i), 1);
  if (Identical(got, want)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << fmt::format("{}{} from strides {} to {}", dtype, to.dims, from.strides, to.strides);
}

constexpr DType kTypes[] = {DType::kUInt8,  DType::kInt16,      DType::kFloat,
                            DType::kDouble, DType::kComplex128, DType::kString};

TEST(StridedCopy, TransposesMatricesOfAwkwardSizes) {
  for (const int64_t rows : {1, 3, 4, 7, 8, 17, 67, 130}) {
    for (const int64_t columns : {2, 4, 5, 9, 16, 33, 65, 259}) {
      const Layout from = Layout::Dense({2, columns, rows}).Permuted({0, 2, 1});
      const int64_t size = 2 * rows * columns;
      EXPECT_TRUE(
          CopiesAsALoopDoes(DType::kFloat, from, size, Layout::Dense({2, rows, columns}), size));
    }
  }
}

TEST(StridedCopy, MovesRunsOfEveryShortLength) {
  for (int64_t length = 1; length <= 70; ++length) {
    const Layout from = Layout::Dense({5, 80}).Narrow(1, 3, length);
    EXPECT_TRUE(
        CopiesAsALoopDoes(DType::kUInt8, from, 400, Layout::Dense({5, length}), 5 * length));
  }
}

TEST(StridedCopy, SharesOutCopiesOfManyTiles) {
  const Shape shape = {3, 70, 1031};
  const Layout dense = Layout::Dense(shape);
  const int64_t size = shape.num_elements();
  const Layout transposed = Layout::Dense({1031, 70, 3}).Permuted({2, 1, 0});
  for (const Layout& from :
       {dense, transposed, Layout::Repeated(shape), Layout(dense).Narrow(2, 1030, 1031, -1)}) {
    EXPECT_TRUE(CopiesAsALoopDoes(DType::kFloat, from, size, dense, size));
  }
  EXPECT_TRUE(CopiesAsALoopDoes(DType::kInt16, dense, size, transposed, size));
}

// A layout of `dims` that is permuted, sliced and reversed at random. Also gives its memory's size.
std::pair<Layout, int64_t> RandomLayout(const Dims& dims, std::mt19937& random) {
  Dims order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  Shape whole = Shape::OfRank(static_cast<int>(dims.size()));
  Dims steps;
  for (size_t i = 0; i < dims.size(); ++i) {
    steps.push_back(std::array{1, 1, 1, 1, 2, -1}[random() % 6]);
    whole[order[i]] = dims[i] * std::abs(steps[i]) + (random() % 4 == 0 ? 1 : 0);
  }
  Layout layout = Layout::Dense(whole).Permuted(order);
  for (int i = 0; i < whole.rank(); ++i)
    layout.Narrow(i, steps[i] < 0 ? dims[i] - 1 : 0, dims[i], steps[i]);
  return {layout, whole.num_elements()};
}

TEST(StridedCopy, MatchesALoopOnRandomLayouts) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 900; ++trial) {
    Dims dims(random() % 5);
    for (int64_t& dim : dims) dim = std::array{1, 2, 3, 4, 5, 9}[random() % 6];
    auto [from, from_size] = RandomLayout(dims, random);
    const auto [to, to_size] = RandomLayout(dims, random);
    if (!dims.empty() && random() % 3 == 0) from.strides[random() % dims.size()] = 0;
    ASSERT_TRUE(CopiesAsALoopDoes(kTypes[trial % std::size(kTypes)], from, from_size, to, to_size));
  }
}

TEST(Layout, IsContiguousWhateverTheStridesOfSingleAxes) {
  EXPECT_TRUE(Layout::Dense({4, 1, 3}).Permuted({1, 0, 2}).is_contiguous());
  EXPECT_TRUE(Layout::Dense({4, 3}).Narrow(0, 1, 2).is_contiguous());
  EXPECT_FALSE(Layout::Dense({4, 3}).Narrow(1, 1, 2).is_contiguous());
}

}  // namespace
}  // namespace ab::compute
