#include "format/bytes/wire.h"
#include "support/testing.h"

namespace ab {
namespace {

using namespace std::string_literals;
using DTypes = std::vector<DType>;
using Names = std::vector<std::string>;

Tensor Texts(const std::vector<String>& texts) { return Tensor::Vector(texts); }
Tensor Longs(const Shape& shape, const Ints& values) { return Tensor::Of(shape, values); }

std::string Nested(int number, std::string_view bytes) {
  std::string field;
  AppendField(field, number, bytes);
  return field;
}

// An example with one feature. Joining the bytes of several gives one with them all.
std::string Example(std::string_view name, int kind, std::string_view list) {
  return Nested(1, Nested(1, Nested(1, name) + Nested(2, Nested(kind, list))));
}

std::string WithIds(std::string_view packed) { return Example("ids", 3, Nested(1, packed)); }

Tensor ParseDenseIds(const std::vector<String>& examples, const Shape& shape,
                     const Tensor& fallback) {
  return RunOp("ParseExample",
               {Texts(examples), Texts({}), Tensor::Scalar<String>("ids"), fallback},
               {{"Nsparse", int64_t{0}},
                {"Ndense", int64_t{1}},
                {"sparse_types", DTypes{}},
                {"Tdense", DTypes{DType::kInt64}},
                {"dense_shapes", std::vector{shape}}});
}

TEST(ParseExampleV2, GivesSparseDenseAndRaggedFeatures) {
  const std::string first = WithIds("\1\2") + Example("x", 2, Nested(1, "\0\0\xc0\x3f"s));
  const std::string last = Example("words", 1, Nested(1, "a") + Nested(1, "")) + WithIds("\3");
  const std::vector<Tensor> outputs =
      RunOpAll("ParseExampleV2",
               {Texts({first, "", last}), Texts({}), Texts({"ids"}), Texts({"x"}), Texts({"words"}),
                Tensor::Scalar(-1.0F)},
               {{"num_sparse", int64_t{1}},
                {"sparse_types", DTypes{DType::kInt64}},
                {"dense_shapes", std::vector{Shape{}}},
                {"ragged_value_types", DTypes{DType::kString}},
                {"ragged_split_types", DTypes{DType::kInt32}}});
  EXPECT_TRUE(Equal(outputs[0], Longs({3, 2}, {0, 0, 0, 1, 2, 0})));
  EXPECT_TRUE(Equal(outputs[1], Longs({3}, {1, 2, 3})));
  EXPECT_TRUE(Equal(outputs[2], Longs({2}, {3, 2})));
  EXPECT_TRUE(Equal(outputs[3], Tensor::Vector<float>({1.5, -1, -1})));
  EXPECT_TRUE(Equal(outputs[4], Texts({"a", ""})));
  EXPECT_TRUE(Equal(outputs[5], Tensor::Vector<int32_t>({0, 0, 0, 2})));
}

TEST(ParseExample, PadsAFeatureOfUnknownLength) {
  EXPECT_TRUE(
      Equal(ParseDenseIds({WithIds("\1\2\3\4"), WithIds("\5\6")}, {kUnknown, 2}, Longs({}, {9})),
            Longs({2, 2, 2}, {1, 2, 3, 4, 5, 6, 9, 9})));
}

TEST(ParseExample, TakesTheLastOfARepeatedNameAndUnpackedValues) {
  EXPECT_TRUE(
      Equal(ParseDenseIds({WithIds("\1") + Example("ids", 3, "\x08\4\x08\5")}, {2}, Longs({0}, {})),
            Longs({1, 2}, {4, 5})));
}

TEST(ParseExample, NamesTheExampleAndTheFeature) {
  const auto fails = [](const std::string& example, std::string_view message) {
    return Fails(Code::kInvalidArgument, message, [&] {
      ParseDenseIds({WithIds("\1"), example}, {1}, Longs({0}, {}));
    });
  };
  EXPECT_TRUE(fails("", "example 1 lacks the feature 'ids'"));
  EXPECT_TRUE(fails(WithIds("\1\2"), "has 2 values"));
  EXPECT_TRUE(fails(Example("ids", 2, ""), "is float, not int64"));
  EXPECT_TRUE(fails("\xff", "example 1: it is not a serialized"));
}

TEST(ParseSingleExample, HasNoBatchAxis) {
  const std::vector<Tensor> outputs =
      RunOpAll("ParseSingleExample", {Tensor::Scalar<String>(WithIds("\7\6")), Iota({2})},
               {{"num_sparse", int64_t{1}},
                {"sparse_keys", Names{"ids"}},
                {"dense_keys", Names{"x"}},
                {"sparse_types", DTypes{DType::kInt64}},
                {"dense_shapes", std::vector{Shape{2}}}});
  EXPECT_TRUE(Equal(outputs[0], Longs({2, 1}, {0, 1})));
  EXPECT_TRUE(Equal(outputs[2], Longs({1}, {2})));
  EXPECT_TRUE(Equal(outputs[3], Iota({2})));
}

TEST(SerializeTensor, IsReadByParseTensor) {
  const Tensor bytes = RunOp("SerializeTensor", {Tensor::Scalar(1)});
  EXPECT_EQ(bytes.scalar<String>().view(), "\x08\x03\x12\x00\x22\x04\x01\x00\x00\x00"s);
  EXPECT_TRUE(
      Equal(RunOp("ParseTensor", {bytes}, {{"out_type", DType::kInt32}}), Tensor::Scalar(1)));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "is int32, not float", [&] {
    RunOp("ParseTensor", {bytes}, {{"out_type", DType::kFloat}});
  }));
}

