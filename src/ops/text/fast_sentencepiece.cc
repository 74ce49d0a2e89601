// TensorFlow Text's smaller SentencePiece for TFLite. Its model is a FlatBuffer, and its results
// differ a little from the original's: it has only the unigram model, and works on bytes.
#include <algorithm>

#include "format/text/double_array.h"
#include "ops/text/sentencepiece.h"
#include "ops/text/tokens.h"

namespace ab {
namespace {

// The fields of the encoder's table, and of the decoder's.
namespace encoder_field {
constexpr int kStartId = 1;
constexpr int kEndId = 2;
constexpr int kUnknownId = 3;
constexpr int kUnknownScore = 4;
constexpr int kIdOffset = 5;
constexpr int kPieces = 6;
constexpr int kScores = 7;
constexpr int kCollapsesSpaces = 8;
constexpr int kAddsSpace = 9;
constexpr int kEscapesSpaces = 10;
constexpr int kRules = 11;
constexpr int kReplacements = 12;
}  // namespace encoder_field
namespace decoder_field {
constexpr int kIdOffset = 1;
constexpr int kPieces = 2;
constexpr int kRemovesSpace = 5;
}  // namespace decoder_field

FlatTable OpenFastSentencePiece(const Tensor& buffer) {
  FlatTable model(buffer);
  if (model.Scalar<uint8_t>(0) != 0) throw DamagedTokenizer("its version is unknown");
  return model;
}

bool IsPlainSpace(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

// A run of several becomes one, and one at the end goes.
std::string WithSpacesCollapsed(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (IsPlainSpace(c) && !out.empty() && IsPlainSpace(out.back())) {
      out.back() = ' ';
    } else {
      out += c;
    }
  }
  if (!out.empty() && IsPlainSpace(out.back())) out.pop_back();
  return out;
}

class FastSentencePiece {
 public:
  explicit FastSentencePiece(const FlatTable& model)
      : pieces_(model.Child(encoder_field::kPieces).Vector<uint32_t>(0)),
        scores_(model.Vector<float>(encoder_field::kScores)),
        replacements_{DoubleArray(model.Child(encoder_field::kRules).Vector<uint32_t>(0)),
                      model.Text(encoder_field::kReplacements)},
        unknown_(model.Scalar<int32_t>(encoder_field::kUnknownId, -1)),
        unknown_score_(model.Scalar<float>(encoder_field::kUnknownScore)),
        id_offset_(model.Scalar<uint32_t>(encoder_field::kIdOffset)),
        collapses_spaces_(model.Flag(encoder_field::kCollapsesSpaces)),
        adds_space_(model.Flag(encoder_field::kAddsSpace)),
        escapes_spaces_(model.Flag(encoder_field::kEscapesSpaces)) {
    if (scores_.empty()) throw DamagedTokenizer("it has no vocabulary");
  }

  // Appends the ids, the last one first.
  void Encode(std::string_view original, std::vector<int32_t>& ids) const {
    struct Route {
      size_t size = 0;  // Of its last piece.
      int32_t id = -1;
      float score = 0;
    };
    const std::string text = Normalize(original);
    std::vector<Route> ending_at(text.size() + 1);
    for (size_t start = 0; start < text.size(); ++start) {
      const Route before = ending_at[start];
      if (start > 0 && before.size == 0) continue;
      const auto offer = [&](size_t end, const Route& route) {
        if (ending_at[end].size == 0 || route.score > ending_at[end].score) ending_at[end] = route;
      };
      if (unknown_ >= 0) {
        const size_t size = 1 + (before.id == unknown_ ? before.size : 0);
        offer(start + 1, {size, unknown_, before.score + unknown_score_});
      }
      pieces_.ForEachPrefix(std::string_view(text).substr(start), [&](size_t size, uint32_t id) {
        if (id >= scores_.size()) throw DamagedTokenizer("a piece has no score");
        offer(start + size, {size, static_cast<int32_t>(id), before.score + scores_[id]});
      });
    }
    for (size_t end = text.size(); ending_at[end].size > 0; end -= ending_at[end].size) {
      const int32_t id = ending_at[end].id;
      ids.push_back(id == unknown_ ? id : static_cast<int32_t>(id + id_offset_));
    }
  }

