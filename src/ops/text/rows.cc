// Ops on rows of tokens: n-grams, and trimming segments to a common budget.
#include <algorithm>

#include "ops/ragged/splits.h"

namespace ab {
namespace {

void NgramsShape(Inference& c) {
  Require(c.attrs().GetInt("axis") == -1, "the axis must be -1");
  const int64_t width = c.attrs().GetInt("width");
  Require(width > 0, "the width must be positive, not {}", width);
  for (int i = 1; i < c.num_inputs(); ++i) c.SetShape(i, c.shape(i, 1));
  if (c.num_inputs() > 1) {
    c.shape(0, 1);
    return c.SetShape(0, {kUnknown});
  }
  Shape shape = c.shape_of_rank_at_least(0, 1);
  int64_t& last = shape[shape.rank() - 1];
  if (last != kUnknown) last = std::max<int64_t>(last - width + 1, 0);
  c.SetShape(0, shape);
}

void JoinNgrams(Call& call) {
  const Tensor& words = call.input(0);
  const int64_t width = call.attrs().GetInt("width");
  const std::string& separator = call.attrs().GetString("string_separator");
  std::vector<String> ngrams;
  const auto join_row = [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; end - first >= width; ++first) {
      std::string ngram(words.data<String>()[first].view());
      for (int64_t i = 1; i < width; ++i)
        ngram.append(separator).append(words.data<String>()[first + i].view());
      ngrams.emplace_back(ngram);
    }
  };
  const int innermost = call.num_inputs() - 1;
  if (innermost == 0) {
    Shape shape = words.shape();
    int64_t& length = shape[shape.rank() - 1];
    for (int64_t begin = 0; begin < words.size(); begin += length) join_row(begin, begin + length);
    length = std::max<int64_t>(length - width + 1, 0);
    return call.SetOutput(0, Tensor::Of(shape, ngrams));
  }
  const Splits rows(call.input(innermost));
  rows.RequireTotal(words.size());
  std::vector<int64_t> splits = {0};
  for (int64_t row = 0; row < rows.rows(); ++row) {
    join_row(rows[row], rows[row + 1]);
    splits.push_back(std::ssize(ngrams));
  }
  call.SetOutput(0, Tensor::Vector(ngrams));
  for (int i = 1; i < innermost; ++i) call.SetOutput(i, call.input(i));
  call.SetOutput(innermost, Tensor::Vector(splits));
}

const Op kNgramsStringJoin =
    Define(
        "TFText>NgramsStringJoin(input_values: string, input_row_splits: RAGGED_RANK*Tsplits) "
        "-> (output_values: string, output_row_splits: RAGGED_RANK*Tsplits) where width: int; "
        "axis: int; string_separator: string; RAGGED_RANK: int >= 0; Tsplits: {int64} = int64")
        .Shape(NgramsShape)
        .AllocatesOutputs()
        .Kernel(JoinNgrams);

// Lowers the lengths to what they get if they take turns at `budget` items, the first one first.
void TakeTurns(std::vector<int64_t>& lengths, int64_t budget) {
  const auto total_after = [&](int64_t rounds) {
    int64_t total = 0;
    for (const int64_t length : lengths) total += std::min(length, rounds);
    return total;
  };
  int64_t rounds = 0;
  for (int64_t most = std::ranges::max(lengths); rounds < most;) {
    const int64_t middle = (rounds + most + 1) / 2;
    if (total_after(middle) <= budget) {
      rounds = middle;
    } else {
      most = middle - 1;
    }
  }
  int64_t spare = budget - total_after(rounds);
  for (int64_t& length : lengths) {
    if (length > rounds) length = rounds + (spare-- > 0 ? 1 : 0);
  }
}

// Inputs 1 to N of a trimmer are its segments' values, and the next N are their splits.
struct TrimmedSegment {
  Splits rows;
  std::vector<int64_t> kept = {0};  // The splits of what is left.
};

std::vector<TrimmedSegment> TrimSegments(const Call& call) {
  const int count = call.num_inputs() / 2;
  std::vector<TrimmedSegment> segments;
  for (int i = 0; i < count; ++i) {
    segments.push_back({Splits(call.input(1 + count + i))});
    segments.back().rows.RequireTotal(call.input(1 + i).size());
  }
  std::vector<int64_t> lengths(count);
  for (int64_t row = 0; row < segments[0].rows.rows(); ++row) {
    for (int i = 0; i < count; ++i) lengths[i] = segments[i].rows.Length(row);
    TakeTurns(lengths, call.input(0).scalar<int32_t>());
    for (int i = 0; i < count; ++i)
      segments[i].kept.push_back(segments[i].kept.back() + lengths[i]);
  }
  return segments;
}

// Returns the shape that all splits have.
Shape CheckSegments(const Inference& c) {
  const int count = c.num_inputs() / 2;
  Shape splits = {kUnknown};
  for (int i = 0; i < count; ++i) {
    c.shape(1 + i, 1);
    splits = Merge(splits, c.shape(1 + count + i, 1));
  }
  return splits;
}

Op DefineTrimmer(std::string_view name, std::string_view outputs) {
  return Define(
      fmt::format("{}(max_sequence_length: int32, input_values: N*T, "
                  "input_row_splits: N*Tsplits) -> ({}) "
                  "where N: int >= 1; T: type; Tsplits: index",
                  name, outputs));
}

const Op kRoundRobinTrim =
    DefineTrimmer("TFText>RoundRobinTrim", "values: N*T, row_splits: N*Tsplits")
        .Shape([](Inference& c) {
          const Shape splits = CheckSegments(c);
          for (int i = 0; i < c.num_outputs(); ++i)
            c.SetShape(i, i < c.num_outputs() / 2 ? Shape{kUnknown} : splits);
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const int count = call.num_outputs() / 2;
          int i = 0;
          for (const auto& [rows, kept] : TrimSegments(call)) {
            Tensor& values = call.Allocate(i, {kept.back()});
            for (int64_t row = 0; row < rows.rows(); ++row)
              CopyElements(call.input(1 + i), rows[row], values, kept[row],
                           kept[row + 1] - kept[row]);
            call.SetOutput(count + i++, Tensor::OfIntegers(call.attrs().GetType("Tsplits"),
                                                           {std::ssize(kept)}, kept));
          }
        });

const Op kRoundRobinGenerateMasks =
    DefineTrimmer("TFText>RoundRobinGenerateMasks", "masks: N*bool")
        .Shape([](Inference& c) {
          CheckSegments(c);
          for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, c.shape(1 + i, 1));
        })
        .Kernel([](Call& call) {
          int i = 0;
          for (const auto& [rows, kept] : TrimSegments(call)) {
            Tensor& mask = call.output(i++);
            FillWithZeros(mask);
            for (int64_t row = 0; row < rows.rows(); ++row)
              std::fill_n(mask.data<bool>() + rows[row], kept[row + 1] - kept[row], true);
          }
        });

}  // namespace
}  // namespace ab
