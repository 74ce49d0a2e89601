#include "cli/fixture.h"

namespace anabranch {
namespace {

namespace fs = std::filesystem;

std::string Input(const std::string& name, const std::string& type, const Shape& shape) {
  std::string dims;
  for (const int64_t size : shape) dims += "dim { size: " + std::to_string(size) + " } ";
  const std::string dtype = "value { type: DT_" + type + " } }";
  return "node { name: '" + name + "' op: 'Placeholder' attr { key: 'dtype' " + dtype +
         " attr { key: 'shape' value { shape { " + dims + "} } } }\n" + "node { name: '" + name +
         "s' op: 'Identity' input: '" + name + "' attr { key: 'T' " + dtype + " }\n";
}

std::string Utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes(reinterpret_cast<const char*>(text.data()), 2 * text.size());
  for (size_t i = 0; is_big_endian && i < bytes.size(); i += 2) std::swap(bytes[i], bytes[i + 1]);
  return bytes;
}

// The models give their inputs back. tests/files has more, with files that other programs write.
class Files : public Cli {
 protected:
  std::string Echo(const std::string& inputs, const std::string& name, const std::string& bytes,
                   const std::string& more = "--format csv") {
    const int status =
        Call("run " + folder_.Write("echo.pbtxt", inputs) + " --input " +
             (name.starts_with('/') ? name : folder_.Write(name, bytes)) + " " + more);
    return status == 0 ? out_ : err_;
  }

  void WriteImage(const std::string& name, const Shape& shape, const std::vector<uint8_t>& pixels) {
    fs::create_directories(fs::path(folder_ / name).parent_path());
    folder_.Write(
        name, Apply(Context(), "EncodePng", {Tensor::Of(shape, pixels)}).Resolve().strings()[0]);
  }

  const std::string people_ =
      Input("age", "INT32", {-1}) + Input("name", "STRING", {-1}) + Input("size", "FLOAT", {-1, 2});
  const std::string triples_ = Input("x", "FLOAT", {-1, 3});
};

TEST_F(Files, ATableIsReadHoweverItWasSaved) {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): the longer files take several lines.
  for (const std::string& text : std::vector<std::string>{
           "age,name,size_0,size_1\n30,Zoë,1.5,2\n4,\"a,\"\"b\",1234.5,-3\n",
           "\xef\xbb\xbf"
           "Size 1, NAME ,Age,size "
           "0,notes\r\n2,Zoë,30,1.5,\"x\r\ny\"\r\n,,,,\r\n\r\n-3,\"a,\"\"b\",4.0,\"1,234.5\",",
           "Name;;;\rPeople, by "
           "age\r\rage;name;size[0];size[1]\r30;Zo\xeb;1,5;2\r4;\"a,\"\"b\";1.234,5;-3\r",
           "sep=|\nage|name|size0|size1\n+30|Zoë|15e-1|2\nage|name|size0|size1\n4|a,\"b|1 "
           "234,5|\u22123\n",
           Utf16(u"\ufeffage\tname\tsize_0\tsize_1\r\n30\tZoë\t1.5\t2\r\n4\ta,\"b\t1234.5\t-3\r\n",
                 false),
           Utf16(u"age\tname\tsize_0\tsize_1\n30\tZoë\t1.5\t2\n4\ta,\"b\t1234.5\t-3\n", true)}) {
    EXPECT_EQ(Echo(people_, "rows.csv", text),
              "ages,names,sizes_0,sizes_1\n30,Zoë,1.5,2\n4,\"a,\"\"b\",1234.5,-3\n")
        << text;
  }
  // NOLINTEND(bugprone-suspicious-missing-comma)
}

TEST_F(Files, ASingleInputTakesAllColumns) {
  for (const char* text :
       {"1,2,3.5\n4,5,6\n", "a,b,c\n1,2,3.5\n4,5,6\n", "My data\n\n1;2;3,5\n4;5;6\n",
        ",0,1,2\n0,1,2,3.5\n1,4,5,6\n", "# a b c\n1 2  3.5\n4 5 6\n",
        "id,a,b,c,label\n7,1,2,3.5,cat\n8,4,5,6,dog\n", "2026\na,b,c,\n1,2,3.5,\n4,5,6,\n"}) {
    EXPECT_EQ(Echo(triples_, "rows.csv", text), "xs_0,xs_1,xs_2\n1,2,3.5\n4,5,6\n") << text;
  }
  EXPECT_EQ(Echo(Input("x", "FLOAT", {-1}), "rows.csv", "value\n1,5\n2\n"), "xs\n1.5\n2\n");
  EXPECT_EQ(Echo(triples_, "rows.csv", "1,2,3\n4,5,6\n", "--format csv --header yes"),
            "xs_0,xs_1,xs_2\n4,5,6\n");
}

