#include "ops/text/texts.h"

namespace ab {
namespace {

Tensor NewVocabulary(DType values = DType::kInt64) {
  return RunOp("AnonymousHashTable", {}, {{"key_dtype", DType::kString}, {"value_dtype", values}});
}

std::vector<Tensor> Wordpieces(const Tensor& words, Attrs attrs = {}, Tensor table = {}) {
  if (!table) {
    table = NewVocabulary();
    RunOpAll("LookupTableImportV2", {table, Texts({"un", "##afford", "##able", "##a", "a", "x"}),
                                     Longs({1, 2, 3, 4, 5, -1})});
  }
  attrs.Set("suffix_indicator", "##"s);
  attrs.Set("unknown_token", "?"s);
  attrs.Set("max_bytes_per_word", int64_t{12});
  if (!attrs.Has("use_unknown_token")) attrs.Set("use_unknown_token", true);
  return RunOpAll("WordpieceTokenizeWithOffsets", {words, table}, attrs);
}

TEST(Wordpiece, TakesTheLongestPiecesOrGivesUpOnTheWord) {
  EXPECT_TRUE(AllEqual(Wordpieces(Texts({"unaffordable", "", "una\xff", "x", "aaaaaaaaaaaaa"})),
                       {Texts({"un", "##afford", "##able", "?", "?", "?"}), Longs({3, 0, 1, 1, 1}),
                        Longs({0, 2, 8, 0, 0, 0}), Longs({2, 8, 12, 4, 1, 1})}));
}

TEST(Wordpiece, FollowsItsAttributes) {
  const Tensor word = Texts({"a\u00E9able"});
  EXPECT_TRUE(Equal(Wordpieces(word, {{"split_unknown_characters", true}})[0],
                    Texts({"a", "##?", "##able"})));
  EXPECT_TRUE(Equal(Wordpieces(word, {{"use_unknown_token", false}})[0], word));
  EXPECT_TRUE(
      Equal(Wordpieces(Texts({"unable"}), {{"max_chars_per_token", int64_t{3}}})[0], Texts({"?"})));
  EXPECT_TRUE(
      Equal(Wordpieces(word, {{"output_row_partition_type", "row_splits"s}})[1], Longs({0, 1})));
}

TEST(Wordpiece, RefusesATableThatIsNoVocabulary) {
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "not initialized",
                    [] { Wordpieces(Texts({"a"}), {}, NewVocabulary()); }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "maps string to int64",
                    [] { Wordpieces(Texts({"a"}), {}, NewVocabulary(DType::kInt32)); }));
}

TEST(FastWordpiece, SplitsTextIntoWordsFirst) {
  EXPECT_TRUE(AllEqual(
      RunOpAll("FastWordpieceTokenizeWithOffsets",
               {Texts({"unable,a\u6771\u4EAC un\xffx!", ""}), FlatModel("wordpiece_text")}),
      {Texts({"un", "##able", ",", "a", "\u6771", "[UNK]", "[UNK]", "[UNK]"}),
       Longs({1, 3, 7, 5, 10, 0, 0, 0}), Longs({0, 8, 8}), Longs({0, 2, 6, 7, 8, 11, 15, 19}),
       Longs({2, 6, 7, 8, 11, 14, 19, 20})}));
}

TEST(FastWordpiece, TakesWordsThatLookLikeSuffixes) {
  EXPECT_TRUE(Equal(
      RunOp("FastWordpieceTokenizeWithOffsets",
            {Texts({"##ablea", "##", "a a", std::string(21, 'a')}), FlatModel("wordpiece_words")}),
      Texts({"##able", "##a", "[UNK]", "[UNK]", "[UNK]"})));
}

TEST(FastWordpiece, DetokenizesIfItHoldsItsVocabulary) {
  constexpr const char* kOp = "TFText>FastWordpieceDetokenize";
  const Tensor model = FlatModel("wordpiece_words");
  EXPECT_TRUE(Equal(RunOp(kOp, {Int32s({1, 3, 5, 4}), Longs({0, 3, 4}), model}),
                    Texts({"unable a", "##a"})));
  EXPECT_TRUE(Refuses(kOp, {Int32s({11}), Longs({0, 1}), model}, "id 11"));
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "support_detokenization", [&] {
    RunOp(kOp, {Int32s({1}), Longs({0, 1}), FlatModel("wordpiece_text")});
  }));
}

TEST(FastWordpiece, RefusesEveryTruncatedModel) {
  const std::string whole = ModelBytes("wordpiece_words");
  for (size_t size = 0; size < whole.size(); size += 7) {
    EXPECT_TRUE(Refuses("FastWordpieceTokenizeWithOffsets",
                        {Texts({"a"}), BytesAsTensor(whole.substr(0, size))}, "damaged"));
  }
}

}  // namespace
}  // namespace ab
