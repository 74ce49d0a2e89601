#include "support/testing.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "base/cpu.h"
#include "framework/prepared.h"
#include "framework/resources.h"

namespace ab {
namespace {

using RealsAndBool = Union<Reals, Types<Half, BFloat16, bool>>;

// Made afresh for each test, so that no test depends on which ran before it.
struct TestState {
  const testing::TestInfo* test = nullptr;
  std::mt19937_64 random;
  std::shared_ptr<Resources> resources;
};

TestState& State() {
  static TestState state;
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  if (state.test != test) {
    const size_t seed = std::hash<std::string_view>()(test->name());
    state = {test, std::mt19937_64(seed), std::make_shared<Resources>()};
  }
  return state;
}

template <class T>
T FromDouble(double value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value);
  } else {
    return T(static_cast<float>(value));
  }
}

// A complex tensor as twice as many reals; any other as it is.
Tensor AsReals(const Tensor& tensor) {
  if (!kComplex.contains(tensor.dtype())) return tensor;
  const DType part = tensor.dtype() == DType::kComplex64 ? DType::kFloat : DType::kDouble;
  return tensor.Bitcast(part, {2 * tensor.size()});
}

std::vector<const Fact*> AddressesOf(const std::vector<Fact>& facts) {
  std::vector<const Fact*> addresses(facts.size());
  for (size_t i = 0; i < facts.size(); ++i) addresses[i] = &facts[i];
  return addresses;
}

}  // namespace

Tensor RandomTensor(const Shape& shape, DType dtype, double low, double high) {
  Tensor tensor(dtype, shape);
  Tensor reals = AsReals(tensor);
  std::uniform_real_distribution<double> uniform(low, high);
  std::mt19937_64& random = State().random;
  Dispatch<RealsAndBool>(reals.dtype(), [&]<class T> {
    for (T& value : reals.values<T>()) {
      if constexpr (std::is_same_v<T, bool>) {
        value = (random() & 1) != 0;
      } else {
        value =
            FromDouble<T>(std::is_integral_v<T> ? std::floor(uniform(random)) : uniform(random));
      }
    }
  });
  return tensor;
}

Tensor Iota(const Shape& shape, DType dtype) {
  Tensor tensor(dtype, shape);
  Dispatch<RealsAndBool>(dtype, [&]<class T> {
    double next = 0;
    for (T& value : tensor.values<T>()) value = FromDouble<T>(next++);
  });
  return tensor;
}

std::vector<double> ToDoubles(const Tensor& tensor) {
  std::vector<double> values;
  Dispatch<RealsAndBool>(tensor.dtype(), [&]<class T> {
    using Wide = std::conditional_t<std::is_arithmetic_v<T>, double, float>;
    for (const T value : tensor.values<T>()) values.push_back(static_cast<Wide>(value));
  });
  return values;
}

std::vector<Tensor> RunOpAll(std::string_view op, std::vector<Tensor> inputs, Attrs attrs) {
  const ScopedFloatMode float_mode;
  Resources* resources = State().resources.get();
  return RunOnce(op, std::move(inputs), std::move(attrs),
                 {FileAccess::OfHost(), resources, resources});
}

Tensor RunOp(std::string_view op, std::vector<Tensor> inputs, Attrs attrs) {
  std::vector<Tensor> outputs = RunOpAll(op, std::move(inputs), std::move(attrs));
  return outputs.empty() ? Tensor() : outputs.front();
}

Tensor RunOpWithConstants(std::string_view op, std::vector<Tensor> inputs,
                          const std::vector<int>& constants, Attrs attrs) {
  const ScopedFloatMode float_mode;
  std::vector<DType> types;
  std::vector<Tensor*> operands;
  for (Tensor& input : inputs) {
    types.push_back(input.dtype());
    operands.push_back(&input);
  }
  std::vector<Tensor> known(inputs.size());
  for (const int index : constants) known[index] = inputs[index];
  DynamicOp dynamic(InstantiateFor(GetOp(op), types, std::move(attrs)), known);
  std::vector<Tensor> outputs(dynamic.instance()->output_types.size());
  std::vector<Tensor*> results(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) results[i] = &outputs[i];
  dynamic.PrepareFor(operands).Run(operands, results, Environment::Sealed());
  return outputs.front();
}

Shape InferShape(std::string_view op, const std::vector<Fact>& inputs, Attrs attrs, int output) {
  std::vector<DType> types(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) types[i] = inputs[i].dtype;
  const InstancePtr instance = InstantiateFor(GetOp(op), types, std::move(attrs));
  return Infer(*instance, AddressesOf(inputs)).outputs[output].shape;
}

testing::AssertionResult Close(const Tensor& got, const Tensor& want, double tolerance) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return testing::AssertionFailure() << "got " << ToString(got) << ", want " << ToString(want);
  }
  if (!(kFloating | kComplex).contains(want.dtype())) {
    if (Identical(got, want)) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "got " << Summarize(got, 40) << ", want " << Summarize(want, 40);
  }
  const std::vector<double> a = ToDoubles(AsReals(got));
  const std::vector<double> b = ToDoubles(AsReals(want));
  double rms = 0;
  for (const double x : b) rms = std::isfinite(x) ? std::hypot(rms, x / std::sqrt(b.size())) : rms;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    if (std::isfinite(b[i]) && std::abs(a[i] - b[i]) <= tolerance * (std::abs(b[i]) + rms))
      continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << ToString(got) << " is " << a[i] << ", want " << b[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Equal(const Tensor& got, const Tensor& want) {
  return Close(got, want, 0);
}

testing::AssertionResult Fails(Code code, std::string_view text,
                               const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && error.message().find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "got code " << static_cast<int>(error.code()) << ": " << error.message();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / "anabranch-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Internal("cannot make {}", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TestData(std::string_view name) { return std::string("tests/data/").append(name); }

}  // namespace ab
