#include "ops/text/texts.h"

namespace ab {
namespace {

Tensor InForm(const std::string& form, const Tensor& texts) {
  return RunOp("NormalizeUTF8", {texts}, {{"normalization_form", form}});
}

TEST(NormalizeUtf8, GivesEachForm) {
  const Tensor texts = Texts({"e\u0301\uFB01", "\u00E9\uAC01", "plain"});
  EXPECT_TRUE(Equal(InForm("NFC", texts), Texts({"\u00E9\uFB01", "\u00E9\uAC01", "plain"})));
  EXPECT_TRUE(Equal(InForm("nfkc", texts), Texts({"\u00E9fi", "\u00E9\uAC01", "plain"})));
  EXPECT_TRUE(
      Equal(InForm("NFKD", texts), Texts({"e\u0301fi", "e\u0301\u1100\u1161\u11A8", "plain"})));
  EXPECT_TRUE(Refuses("NormalizeUTF8", {texts}, "'NFX'", {{"normalization_form", "NFX"s}}));
}

TEST(NormalizeUtf8, KeepsMalformedBytesOnlyWhenComposing) {
  EXPECT_TRUE(Equal(InForm("NFC", Texts({"\xffz\xe2\x82"})), Texts({"\xffz\xe2\x82"})));
  EXPECT_TRUE(Equal(InForm("NFD", Texts({"\xffz\xe2\x82"})), Texts({"\uFFFDz\uFFFD"})));
}

TEST(CaseFoldUtf8, FoldsAndDropsWhatIsIgnorable) {
  EXPECT_TRUE(Equal(RunOp("CaseFoldUTF8", {Texts({"The END", "Stra\u00DFe\u00AD\uFF21"})}),
                    Texts({"the end", "strassea"})));
}

TEST(UnicodeTables, AreAsOldAsTensorFlows) {
  // A digit of Unicode 13, and emoji of Unicode 13 and 14.
  EXPECT_TRUE(Equal(InForm("NFKC", Texts({"\uFF21\U0001FBF0\uFF21"})), Texts({"A\U0001FBF0A"})));
  EXPECT_TRUE(Equal(RunOp("UnicodeScript", {Int32s({'a', 0x6771, 0x1f972, 0x1fae0, -1, 0x110000})}),
                    Int32s({25, 17, 0, 103, -1, -1})));
}

TEST(FindSourceOffsets, MapsTheInsideOfAChangeToItsEnd) {
  const std::vector<Tensor> normalized =
      RunOpAll("NormalizeUTF8WithOffsetsMap", {Texts({"ae\u0301\uFB01x", ""})},
               {{"normalization_form", "NFKC"s}});
  EXPECT_TRUE(Equal(normalized[0], Texts({"a\u00E9fix", ""})));
  EXPECT_TRUE(
      Equal(RunOp("FindSourceOffsets",
                  {normalized[1], Longs({-1, 0, 1, 2, 3, 4, 5, 6, 9, 3}), Longs({0, 9, 10})}),
            Longs({0, 0, 1, 4, 4, 7, 7, 8, 8, 0})));
  EXPECT_TRUE(
      Refuses("FindSourceOffsets", {normalized[1], Longs({0}), Longs({0, 0, 0, 1})}, "2 maps"));
}

TEST(FastBertNormalize, ReplacesCharactersAndSaysWhereTheyWere) {
  const std::vector<Tensor> inputs = {Texts({"A\uFB01e\u0301\xff", "BA\0"s}),
                                      FlatModel("normalizer")};
  const Tensor want = Texts({"afie\xff", "Ba "});
  EXPECT_TRUE(Equal(RunOp("FastBertNormalize", inputs), want));
  EXPECT_TRUE(AllEqual(RunOpAll("FastBertNormalize", inputs, {{"get_offsets", true}}),
                       {want, Longs({0, 1, 1, 4, 7, 8, 0, 1, 2, 3}), Longs({0, 6, 10})}));
}

}  // namespace
}  // namespace ab
