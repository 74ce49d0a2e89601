#include "format/proto/graph_def.h"

#include "base/file.h"
#include "format/bytes/wire.h"
#include "format/proto/config.h"
#include "format/proto/text_format.h"
#include "support/testing.h"

namespace ab {
namespace {

using namespace std::string_literals;

std::string Nested(int number, std::string_view bytes) {
  std::string field;
  AppendField(field, number, bytes);
  return field;
}

Tensor TensorFromText(std::string_view text) {
  const std::string graph =
      fmt::format("node {{ attr {{ key: 'v' value {{ tensor {{ {} }} }} }} }}", text);
  return ParseGraphDef(GraphDefTextToBinary(graph)).nodes[0].attrs.GetTensor("v");
}

TEST(AttrValue, SurvivesARoundTrip) {
  const FunctionName function = {"f", std::make_shared<Attrs>(Attrs{{"T", DType::kHalf}})};
  const std::vector<AttrValue> values = {
      std::monostate{},
      "\xff\0"s,
      int64_t{0},
      -0.0F,
      false,
      RefTo(DType::kFloat),
      Shape{},
      Shape::UnknownRank(),
      Shape{kUnknown, 0, 3},
      Iota({2, 3}, DType::kHalf),
      Iota({0}),
      Tensor::Vector<String>({"a", ""}),
      function,
      AttrPlaceholder{"T"},
      EmptyList{},
      std::vector<std::string>{"a", ""},
      Ints{-1, int64_t{1} << 40},
      std::vector<float>{1.5},
      std::vector<bool>{true, false},
      std::vector{DType::kInt8},
      std::vector{Shape{2}, Shape::UnknownRank()},
      std::vector{Iota({2})},
      std::vector{function},
  };
  for (const AttrValue& value : values) {
    EXPECT_TRUE(Identical(ParseAttrValue(SerializeAttrValue(value)), value)) << ToString(value);
  }
}

TEST(TensorProto, RepeatsTheLastValueOfAShortList) {
  const std::string five = " tensor_shape { dim { size: 5 } } ";
  EXPECT_TRUE(Equal(TensorFromText("dtype: DT_INT8" + five + "int_val: [1, -2]"),
                    Tensor::Vector<int8_t>({1, -2, -2, -2, -2})));
  EXPECT_TRUE(Equal(TensorFromText("dtype: DT_STRING" + five + "string_val: 'a'"),
                    Tensor::Vector(std::vector<String>(5, "a"))));
  EXPECT_TRUE(Equal(TensorFromText("dtype: DT_COMPLEX64" + five + "scomplex_val: [1, 2]"),
                    Tensor::Vector(std::vector<Complex64>(5, {1, 2}))));
  EXPECT_TRUE(Equal(TensorFromText("dtype: DT_FLOAT" + five), Tensor::Zeros(DType::kFloat, {5})));
}

TEST(TensorProto, ReadsEachEncoding) {
  EXPECT_TRUE(Equal(TensorFromText("dtype: DT_HALF half_val: 0x3e00"), Tensor::Scalar(Half(1.5F))));
  EXPECT_TRUE(Equal(TensorFromText("dtype: DT_UINT64 uint64_val: 18446744073709551615"),
                    Tensor::Scalar(UINT64_MAX)));
  EXPECT_TRUE(
      Equal(TensorFromText(R"(dtype: DT_BOOL tensor_content: '\7')"), Tensor::Scalar(true)));
  EXPECT_TRUE(
      Equal(TensorFromText(
                R"(dtype: DT_STRING tensor_shape { dim { size: 2 } } tensor_content: '\1\2xyz')"),
            Tensor::Vector<String>({"x", "yz"})));
}

TEST(TensorProto, CarriesAVariantThatItCannotUse) {
  const std::string bytes = "\x08\x15\x12\x00"s + Nested(15, Nested(1, "tensorflow::TensorList"));
  EXPECT_EQ(SerializeTensorProto(ParseTensorProto(bytes)), bytes);
}

TEST(TensorProto, ChecksSizesBeforeItAllocates) {
  const auto fails = [](std::string_view text, std::string_view message) {
    return Fails(Code::kInvalidArgument, message, [&] { TensorFromText(text); });
  };
  const std::string huge =
      " tensor_shape { dim { size: 1000000000000000 } } tensor_content: 'abcd'";
  EXPECT_TRUE(fails("dtype: DT_FLOAT" + huge, "but there are 4"));
  EXPECT_TRUE(fails("dtype: DT_STRING" + huge, "cannot hold"));
  EXPECT_TRUE(fails("dtype: DT_FLOAT tensor_shape { dim { size: -1 } }", "shape [?]"));
  EXPECT_TRUE(fails("dtype: DT_FLOAT_REF", "float_ref"));
}

TEST(FunctionDef, SurvivesARoundTripWithFieldsThatWeDoNotRead) {
  const std::string other = Nested(99, "other");
  const FunctionDef function = {
      .signature =
          {.name = "f",
           .inputs = {{.name = "x", .type_attr = "T", .other_fields = other}},
           .outputs = {{.name = "y", .type = DType::kFloat, .number_attr = "N"}},
           .attrs = {{.name = "T", .kind = AttrKind::kType, .allowed_types = {DType::kFloat}},
                     {"N", AttrKind::kInt, int64_t{2}, 0}},
           .control_outputs = {"done"},
           .is_stateful = true,
           .other_fields = other},
      .nodes = {{"n", "Neg", {"x"}, {{"T", AttrPlaceholder{"T"}}}, "/cpu:0", other}},
      .returns = {{"y", "n:y:0"}},
      .control_returns = {{"done", "n"}},
      .other_fields = other};
  const std::string bytes = SerializeFunctionDef(function);
  const FunctionDef parsed = ParseFunctionDef(bytes);
  EXPECT_EQ(SerializeFunctionDef(parsed), bytes);
  EXPECT_EQ(parsed.signature.attrs[1].minimum, 0);
  EXPECT_EQ(parsed.signature.inputs[0].other_fields, other);
  EXPECT_EQ(parsed.nodes[0].other_fields, other);
  EXPECT_EQ(parsed.returns, function.returns);
  EXPECT_EQ(SerializeOpList({&parsed.signature}), Nested(1, SerializeOpDef(function.signature)));
}

TEST(GraphDef, LeavesItsFunctionsUnparsed) {
  const std::string function = Nested(1, Nested(1, "f")) + Nested(3, "\xff not a node");
  const GraphDef graph = {.nodes = {{"n", "NoOp"}},
                          .functions = {{"f", function}},
                          .gradients = {{"f", "g"}},
                          .versions = {27, 12, {3}},
                          .other_fields = Nested(2, Nested(3, "registered")) + Nested(5, "debug")};
  const GraphDef parsed = ParseGraphDef(SerializeGraphDef(graph));
  EXPECT_EQ(SerializeGraphDef(parsed), SerializeGraphDef(graph));
  EXPECT_EQ(parsed.functions[0].name, "f");
  EXPECT_EQ(parsed.versions.bad_consumers, std::vector{3});
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "FunctionDef", [&] { ParseFunctionDef(function); }));
}

