// Text as bytes and bits, for models that have no vocabulary.
#include <utility>

#include "format/bytes/utf8.h"
#include "ops/ragged/splits.h"
#include "ops/text/tokens.h"

namespace ab {
namespace {

const Op kByteSplitWithOffsets =
    Define(
        "TFText>ByteSplitWithOffsets(input_values: string) -> (output_bytes: uint8, "
        "output_row_splits: int64, output_start_offsets: int32, output_end_offsets: int32)")
        .Shape([](Inference& c) {
          c.shape(0, 1);
          TokensShape(c, 0, 1);
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const std::span<const String> texts = call.input(0).values<String>();
          std::vector<int64_t> splits = {0};
          for (const String& text : texts) {
            Require(std::in_range<int32_t>(text.size()), "a string must be shorter than 2 GiB");
            splits.push_back(splits.back() + static_cast<int64_t>(text.size()));
          }
          auto* bytes = call.Allocate(0, {splits.back()}).data<uint8_t>();
          auto* starts = call.Allocate(2, {splits.back()}).data<int32_t>();
          auto* ends = call.Allocate(3, {splits.back()}).data<int32_t>();
          for (const std::string_view text : texts) {
            for (int32_t i = 0; i < std::ssize(text); ++i) {
              *bytes++ = text[i];
              *starts++ = i;
              *ends++ = i + 1;
            }
          }
          call.SetOutput(1, Tensor::Vector(splits));
        });

const Op kByteSplitByOffsets =
    Define(
        "TFText>ByteSplitByOffsets(input_values: string, input_start_offsets: int32, "
        "input_end_offsets: int32, input_row_splits: int64) "
        "-> (output_values: string, output_row_splits: int64)")
        .Shape([](Inference& c) {
          Merge(c.shape(0, 1)[0], RowsOfSplits(c, 3));
          c.SetShape(0, Merge(c.shape(1, 1), c.shape(2, 1)));
          c.SetShape(1, c.shape(3, 1));
        })
        .Kernel([](Call& call) {
          const Splits rows(call.input(3));
          rows.RequireTotal(call.input(1).size());
          for (int64_t row = 0; row < rows.rows(); ++row) {
            const std::string_view text = call.input(0).data<String>()[row];
            for (int64_t i = rows[row]; i < rows[row + 1]; ++i) {
              const int32_t start = call.input(1).data<int32_t>()[i];
              const int32_t end = call.input(2).data<int32_t>()[i];
              Require(0 <= start && start <= end && end <= std::ssize(text),
                      "[{}, {}) is no part of a string of {} bytes", start, end, text.size());
              call.output(0).data<String>()[i].Assign(text.substr(start, end - start));
            }
          }
          CopyElements(call.input(3), 0, call.output(1), 0, call.input(3).size());
        });

const Op kUtf8Binarize =
    Define(
        "TFText>Utf8Binarize(input_tokens: string) -> (output_binarizations: float) "
        "where word_length: int; bits_per_char: int; replacement_char: int")
        .Shape([](Inference& c) {
          const int64_t length = c.attrs().GetInt("word_length");
          const int64_t bits = c.attrs().GetInt("bits_per_char");
          Require(length >= 0 && bits >= 0, "word_length and bits_per_char must not be negative");
          c.SetShape(0, {c.shape(0, 1)[0], CheckedMultiply(length, bits)});
        })
        .Kernel([](Call& call) {
          const int64_t length = call.attrs().GetInt("word_length");
          const int64_t bits = call.attrs().GetInt("bits_per_char");
          const int64_t replacement = call.attrs().GetInt("replacement_char");
          float* out = call.output(0).data<float>();
          for (std::string_view rest : call.input(0).values<String>()) {
            for (int64_t i = 0; i < length; ++i) {
              int64_t point = rest.empty() ? 0 : TakeUtf8(rest);
              if (point == kMalformed) point = replacement;
              for (int64_t bit = 0; bit < bits; ++bit, point >>= 1)
                *out++ = static_cast<float>(point & 1);
            }
          }
        });

}  // namespace
}  // namespace ab