TEST_F(Files, WhatIsWrongOrAmbiguousIsNamedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"1,2,x\n4,5,6\n", "rows.csv, line 1: in column '3', 'x' is not a number"},
      {"a,b,c\n\n1,,3\n", "line 3: in column 'b', the cell is empty"},
      {"1,2,3\n4,5\n", "line 2: it has 2 cells"},
      {"1;2,5;3\n4;1.234;6\n", "line 2: in column '2', '1.234' may mean 1.234 or 1234"},
      {"1,2,3\n\"4,5,6\n", "line 2: a quotation mark is never closed"},
      {"1,2\n", "2 columns"},
      {"1,2,1e39\n", "does not fit in float"},
      {"", "has no rows"}};
  for (const auto& [text, message] : cases)
    EXPECT_TRUE(Has(Echo(triples_, "rows.csv", text), message)) << text << err_;
  EXPECT_TRUE(Has(Echo(people_, "rows.csv", "age,name,size_0,size_1\n1.5,a,1,2\n"),
                  "1.5 does not fit in int32"));
  EXPECT_TRUE(Has(Echo(people_, "rows.csv", "age,size_0,size_1\n1,1,2\n"), "'name'"));
}

TEST_F(Files, JsonLinesGoByNameAndMayDifferInLength) {
  const std::string rows =
      "{\"ages\":3,\"names\":\"\\u00e9\",\"sizes\":[1.5,2]}\n{\"ages\":4,\"names\":\"7\",\"sizes\":"
      "[0,1]}\n";
  EXPECT_EQ(Echo(people_, "rows.jsonl",
                 "{\"age\":3,\"name\":\"é\",\"size\":[1.5,2]}\r\n\n{\"SIZE\":[0,1],\"Name\":7,"
                 "\"more\":null,\"age\":\"4\"}",
                 "--format jsonl"),
            rows);
  EXPECT_EQ(Echo(people_, "rows.json",
                 "[\n{\"age\":3,\"name\":\"é\",\"size\":[1.5,2]},\n{\"age\":4,\n\"name\":\"7\","
                 "\"size\":[0,1]}\n]",
                 "--format jsonl"),
            rows);
  EXPECT_EQ(Echo(Input("x", "INT64", {-1, -1}), "rows.jsonl", "[1]\n[2]\n[3,9007199254740993]\n",
                 "--format jsonl"),
            "{\"xs\":[1]}\n{\"xs\":[2]}\n{\"xs\":[3,9007199254740993]}\n");
  EXPECT_EQ(Echo(triples_, "rows.jsonl", "// From Python\n[NaN, -Infinity, \"３\", ],\n"),
            "xs_0,xs_1,xs_2\nnan,-inf,3\n");
  EXPECT_TRUE(Has(Echo(triples_, "rows.jsonl", "[1,2,3]\n[1,2\n"),
                  "rows.jsonl, line 2: it is not valid JSON"));
}

TEST_F(Files, TextStaysTextInASpreadsheet) {
  EXPECT_EQ(Echo(Input("x", "STRING", {-1}), "lines.txt", "plain\n\n=1+1\r\n@a;b\n-5\n"),
            "xs\nplain\n'=1+1\n\"'@a;b\"\n-5\n");
}

TEST_F(Files, ArraysAreCastOnlyIfNothingIsLost) {
  WriteNpy(folder_ / "x.npy", Tensor::Of<double>({2, 3}, {1, 2, 3, 4, 5, 300}));
  EXPECT_EQ(
      Echo(Input("x", "INT16", {-1, 3}), folder_ / "x.npy", "", "--format csv --batch-size 1"),
      "xs_0,xs_1,xs_2\n1,2,3\n4,5,300\n");
  EXPECT_TRUE(
      Has(Echo(Input("x", "UINT8", {-1, 3}), folder_ / "x.npy", ""), "cannot hold its 300"));
  const std::string rows = "ages,names,sizes_0,sizes_1\n30,Zoë,1.5,2\n4,b,0,-3\n";
  for (const char* file : {"people.npz", "people.tfrecord"})
    EXPECT_EQ(Echo(people_, fs::absolute("tests/data/rows") / file, ""), rows);
}

TEST_F(Files, AModelOfOneBatchSizeTakesAnyNumberOfRows) {
  const std::string pairs = Input("x", "FLOAT", {2, 1});
  WriteNpy(folder_ / "x.npy", Vector({1, 2, 3, 4, 5}));
  for (const char* how : {"--format csv", "--format csv --replicas 2"}) {
    EXPECT_EQ(Echo(pairs, folder_ / "x.npy", "", how), "xs\n1\n2\n3\n4\n5\n");
    EXPECT_EQ(Echo(pairs, "rows.csv", "1\n2\n3\n", how), "xs\n1\n2\n3\n");
  }
}