TEST(DecodeRaw, ReadsEitherByteOrder) {
  const Attrs little = {{"out_type", DType::kInt16}};
  const Attrs big = {{"out_type", DType::kInt16}, {"little_endian", false}};
  EXPECT_TRUE(Equal(RunOp("DecodeRaw", {Texts({"\1\2", "\3\4"})}, little),
                    Tensor::Of<int16_t>({2, 1}, {513, 1027})));
  EXPECT_TRUE(
      Equal(RunOp("DecodePaddedRaw", {Texts({"\1\2\3", "\1\2\3\4\5"}), Tensor::Scalar(4)}, big),
            Tensor::Of<int16_t>({2, 2}, {258, 768, 258, 772})));
  EXPECT_EQ(RunOp("DecodeRaw", {Texts({""})}, big).shape(), (Shape{1, 0}));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "one length", [&] {
    RunOp("DecodeRaw", {Texts({"ab", ""})}, big);
  }));
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "whole number",
                    [&] { RunOp("DecodeRaw", {Texts({"abc"})}, big); }));
}

TEST(DecodeCSV, ReadsQuotesAndDefaults) {
  const std::vector<Tensor> columns =
      RunOpAll("DecodeCSV",
               {Texts({R"( 1 ,"a,""b""",2.5)", "NA,,"}), Tensor::Scalar(7), Texts({"none"}),
                Tensor::Scalar(0.5)},
               {{"na_value", "NA"s}});
  EXPECT_TRUE(Equal(columns[0], Tensor::Vector<int32_t>({1, 7})));
  EXPECT_TRUE(Equal(columns[1], Texts({R"(a,"b")", "none"})));
  EXPECT_TRUE(Equal(columns[2], Tensor::Vector<double>({2.5, 0.5})));
}

TEST(DecodeCSV, SelectsColumns) {
  EXPECT_TRUE(Equal(RunOp("DecodeCSV", {Texts({"a;b;\""}), Texts({})},
                          {{"field_delim", ";"s}, {"select_cols", Ints{1}}}),
                    Texts({"b"})));
}

TEST(DecodeCSV, NamesTheBadRecord) {
  for (const char* record : {"", "1,2", "x", "\"1", "\"1\"2", "1\"", "\"\""}) {
    EXPECT_TRUE(Fails(Code::kInvalidArgument, "record 1", [&] {
      RunOp("DecodeCSV", {Texts({"1", record}), Iota({0})});
    })) << record;
  }
}

}  // namespace
}  // namespace ab
