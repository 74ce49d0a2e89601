// Between labelled spans of text and a tag for each token, in the scheme BOISE: a token begins a
// span, is outside all, is inside one, is a span by itself, or ends one.
#include "ops/ragged/splits.h"

namespace ab {
namespace {

// Of `count` vectors from input `values` on, whose splits are the inputs from `splits` on.
Splits CommonSplits(const Call& call, int values, int splits, int count) {
  Splits rows(call.input(splits));
  for (int i = 0; i < count; ++i) {
    rows.RequireTotal(call.input(values + i).size());
    Require(Identical(call.input(splits), call.input(splits + i)),
            "the offsets and their labels must have the same row splits");
  }
  return rows;
}

struct Extent {
  Extent(const Call& call, int starts, int64_t index)
      : start(call.input(starts).data<int32_t>()[index]),
        end(call.input(starts + 1).data<int32_t>()[index]) {}

  int32_t start;
  int32_t end;
};

// Moves `next` past the spans that end within or before the token.
std::string TagOf(const Call& call, const Extent& token, int64_t& next, int64_t last) {
  const bool is_strict = call.input(10).scalar<bool>();
  std::string tag = "O";
  while (next < last) {
    const Extent span(call, 2, next);
    const auto as = [&, type = call.input(4).data<String>()[next].view()](char kind) {
      return fmt::format("{}-{}", kind, type);
    };
    if (token.end <= span.start) break;
    const bool is_within = token.start >= span.start && token.end <= span.end;
    if (token.start >= span.end) {
      ++next;
    } else if (token.start == span.start && token.end == span.end) {
      ++next;
      return as('S');
    } else if (token.start <= span.start && token.end <= span.end) {
      return is_strict && !is_within ? tag : as('B');
    } else if (token.end < span.end) {
      return as('I');
    } else {
      // A later span that the token also touches takes precedence.
      ++next;
      if (token.start >= span.start && is_strict && !is_within) break;
      tag = as(token.start < span.start ? 'B' : 'E');
    }
  }
  return tag;
}

const Op kOffsetsToBoiseTags =
    Define(
        "TFText>OffsetsToBoiseTags(input_token_begin_offsets: int32, "
        "input_token_end_offsets: int32, input_span_begin_offsets: int32, "
        "input_span_end_offsets: int32, input_span_type: string, "
        "input_token_begin_row_splits: int64, input_token_end_row_splits: int64, "
        "input_span_begin_row_splits: int64, input_span_end_row_splits: int64, "
        "input_span_type_row_splits: int64, input_use_strict_boundary_mode: bool) "
        "-> (output_boise_tags: string)")
        .Shape([](Inference& c) {
          Merge(c.shape(5, 1), c.shape(7, 1));
          c.SetShape(0, c.shape(0, 1));
        })
        .Kernel([](Call& call) {
          const Splits tokens = CommonSplits(call, 0, 5, 2);
          const Splits spans = CommonSplits(call, 2, 7, 3);
          for (int64_t row = 0; row < tokens.rows(); ++row) {
            int64_t next = spans[row];
            for (int64_t i = tokens[row]; i < tokens[row + 1]; ++i)
              call.output(0).data<String>()[i] = TagOf(call, {call, 0, i}, next, spans[row + 1]);
          }
        });

void SpansOfTags(Call& call) {
  const Splits rows = CommonSplits(call, 0, 3, 3);
  std::vector<int32_t> starts;
  std::vector<int32_t> ends;
  std::vector<String> types;
  std::vector<int64_t> splits = {0};
  for (int64_t row = 0; row < rows.rows(); ++row) {
    bool is_open = false;
    for (int64_t i = rows[row]; i < rows[row + 1]; ++i) {
      const Extent token(call, 0, i);
      const std::string_view tag = call.input(2).data<String>()[i];
      const bool closes = tag.starts_with("E-") || tag.starts_with("S-");
      if (closes || tag.starts_with("B-") || tag.starts_with("I-")) {
        if (!is_open) {
          starts.push_back(token.start);
          ends.emplace_back();
          types.emplace_back();
        }
        ends.back() = token.end;
        types.back() = tag.substr(2);
        is_open = !closes;
      } else if (tag.starts_with('O')) {
        is_open = false;
      } else if (is_open) {
        ends.back() = token.end;
      }
    }
    splits.push_back(std::ssize(starts));
  }
  call.SetOutput(0, Tensor::Vector(starts));
  call.SetOutput(1, Tensor::Vector(ends));
  call.SetOutput(2, Tensor::Vector(types));
  call.SetOutput(3, Tensor::Vector(splits));
}

const Op kBoiseTagsToOffsets =
    Define(
        "TFText>BoiseTagsToOffsets(input_token_begin_offsets: int32, "
        "input_token_end_offsets: int32, input_boise_tags: string, "
        "input_token_begin_row_splits: int64, input_token_end_row_splits: int64, "
        "input_boise_tags_row_splits: int64) -> (output_span_begin_offsets: int32, "
        "output_span_end_offsets: int32, output_span_type: string, output_row_splits: int64)")
        .Shape([](Inference& c) {
          for (int i = 0; i < 3; ++i) c.SetShape(i, {kUnknown});
          c.SetShape(3, c.shape(3, 1));
        })
        .AllocatesOutputs()
        .Kernel(SpansOfTags);

}  // namespace
}  // namespace ab