TEST_F(Files, ImagesAreResizedAndScaled) {
  WriteImage("images/b.PNG", {2, 2, 1}, {0, 20, 40, 60});
  WriteImage("images/a.png", {1, 1, 3}, {10, 20, 30});
  folder_.Write("images/notes.txt", "");
  EXPECT_EQ(Echo(Input("x", "FLOAT", {-1, 1, 1, 3}), folder_ / "images", "",
                 "--format csv --mean 10,10,0 --scale 1/2"),
            "file,xs_0,xs_1,xs_2\n" + folder_ / "images/a.png,0,5,15\n" +
                folder_ / "images/b.PNG,10,10,15\n");
  folder_.Write("images/c.jpg", "\xff\xd8\xff");
  EXPECT_TRUE(Has(Echo(Input("x", "FLOAT", {-1, 1, 1, 3}), folder_ / "images", ""), "c.jpg: "));
}

TEST_F(Files, ASoundIsMixedAndPadded) {
  const std::string wav =
      Apply(Context(), "EncodeWav",
            {Tensor::Of<float>({2, 2}, {0.5, 0, -0.5, -0.5}), Tensor::Scalar(8000)})
          .Resolve()
          .strings()[0];
  EXPECT_TRUE(Has(Echo(triples_, "a.wav", wav), "a.wav,0.25,-0.5,0\n"));
  EXPECT_TRUE(Has(Echo(Input("x", "FLOAT", {-1}), "a.wav", wav), "a.wav,0.25,-0.5\n"));
}

TEST_F(Files, TopNamesTheBestClasses) {
  const std::string labels = "--top 2 --labels " + folder_.Write("labels.txt",
                                                                 "\xef\xbb\xbf"
                                                                 "ant\r\nbee\r\ncat\r\n");
  EXPECT_EQ(Echo(triples_, "rows.csv", "1,3,2\n", labels),
            "label_0,label_1,score_0,score_1\nbee,cat,3,2\n");
  EXPECT_TRUE(Has(Echo(Input("x", "FLOAT", {-1, 2}), "rows.csv", "1,3\n", labels),
                  "3 labels, but 'xs' has 2 classes"));
}

TEST_F(Files, AFailedRunLeavesTheOldResults) {
  const std::string output = "--batch-size 1 --output " + folder_ / "results/rows.csv";
  Echo(triples_, "rows.csv", "1,2,3\n", output);
  EXPECT_TRUE(Has(Echo(triples_, "rows.csv", "4,5,6\n7,8,x\n", output), "line 2"));
  EXPECT_EQ(Read("results/rows.csv"), "xs_0,xs_1,xs_2\n1,2,3\n");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_ / "results"), {}), 1);
}

TEST_F(Files, SubFoldersAreLabelsForTraining) {
  WriteImage("images/dark/1.png", {1, 1, 1}, {0});
  WriteImage("images/light/1.png", {1, 1, 1}, {255});
  ASSERT_EQ(Call("train " + kModel + " --input " + folder_ / "images" +
                 " --scale 1/16 --loss cross-entropy --epochs 30 --output " + folder_ / "tuned"),
            0)
      << err_;
  EXPECT_TRUE(Has(out_, "accuracy 100.00%"));
  EXPECT_TRUE(Has(err_, "--new-head"));
  EXPECT_TRUE(Read("tuned/labels.txt").starts_with("dark\nlight\n(unused 2)\n"));
  ASSERT_EQ(Call("run " + folder_ / "tuned --scale 1/16 --input " + folder_ / "images --labels " +
                 folder_ / "tuned/labels.txt"),
            0)
      << err_;
  EXPECT_TRUE(Has(out_, "light/1.png,light,"));
}

TEST_F(Files, TheExampleTablesHoldTheExampleRows) {
  for (const char* file : {"pixels.csv", "pixels.jsonl"}) {
    ASSERT_EQ(Call("run " + kModel + " --top 1 --input " + kDigits + file), 0) << err_;
    std::istringstream lines(out_.substr(out_.find('\n') + 1));
    const Tensor labels = ReadNpy(kDigits + "labels.npy");
    size_t row = 0;
    for (std::string line; std::getline(lines, line);)
      EXPECT_EQ(line[0] - '0', labels.values<int>()[row++]);
    EXPECT_EQ(row, 10);
  }
}

}  // namespace
}  // namespace anabranch
