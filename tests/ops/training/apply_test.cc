#include <thread>

#include "framework/prepared.h"
#include "ops/array/literals.h"

namespace ab {
namespace {

// One step for one element, with numbers that every type holds exactly.
struct Example {
  std::string op;
  std::vector<double> variables;
  std::vector<double> before_gradient;  // The scalars on either side of it.
  double gradient;
  std::vector<double> after_gradient;
  std::vector<double> results;
  Attrs attrs{};
};

std::vector<Example> Examples() {
  const Attrs nesterov = {{"use_nesterov", true}};
  // With these powers the corrected rate equals the rate, 0.5.
  const std::vector<double> adam = {0.5, 0.75, 0.5, 0.5, 0.75, 1};
  return {
      {"GradientDescent", {8}, {0.5}, 2, {}, {7}},
      {"Momentum", {8, 4}, {0.5}, 2, {0.25}, {6.5, 3}},
      {"Momentum", {8, 4}, {0.5}, 2, {0.25}, {6.625, 3}, nesterov},
      {"KerasMomentum", {8, 8}, {0.5}, 2, {0.25}, {9, 1}},
      {"KerasMomentum", {8, 8}, {0.5}, 2, {0.25}, {7.25, 1}, nesterov},
      {"Adagrad", {8, 12}, {0.5}, 2, {}, {7.75, 16}},
      {"Adagrad", {8, 4}, {0.5}, 2, {}, {7.5, 4}, {{"update_slots", false}}},
      {"AdagradV2", {8, 12}, {0.5, 4}, 2, {}, {7.875, 16}},
      {"Adadelta", {8, 2, 15}, {0.5, 0.5, 1}, 2, {}, {6, 3, 15.5}},
      {"RMSProp", {8, 2, 4}, {0.5, 0.5, 0.25, 1}, 2, {}, {6.5, 3, 1.5}},
      {"Adam", {8, 4, 0}, adam, 2, {}, {7.25, 3, 1}},
      {"Adam", {8, 4, 0}, adam, 2, {}, {7.375, 3, 1}, nesterov},
      {"AdamWithAmsgrad", {8, 4, 0, 9}, adam, 2, {}, {7.625, 3, 1, 9}},
      {"AdaMax", {8, 4, 4}, {0.5, 0.5, 0.5, 0.75, 1}, 2, {}, {7.25, 3, 3}},
  };
}

Tensor Filled(const Shape& shape, double value, DType dtype) {
  Tensor tensor(dtype, shape);
  Dispatch<Types<float, double, Half>>(
      dtype, [&]<class T> { std::ranges::fill(tensor.values<T>(), T(static_cast<float>(value))); });
  return tensor;
}

void CheckExample(const Example& example, DType dtype, bool on_references) {
  const Shape shape = {3, 1001};  // Several blocks and a remainder.
  std::vector<Tensor> inputs;
  const auto add = [&](const Tensor& input) { inputs.push_back(input); };
  for (const double value : example.variables) add(VariableWith(Filled(shape, value, dtype)));
  for (const double value : example.before_gradient) add(Filled({}, value, dtype));
  add(Filled(shape, example.gradient, dtype));
  for (const double value : example.after_gradient) add(Filled({}, value, dtype));
  Attrs attrs = example.attrs;
  attrs.Set("T", dtype);
  const std::string op = (on_references ? "Apply" : "ResourceApply") + example.op;
  EXPECT_EQ(RunOnce(Instantiate(GetOp(op), attrs), inputs).size(), on_references ? 1 : 0);
  for (size_t i = 0; i < example.results.size(); ++i) {
    EXPECT_TRUE(Close(ValueOf(inputs[i], dtype), Filled(shape, example.results[i], dtype)))
        << op << ", variable " << i;
  }
}

TEST(Optimizers, FollowTheirRules) {
  for (const Example& example : Examples()) {
    for (const DType dtype : {DType::kFloat, DType::kDouble, DType::kHalf}) {
      CheckExample(example, dtype, false);
      if (FindOp("Apply" + example.op) != nullptr) CheckExample(example, dtype, true);
    }
  }
}

TEST(SparseOptimizers, StepOnlyTheRowsNamedAndOnceForEachMention) {
  const Tensor var = VariableWith(FloatVector({8, 8}));
  const Tensor slot = VariableWith(FloatVector({12, 8}));
  RunOp("ResourceSparseApplyAdagradV2",
        {var, slot, Float(0.5), Float(4), FloatVector({2}), IntVector({0})});
  RunOp("ResourceSparseApplyKerasMomentum",
        {var, slot, Float(0.5), FloatVector({2, 2}), IntVector({1, 1}), Float(0.25)});
  EXPECT_TRUE(Equal(ValueOf(var), FloatVector({7.875, 8.25})));
  EXPECT_TRUE(Refuses("not in [0, 2)", "ResourceSparseApplyAdagradV2",
                      {var, slot, Float(1), Float(1), FloatVector({2}), IntVector({2})}));
}

TEST(Optimizers, CheckShapes) {
  const Tensor var = VariableWith(Iota({2}));
  EXPECT_TRUE(
      Refuses("the gradient is [3]", "ResourceApplyGradientDescent", {var, Float(1), Iota({3})}));
  EXPECT_TRUE(Refuses("'alpha' must be a scalar", "ResourceApplyGradientDescent",
                      {var, Iota({2}), Iota({2})}));
  EXPECT_TRUE(Refuses("input 1 is [3]", "ResourceApplyAdagrad",
                      {var, VariableWith(Iota({3})), Float(1), Iota({2})}));
}

TEST(Optimizers, TakeOneVariableTwice) {
  const Tensor var = VariableWith(Float(4));
  RunOp("ResourceApplyMomentum", {var, var, Float(0.5), Float(2), Float(0.25)});
  EXPECT_TRUE(Equal(ValueOf(var), Float(1.5)));
}

TEST(Optimizers, ShareVariablesInEitherOrderWithoutDeadlock) {
  const Tensor a = VariableWith(Float(0));
  const Tensor b = VariableWith(Float(0));
  // With no rate, each step adds the gradient to the second variable.
  const auto count = [](const Tensor& first, const Tensor& second) {
    for (int i = 0; i < 500; ++i)
      RunOnce("ResourceApplyMomentum", {first, second, Float(0), Float(1), Float(1)});
  };
  std::thread other(count, a, b);
  count(b, a);
  other.join();
  EXPECT_TRUE(Equal(ValueOf(a), Float(500)));
  EXPECT_TRUE(Equal(ValueOf(b), Float(500)));
}

}  // namespace
}  // namespace ab