TEST(ReadGraphDefFile, ReadsBothFormsWithoutLogging) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("text"), R"(# A comment.
      node { name: "\377" op: "NoOp" experimental_type { type_id: TFT_PRODUCT args {} } }
      library { function { signature { name: "f" } arg_attr { key: 0 value {} } } }
      versions { producer: 5 } version: -1 unheard_of: [1, 2])");
  testing::internal::CaptureStderr();
  WriteFileAtomically(folder.At("binary"), SerializeGraphDef(ReadGraphDefFile(folder / "text")));
  const GraphDef graph = ReadGraphDefFile(folder / "binary");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(graph.nodes[0].name, "\xff");
  EXPECT_EQ(graph.functions[0].name, "f");
  EXPECT_EQ(graph.versions.producer, 5);
}

TEST(ReadGraphDefFile, SaysWhatIsWrong) {
  const TemporaryFolder folder;
  const auto fails = [&](const std::string& bytes, Code code, std::string_view message) {
    WriteFileAtomically(folder.At("graph"), bytes);
    return Fails(code, message, [&] { ReadGraphDefFile(folder / "graph"); });
  };
  EXPECT_TRUE(fails("node {\n  name: 3\n}", Code::kDataLoss, "line 2"));
  EXPECT_TRUE(
      fails(SerializeGraphDef({{{"n", "NoOp"}}}).substr(0, 8), Code::kDataLoss, "cut short"));
  EXPECT_TRUE(fails("\x08\x01\x12\x00"s, Code::kInvalidArgument, "is a SavedModel"));
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "a{";
  EXPECT_TRUE(fails(deep, Code::kDataLoss, "too deep"));
}

TEST(Config, ReadsTheFieldsThatMatter) {
  const Config config = ParseConfig(Nested(1, Nested(1, "GPU") + "\x10\x07") +
                                    Nested(1, Nested(1, "CPU") + "\x10\x03") + "\x10\x02\x58\x64");
  EXPECT_EQ(config.cpu_devices, 3);
  EXPECT_EQ(config.intra_op_threads, 2);
  EXPECT_EQ(config.timeout_ms, 100);
  const RunOptions options = ParseRunOptions("\x08\x03\x10\x05");
  EXPECT_TRUE(options.trace);
  EXPECT_EQ(options.timeout_ms, 5);
  EXPECT_TRUE(Fails(Code::kInvalidArgument, "ConfigProto", [] { ParseConfig("\x0a\x05x"); }));
}

}  // namespace
}  // namespace ab
