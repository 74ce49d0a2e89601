// The expected values of the hashes and of the corner cases are what TensorFlow gives.
#include <cmath>

#include "support/testing.h"

namespace ab {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

Tensor Text(const std::string& text) { return Tensor::Scalar<String>(text); }
Tensor Texts(const std::vector<String>& texts) { return Tensor::Vector(texts); }
Tensor Longs(const Ints& values) { return Tensor::Vector(values); }
Tensor Int32s(const std::vector<int32_t>& values) { return Tensor::Vector(values); }

Strings ToStrings(const Tensor& tensor) {
  Strings strings;
  for (const String& text : tensor.values<String>()) strings.emplace_back(text.view());
  return strings;
}

Strings Map(std::string_view op, std::vector<Tensor> inputs, Attrs attrs = {}) {
  return ToStrings(RunOp(op, std::move(inputs), std::move(attrs)));
}

testing::AssertionResult Refuses(std::string_view op, const std::vector<Tensor>& inputs,
                                 const Attrs& attrs, std::string_view message) {
  return Fails(Code::kInvalidArgument, message, [&] { RunOp(op, inputs, attrs); });
}

TEST(HashBuckets, EqualTensorFlows) {
  const Tensor texts = Texts({"", "a", "12345678", "The quick brown fox jumps over it"});
  Attrs attrs = {{"num_buckets", int64_t{1'000'000'000}}};
  EXPECT_TRUE(Equal(RunOp("StringToHashBucketFast", {texts}, attrs),
                    Longs({34397263, 809363939, 990384362, 318680756})));
  EXPECT_TRUE(Equal(RunOp("StringToHashBucket", {texts}, attrs),
                    Longs({29283899, 371535868, 932463287, 884652835})));
  attrs.Set("key", Ints{1, -2});
  EXPECT_TRUE(Equal(RunOp("StringToHashBucketStrong", {texts}, attrs),
                    Longs({171341606, 778738979, 649904097, 868354266})));
}

TEST(StringJoin, RepeatsScalars) {
  EXPECT_EQ(Map("StringJoin", {Texts({"a", "b"}), Text("!")}, {{"separator", "-"s}}),
            (Strings{"a-!", "b-!"}));
  EXPECT_TRUE(Refuses("StringJoin", {Texts({"a", "b"}), Texts({"c"})}, {}, "must be equal"));
}

TEST(ReduceJoin, JoinsAxesInTheOrderGiven) {
  const Tensor square = Texts({"a", "b", "c", "d"}).Reshaped({2, 2});
  EXPECT_EQ(Map("ReduceJoin", {square, Int32s({0, 1})}), Strings{"acbd"});
  EXPECT_EQ(Map("ReduceJoin", {square, Int32s({1, 0})}), Strings{"abcd"});
  EXPECT_TRUE(
      Equal(RunOp("ReduceJoin", {square, Int32s({-2})}, {{"keep_dims", true}, {"separator", " "s}}),
            Texts({"a c", "b d"}).Reshaped({1, 2})));
  EXPECT_EQ(Map("ReduceJoin", {Texts({}), Int32s({0})}), Strings{""});
  EXPECT_TRUE(Refuses("ReduceJoin", {square, Int32s({1, -1})}, {}, "twice"));
}

TEST(Regex, MatchesAndReplaces) {
  const Tensor texts = Texts({"ab ab", "é"});
  EXPECT_TRUE(
      Equal(RunOp("RegexFullMatch", {texts, Text(".")}), Tensor::Vector<bool>({false, true})));
  EXPECT_TRUE(Equal(RunOp("StaticRegexFullMatch", {texts}, {{"pattern", "a.*"s}}),
                    Tensor::Vector<bool>({true, false})));
  EXPECT_EQ(Map("RegexReplace", {texts, Text("(a)(b)"), Text(R"(\2\1)")}), (Strings{"ba ba", "é"}));
  EXPECT_EQ(Map("StaticRegexReplace", {texts},
                {{"pattern", "a"s}, {"rewrite", ""s}, {"replace_global", false}}),
            (Strings{"b ab", "é"}));
}

TEST(Regex, DoesNotLog) {
  testing::internal::CaptureStderr();
  EXPECT_TRUE(Refuses("RegexFullMatch", {Text(""), Text("(")}, {}, "not a valid RE2 pattern"));
  EXPECT_EQ(Map("RegexReplace", {Text("a"), Text("a"), Text(R"(\3)")}), Strings{"a"});
  RunOp("RegexReplace", {Text("a"), Text("a"), Text(R"(\x)")});
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(StringLength, CountsBytesOrCharacters) {
  EXPECT_TRUE(Equal(RunOp("StringLength", {Texts({"é€c", ""})}), Int32s({6, 0})));
  EXPECT_TRUE(
      Equal(RunOp("StringLength", {Texts({"é€c", ""})}, {{"unit", "UTF8_CHAR"s}}), Int32s({3, 0})));
}

TEST(StringStrip, RemovesAsciiSpace) {
  EXPECT_EQ(Map("StringStrip", {Texts({"\v\t a b\r\n", "  "})}), (Strings{"a b", ""}));
}

TEST(LetterCase, FollowsUnicodeOnlyIfAsked) {
  const Attrs utf8 = {{"encoding", "utf-8"s}};
  EXPECT_EQ(Map("StringLower", {Text("@AZ[É")}), Strings{"@az[É"});
  EXPECT_EQ(Map("StringUpper", {Text("`az{é")}), Strings{"`AZ{é"});
  EXPECT_EQ(Map("StringLower", {Text("ΑΣ ΑΣ'Α Σ İ ǅ ĀāĂ")}, utf8), Strings{"ας ασ'α σ i̇ ǆ āāă"});
  EXPECT_EQ(Map("StringUpper", {Text("ß ﬁ ς é a\xff")}, utf8), Strings{"SS FI Σ É A\ufffd"});
}

TEST(Substr, BroadcastsAndCountsFromEitherEnd) {
  const Tensor positions = Int32s({0, -2}).Reshaped({2, 1});
  const Tensor lengths = Int32s({1, 5}).Reshaped({2, 1});
  EXPECT_EQ(Map("Substr", {Texts({"abc", "de"}), positions, lengths}),
            (Strings{"a", "d", "bc", "de"}));
  const Attrs characters = {{"unit", "UTF8_CHAR"s}};
  EXPECT_EQ(Map("Substr", {Text("é€c"), positions, lengths}, characters), (Strings{"é", "€c"}));
  EXPECT_TRUE(Refuses("Substr", {Text("a"), positions, lengths}, {}, "position -2"));
  EXPECT_TRUE(Refuses("Substr", {Text("é"), positions, lengths}, characters, "position -2"));
}

TEST(Base64, IsUrlSafeAndPadsOnRequest) {
  const Tensor bytes = Texts({"", "a", "\xfb\xff", "abc"});
  EXPECT_EQ(Map("EncodeBase64", {bytes}), (Strings{"", "YQ", "-_8", "YWJj"}));
  EXPECT_EQ(Map("EncodeBase64", {bytes}, {{"pad", true}}), (Strings{"", "YQ==", "-_8=", "YWJj"}));
  EXPECT_EQ(Map("DecodeBase64", {Texts({"", "YQ==", "-_8", "YWJj"})}), ToStrings(bytes));
  for (const char* text : {"Y", "YQ=", "+/+/"})
    EXPECT_TRUE(Refuses("DecodeBase64", {Text(text)}, {}, "base64"));
}

TEST(StringSplit, CutsAtAnyOfTheDelimiters) {
  const std::vector<Tensor> sparse =
      RunOpAll("StringSplit", {Texts({"a,;b", "", "c"}), Text(",;")});
  EXPECT_TRUE(Equal(sparse[0], Longs({0, 0, 0, 1, 2, 0}).Reshaped({3, 2})));
  EXPECT_EQ(ToStrings(sparse[1]), (Strings{"a", "b", "c"}));
  EXPECT_TRUE(Equal(sparse[2], Longs({3, 2})));
  EXPECT_EQ(ToStrings(RunOpAll("StringSplit", {Texts({",a,", ""}), Text(",")},
                               {{"skip_empty", false}})[1]),
            (Strings{"", "a", ""}));
  EXPECT_EQ(ToStrings(RunOpAll("StringSplit", {Texts({"ab"}), Text("")})[1]), (Strings{"a", "b"}));
}

TEST(StringSplitV2, CutsAtASeparatorOrAtSpace) {
  const auto split = [](const char* text, const char* separator, int64_t most) {
    return ToStrings(
        RunOpAll("StringSplitV2", {Texts({text}), Text(separator)}, {{"maxsplit", most}})[1]);
  };
  EXPECT_EQ(split("a<><>b<>", "<>", -1), (Strings{"a", "", "b", ""}));
  EXPECT_EQ(split("a,b,c", ",", 1), (Strings{"a", "b,c"}));
  EXPECT_EQ(split(" a \tb ", "", -1), (Strings{"a", "b"}));
  EXPECT_EQ(split("  a  b c ", "", 1), (Strings{"a", "b c "}));
  EXPECT_EQ(split(" a b", "", 0), Strings{" a b"});
}

TEST(StringNGrams, PadsEachSequence) {
  const std::vector<Tensor> inputs = {Texts({"a", "b", "c"}), Longs({0, 2, 2, 3})};
  Attrs attrs = {{"separator", "|"s},        {"left_pad", "L"s},
                 {"right_pad", "R"s},        {"ngram_widths", Ints{2}},
                 {"pad_width", int64_t{-1}}, {"preserve_short_sequences", true}};
  const std::vector<Tensor> ragged = RunOpAll("StringNGrams", inputs, attrs);
  EXPECT_EQ(ToStrings(ragged[0]), (Strings{"L|a", "a|b", "b|R", "L|R", "L|c", "c|R"}));
  EXPECT_TRUE(Equal(ragged[1], Longs({0, 3, 4, 6})));
  attrs.Set("ngram_widths", Ints{5});
  attrs.Set("pad_width", int64_t{1});
  EXPECT_EQ(Map("StringNGrams", inputs, attrs), (Strings{"L|a|b|R", "L|c|R"}));
  EXPECT_TRUE(Refuses("StringNGrams", {inputs[0], Longs({0, 9, 3})}, attrs, "must not decrease"));
}

TEST(UnicodeDecode, ReplacesEachMalformedRun) {
  const std::vector<Tensor> decoded =
      RunOpAll("UnicodeDecodeWithOffsets", {Texts({"a\xe2\x82z\xed\xa0", "", "😀"})},
               {{"input_encoding", "UTF-8"s}, {"replacement_char", int64_t{'?'}}});
  EXPECT_TRUE(Equal(decoded[0], Longs({0, 5, 5, 6})));
  EXPECT_TRUE(Equal(decoded[1], Int32s({'a', '?', 'z', '?', '?', 0x1f600})));
  EXPECT_TRUE(Equal(decoded[2], Longs({0, 1, 3, 4, 5, 0})));
  EXPECT_TRUE(Refuses("UnicodeDecode", {Text("a\xff")},
                      {{"input_encoding", "utf8"s}, {"errors", "strict"s}}, "at byte 1"));
}

TEST(UnicodeDecode, ReadsOtherEncodings) {
  const auto decode = [](const std::string& text, const std::string& encoding) {
    return RunOpAll("UnicodeDecode", {Text(text)}, {{"input_encoding", encoding}})[1];
  };
  EXPECT_TRUE(
      Equal(decode("\xff\xfez\0\x3d\xd8\0\xde\0"s, "UTF-16"), Int32s({'z', 0x1f600, 0xfffd})));
  EXPECT_TRUE(Equal(decode("\xe9", "ISO-8859-1"), Int32s({0xe9})));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "'Shift_JIS'", [&] { decode("", "Shift_JIS"); }));
}

TEST(UnicodeEncode, WritesEachEncoding) {
  const std::vector<Tensor> ragged = {Int32s({0xe9, 0x1f600, -1}), Longs({0, 2, 3})};
  EXPECT_EQ(Map("UnicodeEncode", ragged, {{"output_encoding", "UTF-8"s}}),
            (Strings{"é😀", "\ufffd"}));
  EXPECT_EQ(
      Map("UnicodeEncode", ragged, {{"output_encoding", "UTF-16-BE"s}, {"errors", "ignore"s}}),
      (Strings{"\0\xe9\xd8\x3d\xde\0"s, ""}));
  EXPECT_TRUE(Refuses("UnicodeEncode", ragged,
                      {{"output_encoding", "UTF-32-BE"s}, {"errors", "strict"s}}, "-1"));
}

TEST(StringToNumber, ReadsWhatTensorFlowReads) {
  EXPECT_TRUE(
      Equal(RunOp("StringToNumber", {Texts({" 1.5 ", "+1", "0x10", "-1e50", "1e-50", ".5"})}),
            Tensor::Vector<float>({1.5, 1, 16, -INFINITY, 0, 0.5})));
  for (const char* text : {"", "+-1", "1e", "1 2", "1,5"}) {
    EXPECT_TRUE(Refuses("StringToNumber", {Text(text)}, {}, "not a valid float"));
  }
  const Attrs int32 = {{"out_type", DType::kInt32}};
  EXPECT_TRUE(Equal(RunOp("StringToNumber", {Texts({"-2147483648", "+007"})}, int32),
                    Int32s({INT32_MIN, 7})));
  EXPECT_TRUE(Refuses("StringToNumber", {Text("2147483648")}, int32, "not a valid int32"));
}

TEST(AsString, FormatsAsPrintfDoes) {
  const Tensor floats = Tensor::Vector<float>({-1.5, 1e20, INFINITY});
  EXPECT_EQ(Map("AsString", {floats}, {{"shortest", true}, {"width", int64_t{6}}, {"fill", "0"s}}),
            (Strings{"-001.5", "01e+20", "   inf"}));
  EXPECT_EQ(
      Map("AsString", {floats}, {{"scientific", true}, {"precision", int64_t{1}}, {"fill", "+"s}}),
      (Strings{"-1.5e+00", "+1.0e+20", "+inf"}));
  EXPECT_EQ(Map("AsString", {Tensor::Scalar(Half(1.1F))}), Strings{"1.099609"});
  EXPECT_EQ(Map("AsString", {Tensor::Scalar(Complex64(1, 2))},
                {{"precision", int64_t{0}}, {"fill", "#"s}}),
            Strings{"(1.,2.)"});
  EXPECT_EQ(Map("AsString", {Tensor::Scalar<int8_t>(65)}, {{"width", int64_t{3}}, {"fill", "-"s}}),
            Strings{"65 "});
  EXPECT_EQ(Map("AsString", {Tensor::Scalar(true)}), Strings{"true"});
  EXPECT_TRUE(Refuses("AsString", {Int32s({1})}, {{"precision", int64_t{2}}}, "for floats"));
}

TEST(StringFormat, ShowsTheEdgesOfEachAxis) {
  EXPECT_EQ(Map("StringFormat", {Iota({3, 4})}, {{"summarize", int64_t{1}}}),
            Strings{"[[0 ... 3]\n ...\n [8 ... 11]]"});
  EXPECT_EQ(Map("StringFormat", {Tensor::Vector<float>({1 / 3.0F, 1e6}), Text("a\n\1")},
                {{"template", "x=%s, %s."s}}),
            Strings{R"(x=[0.333333343 1e+06], "a\n\001".)"});
  EXPECT_TRUE(Refuses("StringFormat", {Iota({})}, {{"template", "none"s}}, "0 placeholders for 1"));
}

TEST(UnicodeTranscode, ReplacesWhatIsMalformed) {
  Attrs attrs = {{"input_encoding", "UTF-16"s},
                 {"output_encoding", "UTF-8"s},
                 {"replacement_char", int64_t{'?'}}};
  const Tensor texts = Texts({"\xff\xfe\xe9\0"s, "\0a\xd8\x3d\0"s});
  EXPECT_EQ(Map("UnicodeTranscode", {texts}, attrs), (Strings{"é", "a?"}));
  attrs.Set("errors", "strict"s);
  EXPECT_TRUE(Refuses("UnicodeTranscode", {texts}, attrs, "not valid UTF-16 at byte 2"));
}

TEST(UnsortedSegmentJoin, JoinsRowsInTheirOrder) {
  const Tensor rows = Texts({"", "b", "c", "d", "e", "f"}).Reshaped({3, 2});
  const Attrs attrs = {{"separator", "-"s}};
  EXPECT_EQ(Map("UnsortedSegmentJoin", {rows, Longs({2, 0, 2}), Tensor::Scalar(3)}, attrs),
            (Strings{"c", "d", "", "", "-e", "b-f"}));
  EXPECT_TRUE(Refuses("UnsortedSegmentJoin", {rows, Longs({2, 0, 2}), Tensor::Scalar(2)}, attrs,
                      "segment id 2"));
}

}  // namespace
}  // namespace ab
