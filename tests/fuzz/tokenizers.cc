#include "framework/prepared.h"
#include "framework/resources.h"
#include "fuzz/targets.h"

namespace fuzz {
namespace {

using ab::Tensor;

void RunSentencePiece(std::string_view bytes, const Tensor& texts, const Tensor& ids,
                      const Tensor& splits) {
  ab::Resources resources;
  const ab::Environment environment = ab::Environment::Sealed(&resources);
  const Tensor model =
      ab::RunOnce("SentencepieceOp", {}, {{"model", std::string(bytes)}}, environment)[0];
  const Tensor no = Tensor::Scalar(false);
  ab::RunOnce("SentencepieceDetokenizeOp", {model, ids, splits, no, no, no});
  for (const int32_t count : {0, -1, 3}) {
    const std::vector<Tensor> pieces =
        ab::RunOnce("SentencepieceTokenizeWithOffsetsOp",
                    {model, texts, Tensor::Scalar(count), Tensor::Scalar(0.5F), no, no, no},
                    {{"out_type", ab::DType::kString}});
    ab::RunOnce("SentencepieceDetokenizeOp", {model, pieces[0], pieces[1], no, no, no});
  }
}

}  // namespace

void Tokenizers(std::string_view bytes) {
  const Tensor model = Tensor::Vector(std::vector<uint8_t>(bytes.begin(), bytes.end()));
  const Tensor texts = Tensor::Vector<ab::String>(
      {"unaffordable", "##", "", " Ab\t\uFB01<sep>  a\u0301,\u6771\xff ", bytes.substr(0, 64)});
  const Tensor ids = Tensor::Vector<int32_t>({2, 0, 1, 3, 5, 10});
  const Tensor splits = Tensor::Vector<int64_t>({0, 6});
  const Tensor yes = Tensor::Scalar(true);
  const std::function<void()> readers[] = {
      [&] { RunSentencePiece(bytes, texts, ids, splits); },
      [&] {
        ab::RunOnce("FastBertNormalize", {texts, model}, {{"get_offsets", true}});
      },
      [&] {
        ab::RunOnce("FastWordpieceTokenizeWithOffsets", {texts, model});
      },
      [&] {
        ab::RunOnce("TFText>FastWordpieceDetokenize", {ids, splits, model});
      },
      [&] {
        ab::RunOnce("TFText>FastSentencepieceTokenize",
                    {model, texts, Tensor::Scalar(0), Tensor::Scalar(0.0F), yes, yes, yes});
      },
      [&] {
        ab::RunOnce("TFText>FastSentencepieceDetokenize", {model, ids, splits});
      }};
  for (const std::function<void()>& read : readers) {
    try {
      read();
    } catch (const ab::Error&) {  // NOLINT(bugprone-empty-catch): the next may know the format.
    }
  }
}

}  // namespace fuzz