 private:
  std::string Normalize(std::string_view original) const {
    if (original.empty()) return {};
    const std::string spaced = std::string(adds_space_ ? " " : "").append(original);
    std::string text;
    for (std::string_view rest = spaced; !rest.empty();) {
      const Replacements::Match match = replacements_.LongestAtStartOf(rest);
      text += match.size > 0 ? match.replacement : rest.substr(0, 1);
      rest.remove_prefix(std::max<size_t>(match.size, 1));
    }
    if (collapses_spaces_) text = WithSpacesCollapsed(text);
    if (!escapes_spaces_) return text;
    std::string escaped;
    for (const char& c : text) escaped += IsPlainSpace(c) ? kEscapedSpace : std::string_view(&c, 1);
    return escaped;
  }

  DoubleArray pieces_;
  std::span<const float> scores_;
  Replacements replacements_;
  int32_t unknown_;
  float unknown_score_;
  uint32_t id_offset_;
  bool collapses_spaces_;
  bool adds_space_;
  bool escapes_spaces_;
};

// As in TensorFlow Text, nbest_size and alpha have no effect.
const Op kFastSentencepieceTokenize =
    Define(
        "TFText>FastSentencepieceTokenize(sp_model: uint8, input: string, nbest_size: int32, "
        "alpha: float, add_bos: bool, add_eos: bool, reverse: bool) "
        "-> (output_values: out_type, output_splits: Tsplits) "
        "where out_type: {int32, string} = int32; Tsplits: index = int32")
        .Shape([](Inference& c) { TokensShape(c, 1, 1); })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          if (call.attrs().GetType("out_type") == DType::kString)
            throw Unimplemented("this tokenizer gives only ids. Use SentencepieceTokenizer.");
          const FlatTable model = OpenFastSentencePiece(call.input(0));
          const FastSentencePiece encoder(model);
          const Tokens tokens(call.input(1), 100,
                              [&](int64_t, std::string_view text, TokenList& list) {
                                std::vector<int32_t> ids;
                                if (call.input(5).scalar<bool>())
                                  ids.push_back(model.Scalar<int32_t>(encoder_field::kEndId));
                                encoder.Encode(text, ids);
                                if (call.input(4).scalar<bool>())
                                  ids.push_back(model.Scalar<int32_t>(encoder_field::kStartId));
                                if (!call.input(6).scalar<bool>()) std::ranges::reverse(ids);
                                for (const int32_t id : ids) list.Add({}, {}, 0, 0, id);
                              });
          call.SetOutput(0, tokens.Ids(DType::kInt32));
          call.SetOutput(1, tokens.RowSplits(call.attrs().GetType("Tsplits")));
        });

const Op kFastSentencepieceDetokenize =
    Define(
        "TFText>FastSentencepieceDetokenize(sp_model: uint8, input_values: int32, "
        "input_splits: Tsplits) -> (output: string) where Tsplits: index = int64")
        .Shape([](Inference& c) { JoinedRowsShape(c, 1, 2); })
        .Kernel([](Call& call) {
          const FlatTable model = OpenFastSentencePiece(call.input(0));
          const int64_t count = model.CountOfTexts(decoder_field::kPieces);
          const int64_t offset = model.Scalar<int32_t>(decoder_field::kIdOffset);
          const bool removes_space = model.Flag(decoder_field::kRemovesSpace);
          JoinRows(call, 1, 2, [&](int64_t begin, int64_t end, std::string& out) {
            for (int64_t i = begin; i < end; ++i) {
              const int64_t id = call.input(1).data<int32_t>()[i] - offset;
              RequireTokenId(id, count);
              const std::string_view piece = model.TextAt(decoder_field::kPieces, id);
              out += piece.substr(removes_space && i == begin && piece.starts_with(' ') ? 1 : 0);
            }
          });
        });

}  // namespace
}  // namespace ab
