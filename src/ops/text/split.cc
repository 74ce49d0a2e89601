// Tokenizers that need no vocabulary: by white space, by script, and by a model's labels.
#include "format/bytes/utf8.h"
#include "ops/ragged/splits.h"
#include "ops/string/strings.h"
#include "ops/text/tokens.h"
#include "ops/text/unicode_module.h"

namespace ab {
namespace {

// `spaces` has a bit for each code point.
void SplitAtSpaces(std::string_view text, std::string_view spaces, TokenList& tokens) {
  size_t start = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t at = text.size() - rest.size();
    const auto point = static_cast<uint32_t>(TakeUtf8(rest));
    if (point / 8 >= spaces.size() || (spaces[point / 8] >> point % 8 & 1) == 0) continue;
    const size_t next = text.size() - rest.size();
    // TensorFlow Text leaves all but the last byte of a wide space on the token before it.
    if (at > start) tokens.AddPartOf(text, start, next - 1);
    start = next;
  }
  if (start < text.size()) tokens.AddPartOf(text, start, text.size());
}

const Op kWhitespaceTokenizeWithOffsetsV2 =
    Define(
        "TFText>WhitespaceTokenizeWithOffsetsV2(input_values: string, input_config: string) "
        "-> (output_tokens: string, output_row_splits: int64, output_start_offsets: int32, "
        "output_end_offsets: int32)")
        .Shape([](Inference& c) {
          c.shape(0, 1);
          TokensShape(c, 0, 1);
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const std::string_view spaces = call.input(1).scalar<String>();
          const Tokens tokens(call.input(0), 10,
                              [&](int64_t, std::string_view text, TokenList& list) {
                                SplitAtSpaces(text, spaces, list);
                              });
          call.SetOutput(0, tokens.Texts());
          call.SetOutput(1, tokens.RowSplits());
          call.SetOutput(2, tokens.Starts(DType::kInt32));
          call.SetOutput(3, tokens.Ends(DType::kInt32));
        });

// A token is a run of code points in one group. Unless they are kept, spaces are left out of it.
void GroupCodePoints(Call& call, bool keeps_spaces, FunctionRef<int64_t(int32_t, bool)> group_of) {
  const Splits rows(call.input(1));
  rows.RequireTotal(call.input(0).size());
  std::vector<int32_t> points;
  std::vector<int64_t> inner_splits;
  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  std::vector<int64_t> outer_splits = {0};
  for (int64_t row = 0; row < rows.rows(); ++row) {
    bool is_in_token = false;
    int64_t group = 0;
    for (int64_t i = 0; i < rows.Length(row); ++i) {
      const int32_t point = call.input(0).data<int32_t>()[rows[row] + i];
      const bool is_space = HasTrait(point, UnicodeModule::kSpace);
      const int64_t last_group = std::exchange(group, group_of(point, is_space));
      if (group != last_group) is_in_token = false;
      if (is_space && !keeps_spaces) continue;
      if (!std::exchange(is_in_token, true)) {
        inner_splits.push_back(std::ssize(points));
        starts.push_back(i);
        ends.emplace_back();
      }
      points.push_back(point);
      ends.back() = i + 1;
    }
    outer_splits.push_back(std::ssize(starts));
  }
  inner_splits.push_back(std::ssize(points));
  const DType index = call.input(1).dtype();
  call.SetOutput(0, Tensor::Vector(points));
  call.SetOutput(1, Tensor::OfIntegers(index, {std::ssize(inner_splits)}, inner_splits));
  call.SetOutput(2, Tensor::Vector(starts));
  call.SetOutput(3, Tensor::Vector(ends));
  call.SetOutput(4, Tensor::OfIntegers(index, {std::ssize(outer_splits)}, outer_splits));
}

Op DefineGrouping(const std::string& name, const std::string& more_attrs) {
  return Define(name +
                "(input_values: int32, input_splits: Tsplits) -> (output_values: int32, "
                "output_values_inner_splits: Tsplits, output_offset_starts: int64, "
                "output_offset_limits: int64, output_outer_splits: Tsplits) "
                "where Tsplits: index = int64" +
                more_attrs)
      .Shape([](Inference& c) {
        c.shape(0, 1);
        for (int i = 0; i < 4; ++i) c.SetShape(i, {kUnknown});
        c.SetShape(4, c.shape(1, 1));
      })
      .AllocatesOutputs();
}

const Op kWhitespaceTokenizeWithOffsets =
    DefineGrouping("WhitespaceTokenizeWithOffsets", "").Kernel([](Call& call) {
      GroupCodePoints(call, false, [](int32_t, bool is_space) { return is_space ? 1 : 0; });
    });

const Op kUnicodeScriptTokenizeWithOffsets =
    DefineGrouping("UnicodeScriptTokenizeWithOffsets", "; keep_whitespace: bool = false")
        .Kernel([](Call& call) {
          const bool keeps_spaces = call.attrs().GetBool("keep_whitespace");
          const auto script = Unicode().script;
          GroupCodePoints(call, keeps_spaces, [&](int32_t point, bool is_space) {
            return 2 * script(point, UnicodeModule::kTextVersion) +
                   (keeps_spaces && is_space ? 1 : 0);
          });
        });

const Op kUnicodeScript = Define("UnicodeScript(input: int32) -> (output: int32)")
                              .Shape(SameShape)
                              .Kernel([](Call& call) {
                                const auto script = Unicode().script;
                                int32_t* out = call.output(0).data<int32_t>();
                                for (const int32_t point : call.input(0).values<int32_t>())
                                  *out++ = script(point, UnicodeModule::kTensorFlowVersion);
                              });

// splits(i) says whether character i, of at most `count`, starts a token. Spaces are in none.
void SplitByLabels(std::string_view text, int64_t count, bool splits_after_spaces,
                   FunctionRef<bool(int64_t)> splits, TokenList& tokens) {
  bool must_split = true;
  int64_t index = 0;
  for (std::string_view rest = text; !rest.empty(); ++index) {
    if (index >= count)
      throw InvalidArgument("{} labels are too few for the characters of {}", count, Quoted(text));
    const size_t start = text.size() - rest.size();
    const int32_t point = TakeUtf8(rest);
    const size_t end = text.size() - rest.size();
    if (HasTrait(point, UnicodeModule::kSpace)) {
      must_split |= splits_after_spaces;
    } else if (std::exchange(must_split, false) || splits(index)) {
      tokens.AddPartOf(text, start, end);
    } else {
      tokens.ExtendLast(text.substr(start, end - start), static_cast<int64_t>(end));
    }
  }
}

void OutputLabelled(Call& call, FunctionRef<void(int64_t, std::string_view, TokenList&)> split) {
  const Tokens tokens(call.input(0), 20, split);
  call.SetOutput(0, tokens.Texts());
  call.SetOutput(1, tokens.RowSplits());
  call.SetOutput(2, tokens.Starts());
  call.SetOutput(3, tokens.Ends());
}

const Op kSplitMergeTokenizeWithOffsets =
    Define(
        "SplitMergeTokenizeWithOffsets(input_values: string, labels: int32, row_splits: int32) "
        "-> (output_values: string, output_row_splits: int64, start_values: int64, "
        "limit_values: int64) where force_split_at_break_character: bool = true")
        .Shape([](Inference& c) {
          c.shape(1, 1);
          Merge(c.shape(0, 1)[0], RowsOfSplits(c, 2));
          TokensShape(c, 0, 1);
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const bool forces = call.attrs().GetBool("force_split_at_break_character");
          const Splits rows(call.input(2));
          rows.RequireTotal(call.input(1).size());
          OutputLabelled(call, [&](int64_t row, std::string_view text, TokenList& list) {
            const int32_t* labels = call.input(1).data<int32_t>() + rows[row];
            const auto splits = [&](int64_t i) { return labels[i] == 0; };
            SplitByLabels(text, rows.Length(row), forces, splits, list);
          });
        });

const Op kTokenizerFromLogits =
    Define(
        "TokenizerFromLogits(strings: string, logits: float, force_split_at_break_character: bool) "
        "-> (output_values: string, row_splits: int64, start_values: int64, limit_values: int64)")
        .Shape([](Inference& c) {
          Merge(c.shape(1, 3), Shape{c.shape(0, 1)[0], kUnknown, 2});
          c.shape(2, 0);
          TokensShape(c, 0, 1);
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const int64_t count = call.input(1).dim(1);
          OutputLabelled(call, [&](int64_t row, std::string_view text, TokenList& list) {
            const float* logits = call.input(1).data<float>() + row * count * 2;
            const auto splits = [&](int64_t i) { return logits[2 * i] > logits[2 * i + 1]; };
            SplitByLabels(text, count, call.input(2).scalar<bool>(), splits, list);
          });
        });

}  // namespace
}  // namespace ab
