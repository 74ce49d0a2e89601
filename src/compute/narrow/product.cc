#include "compute/narrow/product.h"

#include <algorithm>

#include "compute/gemm/gemm_kernel.h"

namespace ab::compute {

namespace {

// A long panel is multiplied in slices, each of which is fetched during the one before.
int64_t WordsOfSlice(const NarrowWeights& weights) {
  constexpr int64_t kMostWords = 8 << 10;
  const int64_t words = weights.words();
  return CeilDiv(words, CeilDiv(words * weights.kernels().panel_width, kMostWords));
}

// At the pace that has all of it, or else a line for each word, by the end of so many rows.
Upcoming SpreadOver(std::span<const std::byte> memory, int64_t rows, int64_t words) {
  const auto step = CeilDiv(std::ssize(memory), CeilDiv(rows, kTileRows) * words);
  return {reinterpret_cast<uintptr_t>(memory.data()), std::min<uintptr_t>(step, kAlignment)};
}

// Null unless the kernels can make these outputs in their registers.
auto FinishingTiles(const NarrowWeights& weights, const NarrowOutput& out) {
  const NarrowKernels& kernels = weights.kernels();
  return weights.offset() != 0                     ? nullptr
         : out.bytes == nullptr                    ? kernels.multiply_to_floats
         : out.floats.epilogue.residual == nullptr ? kernels.multiply_to_bytes
                                                   : nullptr;
}

}  // namespace

Upcoming WeightsAfter(const uint32_t* weights, int64_t size, int64_t rows, int64_t words) {
  const auto bytes = std::as_bytes(std::span(weights, size));
  Upcoming upcoming = SpreadOver(bytes, rows, words);
  upcoming.address += bytes.size();
  return upcoming;
}

NarrowBlock::NarrowBlock(const NarrowWeights& weights, Range rows, const std::byte* all_rows)
    : weights_(weights),
      rows_(rows),
      slice_words_(WordsOfSlice(weights)),
      size_(rows.size() * weights.words()),
      words_(all_rows ? 0
                      : size_ * (weights.kernels().wide ? 2 : 1) + kSlackBytes / sizeof(uint32_t)),
      first_(all_rows ? reinterpret_cast<const uint32_t*>(all_rows) + rows.begin * weights.words()
                      : words_.data()) {}

bool NarrowBlock::CanReadInPlace(const NarrowWeights& weights, const std::byte* rows,
                                 int64_t row_bytes) {
  return weights.kernels().wide == nullptr && weights.kernels().lowers_rows_by == 0 &&
         row_bytes == weights.words() * sizeof(uint32_t) &&
         reinterpret_cast<uintptr_t>(rows) % sizeof(uint32_t) == 0;
}

void NarrowBlock::SumBytes(int32_t* sums) const {
  SumRows({reinterpret_cast<const uint8_t*>(first_), rows_.size(), weights_.rows(),
           weights_.words() * int64_t{sizeof(uint32_t)}},
          sums);
}

template <class F>
void NarrowBlock::ForEachGrid(RowGrids grids, const F& visit) const {
  for (int64_t i = rows_.begin / grids.rows_each, row = 0; row < rows_.size(); ++i) {
    const int64_t end = std::min(rows_.end, (i + 1) * grids.rows_each) - rows_.begin;
    visit(Range{row, end}, grids.grids[i]);
    row = end;
  }
}

std::optional<std::span<const Outlier>> NarrowBlock::TakeOutliers(RowGrids grids, bool is_centred,
                                                                  std::span<Outlier> room) const {
  const auto words = static_cast<int32_t>(weights_.words());
  size_t count = 0;
  ForEachGrid(grids, [&](Range rows, ByteGrid grid) {
    const auto zero = static_cast<uint8_t>(grid.zero);
    if (count > room.size()) return;
    const std::span<Outlier> rest = room.subspan(count);
    const size_t found = weights_.kernels().pairs->find_outliers(
        WordsOf(rows), is_centred ? std::optional(zero) : std::nullopt, rest);
    count += found;
    for (size_t i = 0; i < found && count <= room.size(); ++i) {
      const uint32_t word = WordsOf(rows)[rest[i].word];
      const auto half = [&](int byte) -> uint32_t {
        return static_cast<uint16_t>((word >> 8 * byte & 0xff) - (is_centred ? zero : 0));
      };
      rest[i] = {rest[i].word % words, static_cast<int32_t>(rows.begin) + rest[i].word / words,
                 half(0) | half(2) << 16, half(1) | half(3) << 16};
    }
  });
  if (count > room.size()) return std::nullopt;
  for (const Outlier& outlier : room.first(count)) {
    const uint32_t zero =
        is_centred ? grids.grids[(rows_.begin + outlier.row) / grids.rows_each].zero : 0;
    words_[int64_t{outlier.row} * words + outlier.word] = zero * 0x01010101;
  }
  return room.first(count);
}

NarrowBlock::Form NarrowBlock::Prepare(RowGrids grids, std::span<Outlier> room,
                                       std::span<int32_t> initial) const {
  constexpr int kLeastCentre = 48;
  const NarrowKernels& kernels = weights_.kernels();
  Form form{kernels.multiply};
  if (weights_.offset() != 0) {
    const auto lowered = static_cast<int32_t>(kernels.lowers_rows_by * weights_.rows());
    SumBytes(initial.data());
    for (int32_t& sum : initial) sum = weights_.offset() * (sum - lowered);
    form.initial = initial.data();
  }
  if (kernels.lowers_rows_by != 0) {
    for (uint32_t& word : words_.span().first(size_)) word ^= 0x80808080;
  }
  if (kernels.wide == nullptr) return form;
  const bool is_centred =
      weights_.offset() == 0 && grids.grids[rows_.begin / grids.rows_each].zero >= kLeastCentre;
  const auto outliers = kernels.pairs ? TakeOutliers(grids, is_centred, room) : std::nullopt;
  if (!outliers) {
    kernels.wide->widen(words_.span().first(size_));
    return {kernels.wide->multiply_widened, form.initial};
  }
  if (!is_centred) return {kernels.multiply, form.initial, *outliers};
  ForEachGrid(grids, [&](Range rows, ByteGrid grid) {
    kernels.pairs->centre(WordsOf(rows), static_cast<uint8_t>(grid.zero),
                          initial.subspan(rows.begin, rows.size()));
  });
  return {kernels.pairs->multiply_centred, initial.data(), *outliers, true};
}

void NarrowBlock::MultiplyStrip(const Form& form, Range rows, Range panel, Fetching& fetching,
                                const NarrowOutput& out, const StripOutput* direct,
                                int32_t* sums) const {
  const NarrowKernels& kernels = weights_.kernels();
  const int64_t words = weights_.words();
  const int64_t width = RoundUp(panel.size(), kernels.lanes);
  NarrowStrip strip{
      nullptr, rows.size(),       0,       words,
      size_,   panel.size(),      nullptr, form.initial ? form.initial + rows.begin : nullptr,
      sums,    &fetching.upcoming};
  strip.out = direct;
  for (int64_t word = 0; word < words; word += slice_words_) {
    strip.rows = first_ + rows.begin * words + word;
    strip.words = std::min(slice_words_, words - word);
    strip.weights = weights_.panel(panel.begin) + word * width;
    // What follows the last panel is most likely the next layer's first.
    if (fetching.takes_weights && rows.begin == 0)
      fetching.upcoming =
          WeightsAfter(strip.weights, strip.words * width, rows_.size(), strip.words);
    const bool is_last = word + slice_words_ >= words;
    if (out.bytes == nullptr && is_last) {
      const Destination at = out.floats.At(rows_.begin + rows.begin, panel.begin);
      strip.awaited = {at.data, at.epilogue.residual == at.data ? nullptr : at.epilogue.residual};
      strip.awaited_stride = at.stride;
    }
    (direct != nullptr && is_last ? FinishingTiles(weights_, out) : form.multiply)(strip);
    strip.initial = nullptr;
    strip.adds = true;
  }
  const auto first = std::ranges::lower_bound(form.outliers, rows.begin, {}, &Outlier::row);
  const auto end = std::ranges::lower_bound(form.outliers, rows.end, {}, &Outlier::row);
  strip.weights = weights_.panel(panel.begin);
  if (first != end) kernels.pairs->add_outliers(strip, {first, end}, static_cast<int>(rows.begin));
}

void NarrowBlock::MultiplyAndFinish(RowGrids grids, const int32_t* totals, Range columns,
                                    const NarrowOutput& out, Fetching& fetching) const {
  const int64_t width = weights_.kernels().panel_width;
  const Scratch<ByteGrid> each(out.bytes == nullptr ? rows_.size() : 0);
  if (out.bytes == nullptr) {
    ForEachGrid(grids, [&](Range rows, ByteGrid grid) {
      std::fill_n(&each[rows.begin], rows.size(), grid);
    });
  }
  const Scratch<int32_t> sums(weights_.words() > slice_words_ ? rows_.size() * width : 0);
  for (int64_t column = columns.begin; column < columns.end; column += width) {
    const Range panel{column, std::min(columns.end, column + width)};
    for (int64_t first = rows_.begin; first < rows_.end; first = out.EndOfBias(first)) {
      const Range rows{first - rows_.begin,
                       std::min(rows_.end, out.EndOfBias(first)) - rows_.begin};
      const ColumnFactors factors =
          FactorsOf(panel, grids.grids[0], weights_, out.WithBiasOf(first));
      StripOutput direct{.factors = &factors,
                         .stride = out.floats.stride,
                         .activation = out.floats.epilogue.activation};
      if (out.bytes != nullptr) {
        direct.bytes = out.bytes + first * direct.stride + column;
      } else {
        const Destination at = out.floats.At(first, column);
        direct.grids = &each[rows.begin];
        if (totals != nullptr) direct.totals = totals + rows.begin;
        direct.floats = at.data;
        direct.residual = at.epilogue.residual;
      }
      MultiplyStrip({weights_.kernels().multiply}, rows, panel, fetching, out, &direct,
                    sums.data());
    }
  }
}

void NarrowBlock::MultiplyThenFinish(RowGrids grids, const int32_t* totals, Range columns,
                                     const NarrowOutput& out, Fetching& fetching) const {
  constexpr int64_t kStripVectors = 200;    // Of sums.
  constexpr int64_t kWordsPerOutlier = 18;  // With fewer, widening is faster.
  const NarrowKernels& kernels = weights_.kernels();
  const int64_t width = kernels.panel_width;
  const Scratch<Outlier> room(kernels.pairs ? size_ / kWordsPerOutlier : 0);
  const Scratch<int32_t> initial(rows_.size());
  const Form form = Prepare(grids, room.span(), initial.span());

  const int64_t strips =
      weights_.words() > slice_words_
          ? 1
          : CeilDiv(rows_.size() * width, kStripVectors * std::max(kernels.lanes, 8));
  const int64_t strip_rows = RoundUp(CeilDiv(rows_.size(), strips), kTileRows);
  const Scratch<int32_t> sums(strip_rows * width + kAlignment);
  for (int64_t column = columns.begin; column < columns.end; column += width) {
    const Range panel{column, std::min(columns.end, column + width)};
    for (int64_t first = 0; first < rows_.size(); first += strip_rows) {
      const Range rows{first, std::min(rows_.size(), first + strip_rows)};
      const Range outputs{rows_.begin + rows.begin, rows_.begin + rows.end};
      PrefetchOutput(outputs, column, out);
      MultiplyStrip(form, rows, panel, fetching, out, nullptr, sums.data());
      FinishStrip({sums.data(), width, outputs, panel, form.is_centred, kernels.lowers_rows_by,
                   totals == nullptr ? nullptr : totals + first},
                  grids, weights_, out);
    }
  }
}

void NarrowBlock::Multiply(RowGrids grids, Range columns, const NarrowOutput& out,
                           std::span<const std::byte> upcoming) {
  const int64_t panels = CeilDiv(columns.size(), weights_.kernels().panel_width);
  Fetching fetching{SpreadOver(upcoming, rows_.size(), weights_.words() * panels),
                    upcoming.empty()};
  const Scratch<int32_t> room(weights_.is_shifted() ? rows_.size() : 0);
  int32_t* totals = weights_.is_shifted() ? room.data() : nullptr;
  if (totals != nullptr) {
    SumBytes(totals);
    ForEachGrid(grids, [&](Range rows, ByteGrid grid) {
      for (int32_t& total : room.span().subspan(rows.begin, rows.size()))
        total -= grid.zero * static_cast<int32_t>(weights_.rows());
    });
  }
  FinishingTiles(weights_, out) != nullptr
      ? MultiplyAndFinish(grids, totals, columns, out, fetching)
      : MultiplyThenFinish(grids, totals, columns, out, fetching);
  FinishActivation(rows_, columns, out);
}

}  // namespace ab::compute
