// What tests of the library's insides share.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "format/proto/attrs.h"
#include "framework/fact.h"
#include "tensor/tensor.h"

namespace ab {

using Ints = std::vector<int64_t>;

// Uniform in [low, high), seeded by the running test's name. For any numeric dtype, and bool.
Tensor RandomTensor(const Shape& shape, DType dtype = DType::kFloat, double low = -1,
                    double high = 1);

// 0, 1, 2, ... in any real dtype.
Tensor Iota(const Shape& shape, DType dtype = DType::kFloat);

// Any real or bool tensor's elements.
std::vector<double> ToDoubles(const Tensor& tensor);

// Runs an op, with attributes inferred from the inputs. Resources last until the test ends.
std::vector<Tensor> RunOpAll(std::string_view op, std::vector<Tensor> inputs, Attrs attrs = {});
Tensor RunOp(std::string_view op, std::vector<Tensor> inputs, Attrs attrs = {});  // Output 0.

// The same, with the inputs at `constants` known to the kernel in advance, as weights are.
Tensor RunOpWithConstants(std::string_view op, std::vector<Tensor> inputs,
                          const std::vector<int>& constants, Attrs attrs = {});

// The shape that the op's rule gives an output.
Shape InferShape(std::string_view op, const std::vector<Fact>& inputs, Attrs attrs = {},
                 int output = 0);

// Same dtype and shape. Floats may differ by tolerance * (|want| + rms(want)); all else is exact.
testing::AssertionResult Close(const Tensor& got, const Tensor& want, double tolerance = 1e-5);
testing::AssertionResult Equal(const Tensor& got, const Tensor& want);

// `action` throws an Error with this code, whose message holds `text`.
testing::AssertionResult Fails(Code code, std::string_view text,
                               const std::function<void()>& action);

// An empty folder that is removed with its files.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }
  Path At(std::string_view name) const { return Path::OfHost(*this / name); }

 private:
  std::string path_;
};

// A path under tests/data.
std::string TestData(std::string_view name);

inline void PrintTo(const Shape& shape, std::ostream* out) { *out << ToString(shape); }
inline void PrintTo(DType dtype, std::ostream* out) { *out << ToString(dtype); }

}  // namespace ab
