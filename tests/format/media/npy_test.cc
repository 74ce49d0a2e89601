#include "format/media/npy.h"

#include "base/file.h"
#include "support/testing.h"

namespace ab {
namespace {

using namespace std::string_literals;

Tensor Read(std::string_view type, std::string_view shape, const std::string& elements,
            std::string_view fortran_order = "False", char version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                         type, fortran_order, shape);
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("a.npy"),
                      "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
                          std::string(version == 1 ? 1 : 3, '\0') + header + elements);
  return ReadNpy(folder / "a.npy");
}

TEST(Npy, SurvivesARoundTrip) {
  const TemporaryFolder folder;
  for (const Tensor& tensor :
       {Iota({}), Iota({0, 3}), Iota({5}, DType::kHalf), Iota({2, 3}, DType::kUInt64),
        RandomTensor({4}, DType::kBool), RandomTensor({2}, DType::kComplex128),
        Tensor::Of<String>({1, 3}, {"", "a\0b"s, "\xff"})}) {
    WriteNpy(folder / "a.npy", tensor);
    EXPECT_TRUE(Equal(ReadNpy(folder / "a.npy"), tensor));
  }
  WriteNpy(folder / "a.npy", Iota({3}, DType::kBFloat16));
  EXPECT_TRUE(Equal(ReadNpy(folder / "a.npy"), Iota({3})));
}

TEST(Npy, WritesAnAlignedHeader) {
  const TemporaryFolder folder;
  WriteNpy(folder / "a.npy", Tensor::Vector<int16_t>({1}));
  std::string header = "\x93NUMPY\1\0v\0{'descr': '<i2', 'fortran_order': False, 'shape': (1,), }"s;
  header.resize(127, ' ');
  EXPECT_EQ(ReadFile(folder.At("a.npy")), header + "\n\1\0"s);
}

TEST(Npy, ReadsOtherOrdersAndVersions) {
  EXPECT_TRUE(
      Equal(Read("'>i2'", "(2L,)", "\1\2\0\3"s, "False", 2), Tensor::Vector<int16_t>({258, 3})));
  EXPECT_TRUE(Equal(Read("'>c8'", "()", "\x3f\x80\0\0\x40\0\0\0"s, "False", 3),
                    Tensor::Scalar(Complex64(1, 2))));
  EXPECT_TRUE(
      Equal(Read("'|u1'", "(2, 1, 3)", "\0\3\1\4\2\5"s, "True"), Iota({2, 1, 3}, DType::kUInt8)));
}

TEST(Npy, ReadsUnicodeAsUtf8) {
  EXPECT_TRUE(Equal(Read("'<U2'", "(2,)", "\xe9\0\0\0\0\0\0\0z\0\0\0\0\xf6\1\0"s),
                    Tensor::Vector<String>({"é", "z😀"})));
}

TEST(Npy, RefusesWhatItCannotRead) {
  EXPECT_TRUE(Fails(Code::kUnimplemented, "pickled", [] { Read("'|O'", "(1,)", "pickle"); }));
  EXPECT_TRUE(Fails(Code::kUnimplemented, "structured", [] { Read("[('a', '<f4')]", "()", ""); }));
  EXPECT_TRUE(Fails(Code::kUnimplemented, "M8[s]", [] { Read("'<M8[s]'", "()", ""); }));
  EXPECT_TRUE(
      Fails(Code::kDataLoss, "cut short", [] { Read("'<f4'", "(99999999999999,)", "1234"); }));
  EXPECT_TRUE(Fails(Code::kDataLoss, "not a number", [] { Read("'<f4'", "(-1,)", ""); }));
  EXPECT_TRUE(
      Fails(Code::kDataLoss, "not a .npy", [] { ReadNpy(TestData("checkpoints/v2.index")); }));
}

}  // namespace
}  // namespace ab
