// Rows of narrow numbers times narrow weights, on this thread.
#pragma once

#include <optional>

#include "compute/narrow/finish.h"

namespace ab::compute {

// As many weights again as `size`, which follow these, paced for a strip of so many rows and words.
Upcoming WeightsAfter(const uint32_t* weights, int64_t size, int64_t rows, int64_t words);

// Room for some rows of the left operand, which the caller fills once.
class NarrowBlock {
 public:
  // With `all_rows`, which CanReadInPlace must allow, there is nothing to fill.
  NarrowBlock(const NarrowWeights& weights, Range rows, const std::byte* all_rows = nullptr);

  static bool CanReadInPlace(const NarrowWeights& weights, const std::byte* rows,
                             int64_t row_bytes);

  // It has weights.words() words, of which the last must be filled up with its grid's zero. Writing
  // a little past its end harms only the next row.
  static constexpr int64_t kSlackBytes = 48;
  std::byte* row(int64_t index) const {
    return reinterpret_cast<std::byte*>(words_.data() + (index - rows_.begin) * weights_.words());
  }

  // The columns begin at a panel. This uses the rows up. Meanwhile it fetches `upcoming`, or
  // without that the weights that come next.
  void Multiply(RowGrids grids, Range columns, const NarrowOutput& out,
                std::span<const std::byte> upcoming = {});

 private:
  // What the rows were made into.
  struct Form {
    void (*multiply)(const NarrowStrip& strip);
    const int32_t* initial = nullptr;
    std::span<const Outlier> outliers{};
    bool is_centred = false;
  };

  struct Fetching {
    Upcoming upcoming;
    bool takes_weights;
  };

  std::span<uint32_t> WordsOf(Range rows) const {
    return words_.span().subspan(rows.begin * weights_.words(), rows.size() * weights_.words());
  }
  void SumBytes(int32_t* sums) const;  // Of each row.
  // Calls visit(rows, grid) for each run with one grid. These rows count from the block's first.
  template <class F>
  void ForEachGrid(RowGrids grids, const F& visit) const;
  // Null if the rows have more than fit.
  std::optional<std::span<const Outlier>> TakeOutliers(RowGrids grids, bool is_centred,
                                                       std::span<Outlier> room) const;
  Form Prepare(RowGrids grids, std::span<Outlier> room, std::span<int32_t> initial) const;
  // These rows count from the block's first.
  // With `direct`, the results go there and not to `sums`.
  void MultiplyStrip(const Form& form, Range rows, Range panel, Fetching& fetching,
                     const NarrowOutput& out, const StripOutput* direct, int32_t* sums) const;
  // In one pass, where the kernels can, or else in two. `totals` is as in StripSums.
  void MultiplyAndFinish(RowGrids grids, const int32_t* totals, Range columns,
                         const NarrowOutput& out, Fetching& fetching) const;
  void MultiplyThenFinish(RowGrids grids, const int32_t* totals, Range columns,
                          const NarrowOutput& out, Fetching& fetching) const;

  const NarrowWeights& weights_;
  Range rows_;
  int64_t slice_words_;
  int64_t size_;  // In words.
  Scratch<uint32_t> words_;
  const uint32_t* first_;
};

}  // namespace ab::compute
