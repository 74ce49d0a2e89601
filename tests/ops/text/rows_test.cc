#include "ops/text/texts.h"

namespace ab {
namespace {

TEST(NgramsStringJoin, StaysWithinEachRow) {
  const Tensor words = Texts({"a", "b", "c", "d"});
  Attrs attrs = {{"width", int64_t{2}}, {"axis", int64_t{-1}}, {"string_separator", "|"s}};
  EXPECT_TRUE(AllEqual(RunOpAll("TFText>NgramsStringJoin", {words, Longs({0, 3, 4})}, attrs),
                       {Texts({"a|b", "b|c"}), Longs({0, 2, 2})}));
  EXPECT_TRUE(Equal(RunOp("TFText>NgramsStringJoin", {words.Reshaped({2, 2})}, attrs),
                    Texts({"a|b", "c|d"}).Reshaped({2, 1})));
  attrs.Set("width", int64_t{5});
  EXPECT_EQ(RunOp("TFText>NgramsStringJoin", {words}, attrs).shape(), Shape{0});
}

TEST(RoundRobin, GivesSpareTurnsToTheFirstSegments) {
  std::vector<Tensor> inputs = {Tensor::Scalar(6),  Vec({1, 2, 3, 4, 5}), Vec({6}),
                                Vec({7, 8, 9, 10}), Longs({0, 5}),        Longs({0, 1}),
                                Longs({0, 4})};
  const Attrs attrs = {{"N", int64_t{3}}};
  EXPECT_TRUE(AllEqual(
      RunOpAll("TFText>RoundRobinTrim", inputs, attrs),
      {Vec({1, 2, 3}), Vec({6}), Vec({7, 8}), Longs({0, 3}), Longs({0, 1}), Longs({0, 2})}));
  EXPECT_TRUE(Equal(RunOpAll("TFText>RoundRobinGenerateMasks", inputs, attrs)[2],
                    Vec<bool>({true, true, false, false})));
  inputs[0] = Tensor::Scalar(-1);
  EXPECT_EQ(RunOp("TFText>RoundRobinTrim", inputs, attrs).size(), 0);
}

TEST(ConstrainedSequence, LooksAheadOnlyWithViterbi) {
  // From state 0 there is no way on.
  const std::vector<Tensor> inputs = {Mat(2, {2, 1, 5, 1}), Longs({2}),
                                      Mat<bool>(2, {false, false, true, true}), Vec({})};
  Attrs attrs = {
      {"use_viterbi", true}, {"use_log_space", true}, {"use_start_and_end_states", false}};
  EXPECT_TRUE(
      AllEqual(RunOpAll("ConstrainedSequence", inputs, attrs), {Int32s({1, 0}), Longs({0, 2})}));
  attrs.Set("use_viterbi", false);
  EXPECT_TRUE(Equal(RunOp("ConstrainedSequence", inputs, attrs), Int32s({0, -1})));
  attrs.Set("use_start_and_end_states", true);
  EXPECT_TRUE(Refuses("ConstrainedSequence", inputs, "[3,3]", attrs));
}

TEST(BoiseTags, GoToSpansAndBack) {
  const Tensor starts = Int32s({0, 4, 8, 12, 16});
  const Tensor ends = Int32s({3, 7, 11, 15, 19});
  const Tensor tokens = Longs({0, 5});
  const std::vector<Tensor> spans = {Int32s({0, 16}), Int32s({11, 19}), Texts({"x", "y"}),
                                     Longs({0, 2})};
  const Tensor tags = RunOp("TFText>OffsetsToBoiseTags",
                            {starts, ends, spans[0], spans[1], spans[2], tokens, tokens, spans[3],
                             spans[3], spans[3], Tensor::Scalar(false)});
  EXPECT_TRUE(Equal(tags, Texts({"B-x", "I-x", "E-x", "O", "S-y"})));
  EXPECT_TRUE(AllEqual(
      RunOpAll("TFText>BoiseTagsToOffsets", {starts, ends, tags, tokens, tokens, tokens}), spans));
}

}  // namespace
}  // namespace ab
