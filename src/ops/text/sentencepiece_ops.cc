// The ops on a SentencePiece model, which is a resource.
#include "ops/table/table.h"
#include "ops/text/sentencepiece.h"
#include "ops/text/tokens.h"

namespace ab {
namespace {

const Op kSentencepieceOp =
    Define(
        "SentencepieceOp() -> (handle: resource) where model: string = ''; container: string = ''; "
        "shared_name: string = ''; use_node_name_sharing: bool = false")
        .Stateful(Effect::kReads)
        .Shape(ScalarShape)
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const Attrs& attrs = call.attrs();
          const auto load = [&] {
            Require(!attrs.GetString("model").empty(), "the attribute 'model' must be given");
            return std::make_shared<SentencePiece>(attrs.GetString("model"));
          };
          call.SetOutput(
              0, Tensor::OfObject(
                     DType::kResource,
                     call.environment().resources->FindOrCreate<SentencePiece>(
                         attrs.GetString("container"), SharedOrNodeNameOf(call.instance()), load)));
        });

const SentencePiece& SentencePieceOf(const Call& call) {
  return call.input(0).object<SentencePiece>();
}

// The last three inputs.
SentencePiece::Options SentencePieceOptions(const Call& call) {
  const auto flag = [&](int i) { return call.input(call.num_inputs() - 3 + i).scalar<bool>(); };
  return {flag(0), flag(1), flag(2)};
}

void EncodeShape(Inference& c) {
  TokensShape(c, 1, 1);
  const bool lists_best = c.attrs().GetBool("return_nbest");
  if (lists_best) {
    c.SetShape(1, {kUnknown});
    c.shape(2, 0);
  }
  for (int flag = 4; flag < 7; ++flag) c.shape(flag, 0);
  // nbest_size and alpha are one for all strings, or one for each.
  for (const int input : {2, 3}) {
    if (!c.shape(input).is_scalar())
      Merge(c.shape(input), Shape{c.partial_shape(1).num_elements()});
  }
}

void EncodeSentences(Call& call) {
  const SentencePiece& model = SentencePieceOf(call);
  const SentencePiece::Options options = SentencePieceOptions(call);
  const bool lists_best = call.attrs().GetBool("return_nbest");
  const bool wants_texts = call.instance().output_types[0] == DType::kString;
  const Tokens tokens(call.input(1), 150, [&](int64_t i, std::string_view text, TokenList& list) {
    const int32_t count = call.input(2).data<int32_t>()[call.input(2).rank() == 0 ? 0 : i];
    const float alpha = call.input(3).data<float>()[call.input(3).rank() == 0 ? 0 : i];
    const SentencePiece::Normalized normalized = model.Normalize(text);
    const auto add = [&](const SentencePiece::Segments& segments) {
      std::vector<SentencePiece::Token> row = model.TokensOf(normalized, segments);
      model.Apply(options, row);
      for (const SentencePiece::Token& token : row)
        list.Add({}, wants_texts ? token.text : "", token.start, token.end, token.id);
    };
    if (lists_best) {
      Require(count >= 1, "with return_nbest, nbest_size must be positive, not {}", count);
      const auto best = model.SeveralBest(normalized.text, count, call.environment());
      for (size_t rank = 0; rank < best.size(); ++rank) {
        if (rank > 0) list.EndRow();
        add(best[rank]);
      }
    } else if (count == 0 || count == 1) {
      add(model.Best(normalized.text));
    } else {
      add(model.Sample(normalized.text, count, alpha, call.environment()));
    }
  });
  call.SetOutput(0, wants_texts ? tokens.Texts() : tokens.Ids(DType::kInt32));
  call.SetOutput(1, tokens.RowSplits(call.instance().output_types[1]));
  if (call.num_outputs() == 2) return;
  call.SetOutput(2, tokens.Starts());
  call.SetOutput(3, tokens.Ends());
}

// It may draw random numbers, so it must not be merged with its twin.
Op DefineEncode(std::string_view name, std::string_view more_outputs) {
  return Define(
             fmt::format("{}(sp_handle: resource, input: string, nbest_size: int32, alpha: float, "
                         "add_bos: bool, add_eos: bool, reverse: bool) "
                         "-> (output_values: out_type, output_splits: Tsplits{}) "
                         "where out_type: {{int32, string}} = int32; Tsplits: index = int64; "
                         "return_nbest: bool = false",
                         name, more_outputs))
      .Stateful(Effect::kReads)
      .Shape(EncodeShape)
      .AllocatesOutputs()
      .Kernel(EncodeSentences);
}

const Op kSentencepieceTokenizeOp = DefineEncode("SentencepieceTokenizeOp", "");
const Op kSentencepieceTokenizeWithOffsetsOp =
    DefineEncode("SentencepieceTokenizeWithOffsetsOp",
                 ", output_offset_starts: int64, output_offset_limits: int64");

const Op kSentencepieceDetokenizeOp =
    Define(
        "SentencepieceDetokenizeOp(sp_handle: resource, input_values: T, input_splits: Tsplits, "
        "add_bos: bool, add_eos: bool, reverse: bool) -> (output: string) "
        "where T: {int32, string} = int32; Tsplits: index = int64")
        .Stateful(Effect::kReads)
        .Shape([](Inference& c) { JoinedRowsShape(c, 1, 2); })
        .Kernel([](Call& call) {
          const SentencePiece& model = SentencePieceOf(call);
          const Tensor& values = call.input(1);
          JoinRows(call, 1, 2, [&](int64_t begin, int64_t end, std::string& out) {
            std::vector<SentencePiece::Token> tokens;
            for (int64_t i = begin; i < end; ++i) {
              const std::string_view text = values.dtype() == DType::kString
                                                ? values.data<String>()[i].view()
                                                : model.TextOf(values.data<int32_t>()[i]);
              tokens.push_back({text, model.IdOf(text)});
            }
            model.Apply(SentencePieceOptions(call), tokens);
            out = model.Decode(tokens);
          });
        });

const Op kSentencepieceVocabSizeOp =
    Define("SentencepieceVocabSizeOp(sp_handle: resource) -> (vocab_size: int32)")
        .Stateful(Effect::kReads)
        .Shape(ScalarShape)
        .Kernel(
            [](Call& call) { call.output(0).scalar<int32_t>() = SentencePieceOf(call).size(); });

void ShapeOfSecondInput(Inference& c) { c.SetShape(0, c.partial_shape(1)); }

const Op kSentencepieceIdToStringOp =
    Define("SentencepieceIdToStringOp(sp_handle: resource, input: int32) -> (values: string)")
        .Stateful(Effect::kReads)
        .Shape(ShapeOfSecondInput)
        .Kernel([](Call& call) {
          const SentencePiece& model = SentencePieceOf(call);
          String* out = call.output(0).data<String>();
          for (const int32_t id : call.input(1).values<int32_t>()) out++->Assign(model.TextOf(id));
        });

const Op kSentencepieceStringToIdOp =
    Define("SentencepieceStringToIdOp(sp_handle: resource, input: string) -> (values: int32)")
        .Stateful(Effect::kReads)
        .Shape(ShapeOfSecondInput)
        .Kernel([](Call& call) {
          const SentencePiece& model = SentencePieceOf(call);
          int32_t* out = call.output(0).data<int32_t>();
          for (const String& piece : call.input(1).values<String>()) *out++ = model.IdOf(piece);
        });

}  // namespace
}  // namespace ab
