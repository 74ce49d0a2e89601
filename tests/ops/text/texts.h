// The expected values in this folder are what TensorFlow Text gives.
#pragma once

#include "base/file.h"
#include "ops/literals.h"

namespace ab {

using namespace std::string_literals;

inline Tensor Texts(const std::vector<String>& texts) { return Tensor::Vector(texts); }
inline Tensor Longs(const Ints& values) { return Tensor::Vector(values); }
inline Tensor Int32s(const std::vector<int32_t>& values) { return Tensor::Vector(values); }

inline std::string ModelBytes(const std::string& name) {
  return ReadFile(Path::OfHost(TestData("text/" + name + ".model")));
}
inline Tensor BytesAsTensor(std::string_view bytes) {
  return Tensor::Vector(std::vector<uint8_t>(bytes.begin(), bytes.end()));
}
inline Tensor FlatModel(const std::string& name) { return BytesAsTensor(ModelBytes(name)); }

inline testing::AssertionResult AllEqual(const std::vector<Tensor>& got,
                                         const std::vector<Tensor>& want) {
  if (got.size() != want.size()) return testing::AssertionFailure() << got.size() << " outputs";
  for (size_t i = 0; i < got.size(); ++i) {
    if (!Equal(got[i], want[i]))
      return testing::AssertionFailure() << "output " << i << " is " << Summarize(got[i], -1);
  }
  return testing::AssertionSuccess();
}

}  // namespace ab
