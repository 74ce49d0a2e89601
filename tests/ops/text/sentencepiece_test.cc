#include <cmath>
#include <map>

#include "format/bytes/wire.h"
#include "ops/text/texts.h"

namespace ab {
namespace {

// Ids: <unk> <s> </s> <sep> ▁ a b f i ab ▁a ▁ab fi, and in "bpe" the bytes after them.
Tensor LoadPieces(const std::string& bytes) {
  return RunOp("SentencepieceOp", {}, {{"model", bytes}});
}

struct Request {
  int32_t count = 0;
  float alpha = 1;
  bool decorates = false;  // With both ends, and reversed.
};

std::vector<Tensor> ToPieces(const std::string& model, const Tensor& texts, Request request = {},
                             Attrs attrs = {}) {
  const Tensor flag = Tensor::Scalar(request.decorates);
  return RunOpAll("SentencepieceTokenizeWithOffsetsOp",
                  {LoadPieces(model), texts, Tensor::Scalar(request.count),
                   Tensor::Scalar(request.alpha), flag, flag, flag},
                  std::move(attrs));
}

Tensor FromPieces(const std::string& model, const Tensor& pieces) {
  const Tensor no = Tensor::Scalar(false);
  return RunOp("SentencepieceDetokenizeOp",
               {LoadPieces(model), pieces, Longs({0, pieces.size()}), no, no, no});
}

std::string WithAlgorithm(std::string model, int algorithm) {
  std::string trainer;
  AppendVarintField(trainer, 3, algorithm);
  AppendField(model, 2, trainer);
  return model;
}

TEST(SentencePiece, NormalizesAndFindsTheLikeliestPieces) {
  EXPECT_TRUE(AllEqual(ToPieces(ModelBytes("unigram"), Texts({" Ab\t \uFB01<sep>x\xff ", " "})),
                       {Int32s({4, 9, 4, 12, 3, 0}), Longs({0, 6, 6}), Longs({1, 1, 3, 5, 8, 13}),
                        Longs({1, 3, 5, 8, 13, 15})}));
  EXPECT_TRUE(Equal(ToPieces(ModelBytes("unigram"), Texts({"axy"}), {.decorates = true},
                             {{"out_type", DType::kString}})[0],
                    Texts({"</s>", "xy", "\u2581a", "<s>"})));
}

TEST(SentencePiece, MergesPairsAndFallsBackToBytes) {
  const std::string model = ModelBytes("bpe");
  const Tensor ids = ToPieces(model, Texts({"ab\u00E9"}))[0];
  EXPECT_TRUE(Equal(ids, Int32s({11, 13 + 0xc3, 13 + 0xa9})));
  EXPECT_TRUE(Equal(FromPieces(model, ids), Texts({"ab\u00E9"})));
  EXPECT_TRUE(Equal(FromPieces(model, Int32s({1, 13 + 0xc3, 0, 10})), Texts({"\uFFFD \u2047  a"})));
  // Dropping every merge leaves characters.
  EXPECT_TRUE(Equal(ToPieces(model, Texts({"ab"}), {.count = -1})[0], Int32s({4, 5, 6})));
}

TEST(SentencePiece, CutsWordsAndCharacters) {
  const std::string model = ModelBytes("unigram");
  EXPECT_TRUE(Equal(ToPieces(WithAlgorithm(model, 3), Texts({"ab b a"}))[0], Int32s({11, 0, 10})));
  EXPECT_TRUE(Equal(ToPieces(WithAlgorithm(model, 4), Texts({"a<sep>"}))[0], Int32s({4, 5, 3})));
}

TEST(SentencePiece, ListsTheBestInOrder) {
  const std::vector<Tensor> best =
      ToPieces(ModelBytes("unigram"), Texts({"ab", ""}), {.count = 9}, {{"return_nbest", true}});
  EXPECT_TRUE(Equal(best[0], Int32s({4, 9, 11, 10, 6, 4, 5, 6})));
  EXPECT_TRUE(Equal(best[1], Longs({0, 2, 3, 5, 8, 8})));
}

TEST(SentencePiece, SamplesInProportionToLikelihood) {
  // The four ways to cut "ab" have the scores -5, -6, -7 and -11.5. The second starts with id 11.
  const std::vector<String> texts(4000, "ab");
  const double first = std::exp(-2.5);
  const double second = std::exp(-3.0);
  for (const auto& [count, total] :
       {std::pair{2, first + second}, {-1, first + second + std::exp(-3.5) + std::exp(-5.75)}}) {
    const Tensor ids = ToPieces(ModelBytes("unigram"), Texts(texts), {count, 0.5})[0];
    // Six standard deviations.
    EXPECT_NEAR(std::ranges::count(ids.values<int32_t>(), 11) / 4000.0, second / total, 0.047);
  }
}

TEST(SentencePiece, LooksUpPiecesAndIds) {
  const Tensor model = LoadPieces(ModelBytes("unigram"));
  EXPECT_EQ(RunOp("SentencepieceVocabSizeOp", {model}).ToInteger(), 13);
  EXPECT_TRUE(Equal(RunOp("SentencepieceStringToIdOp", {model, Texts({"</s>", "ab", "abc", ""})}),
                    Int32s({2, 9, 0, 0})));
  EXPECT_TRUE(Equal(RunOp("SentencepieceIdToStringOp", {model, Int32s({12})}), Texts({"fi"})));
  EXPECT_TRUE(Refuses("SentencepieceIdToStringOp", {model, Int32s({13})}, "id 13"));
}

TEST(SentencePiece, FindsEachOfManyPieces) {
  std::string bytes = ModelBytes("unigram");
  std::vector<String> pieces;
  std::vector<int32_t> ids;
  for (int i = 0; i < 3000; ++i) {
    std::string piece;
    AppendField(piece, 1, pieces.emplace_back(fmt::format("\xe6{}", i * 7)));
    AppendField(bytes, 1, piece);
    ids.push_back(13 + i);
  }
  pieces.insert(pieces.end(), {"\xe6", "\xe6\0"s,
                               "\xe6"
                               "1"});
  ids.insert(ids.end(), {0, 0, 0});
  EXPECT_TRUE(
      Equal(RunOp("SentencepieceStringToIdOp", {LoadPieces(bytes), Texts(pieces)}), Int32s(ids)));
}

TEST(SentencePiece, SaysWhatIsWrongWithAModel) {
  const std::string good = ModelBytes("unigram");
  std::string without_strings = good;
  without_strings.replace(good.size() - 7, 7, "a fi  .");
  for (const auto& [bytes, message] :
       std::map<std::string, std::string>{{"", "must be given"},
                                          {good.substr(0, 300), "damaged"},
                                          {good + good, "twice"},
                                          {WithAlgorithm("", 1), "0 pieces for unknown text"},
                                          {WithAlgorithm(good, 9), "9 is no type of model"},
                                          {without_strings, "no replacement"}}) {
    EXPECT_TRUE(Fails(Code::kInvalidArgument, message,
                      [&model = bytes] { ToPieces(model, Texts({"A"})); }));
  }
}

TEST(FastSentencePiece, GoesBothWays) {
  const Tensor yes = Tensor::Scalar(true);
  const Tensor no = Tensor::Scalar(false);
  const std::vector<Tensor> got = RunOpAll("TFText>FastSentencepieceTokenize",
                                           {FlatModel("fast_encoder"), Texts({"A  \uFB01xy ", ""}),
                                            Tensor::Scalar(0), Tensor::Scalar(0.0F), no, yes, no});
  EXPECT_TRUE(AllEqual(got, {Int32s({10, 4, 12, 0, 2, 2}), Int32s({0, 5, 6})}));
  const Tensor decoder = FlatModel("fast_decoder");
  EXPECT_TRUE(Equal(RunOp("TFText>FastSentencepieceDetokenize", {decoder, got[0], got[1]}),
                    Texts({"a fi \u2047 ", ""})));
  EXPECT_TRUE(Refuses("TFText>FastSentencepieceDetokenize", {decoder, Int32s({-1}), Int32s({0, 1})},
                      "id -1"));
}

}  // namespace
}  // namespace ab
