#include "ops/text/texts.h"

namespace ab {
namespace {

std::vector<Tensor> RegexSplit(const Tensor& texts, const char* delimiter, const char* kept) {
  return RunOpAll("RegexSplitWithOffsets",
                  {texts, Tensor::Scalar<String>(delimiter), Tensor::Scalar<String>(kept)});
}

TEST(RegexSplit, KeepsTheDelimitersThatMatch) {
  EXPECT_TRUE(AllEqual(
      RegexSplit(Texts({" a,  b...", ""}), R"((\s+|,|\.+))", R"((,|\.+))"),
      {Texts({"a", ",", "b", "..."}), Longs({1, 2, 5, 6}), Longs({2, 3, 6, 9}), Longs({0, 4, 4})}));
}

TEST(RegexSplit, TakesTheFirstGroupForTheDelimiter) {
  EXPECT_TRUE(Equal(RegexSplit(Texts({"ab-cd"}), "b(-)c", "-")[0], Texts({"ab", "-", "d"})));
  EXPECT_TRUE(Equal(RegexSplit(Texts({"a b"}), " ", "")[0], Texts({"a b"})));
}

TEST(RegexSplit, RefusesPatternsThatCannotAdvance) {
  for (const auto& [pattern, message] :
       {std::pair{"(x*)", "empty text"}, {"(x)|(a)", "first group"}, {"(()", "valid RE2"}}) {
    EXPECT_TRUE(Fails(Code::kInvalidArgument, message,
                      [text = pattern] { RegexSplit(Texts({"a"}), text, ""); }));
  }
}

TEST(RegexSplit, KeepsTheOrderOfManyRows) {
  std::vector<String> texts;
  std::vector<String> words;
  Ints splits = {0};
  for (int row = 0; row < 5000; ++row) {
    std::string text;
    for (int i = 0; i < row % 4; ++i) text.append(words.emplace_back(std::to_string(row))) += ' ';
    texts.emplace_back(text);
    splits.push_back(std::ssize(words));
  }
  const std::vector<Tensor> got = RegexSplit(Texts(texts), "( )", "");
  EXPECT_TRUE(Equal(got[0], Texts(words)));
  EXPECT_TRUE(Equal(got[3], Longs(splits)));
}

TEST(WhitespaceTokenize, SplitsAtTheCharactersOfItsConfig) {
  std::string spaces(21, '\0');
  spaces[' ' / 8] = spaces[0xa0 / 8] = 1;
  EXPECT_TRUE(AllEqual(
      RunOpAll("TFText>WhitespaceTokenizeWithOffsetsV2",
               {Texts({" a\xff  b\u00A0\u6771"}), Tensor::Scalar<String>(spaces)}),
      {Texts({"a\xff", "b\xc2", "\u6771"}), Longs({0, 3}), Int32s({1, 5, 8}), Int32s({3, 7, 11})}));
}

TEST(CodePointTokenizers, GroupBySpacesOrScripts) {
  const std::vector<Tensor> text = {Int32s({'a', 0x6771, ' ', '!', ' ', '?'}), Longs({0, 6})};
  const Tensor kept = Int32s({'a', 0x6771, '!', '?'});
  EXPECT_TRUE(
      AllEqual(RunOpAll("WhitespaceTokenizeWithOffsets", text),
               {kept, Longs({0, 2, 3, 4}), Longs({0, 3, 5}), Longs({2, 4, 6}), Longs({0, 3})}));
  EXPECT_TRUE(
      AllEqual(RunOpAll("UnicodeScriptTokenizeWithOffsets", text),
               {kept, Longs({0, 1, 2, 4}), Longs({0, 1, 3}), Longs({1, 2, 6}), Longs({0, 3})}));
  EXPECT_TRUE(
      Equal(RunOpAll("UnicodeScriptTokenizeWithOffsets", text, {{"keep_whitespace", true}})[4],
            Longs({0, 6})));
  EXPECT_TRUE(Refuses("WhitespaceTokenizeWithOffsets", {text[0], Longs({0, 7})}, "7 items"));
}

TEST(LabelledTokenizers, MergeWhereTheLabelsSay) {
  const Tensor text = Texts({"a\u00E9c d"});
  EXPECT_TRUE(AllEqual(
      RunOpAll("SplitMergeTokenizeWithOffsets", {text, Int32s({1, 1, 0, 1, 1}), Int32s({0, 5})}),
      {Texts({"a\u00E9", "c", "d"}), Longs({0, 3}), Longs({0, 3, 5}), Longs({3, 4, 6})}));
  const Tensor logits = Vec({0, 1, 0, 1, 1, 0, 0, 1, 0, 1}).Reshaped({1, 5, 2});
  EXPECT_TRUE(Equal(RunOp("TokenizerFromLogits", {text, logits, Tensor::Scalar(false)}),
                    Texts({"a\u00E9", "cd"})));
  EXPECT_TRUE(
      Refuses("SplitMergeTokenizeWithOffsets", {text, Int32s({1}), Int32s({0, 1})}, "too few"));
}

TEST(Bytes, AreSplitAndSpelledInBits) {
  EXPECT_TRUE(AllEqual(
      RunOpAll("TFText>ByteSplitWithOffsets", {Texts({"\u00E9", "a"})}),
      {Vec<uint8_t>({195, 169, 97}), Longs({0, 2, 3}), Int32s({0, 1, 0}), Int32s({1, 2, 1})}));
  std::vector<Tensor> inputs = {Texts({"hello"}), Int32s({1, 3}), Int32s({2, 5}), Longs({0, 2})};
  EXPECT_TRUE(Equal(RunOp("TFText>ByteSplitByOffsets", inputs), Texts({"e", "lo"})));
  inputs[2] = Int32s({2, 6});
  EXPECT_TRUE(Refuses("TFText>ByteSplitByOffsets", inputs, "[3, 6)"));
  EXPECT_TRUE(Equal(RunOp("TFText>Utf8Binarize", {Texts({"c\xff"})},
                          {{"word_length", int64_t{3}},
                           {"bits_per_char", int64_t{2}},
                           {"replacement_char", int64_t{2}}}),
                    Mat(1, {1, 1, 0, 1, 0, 0})));
}

TEST(SentenceFragments, EndAtMarksAndTheirBrackets) {
  EXPECT_TRUE(AllEqual(RunOpAll("SentenceFragmentsV2", {Texts({"(So?!) Yes :) no", ""})}),
                       {Longs({0, 7, 14}), Longs({6, 13, 16}), Longs({7, 1, 0}), Longs({3, 11, -1}),
                        Longs({3, 0})}));
  const Tensor zeros = Tensor::Zeros(DType::kInt64, {6});
  EXPECT_TRUE(AllEqual(
      RunOpAll("SentenceFragments",
               {Longs({6}), zeros, zeros, Texts({"(", "So", "...", "!", ")", "no"}), zeros},
               {{"input_encoding", "UTF-8"s}}),
      {Longs({0, 5}), Longs({5, 6}), Longs({15, 0}), Longs({3, -1}), Longs({2})}));
}

}  // namespace
}  // namespace ab
