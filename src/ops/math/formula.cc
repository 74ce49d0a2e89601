#include "ops/math/formula.h"

#include <array>

#include "ops/math/cast.h"

namespace ab {
namespace {

using compute::Elementwise;

// `parameter`, unless it is no tensor, is one more operand.
Kernel PrepareKernel(const Site& site, compute::Loop loop, std::span<const Shape> shapes,
                     Tensor parameter) {
  std::array<Elementwise::Array, compute::kMaxOperands> operands;
  size_t count = 0;
  for (int i = 0; i < site.num_inputs(); ++i) {
    operands[count++] = {site.dtype(i), shapes.empty() ? site.shape(i) : shapes[i]};
  }
  if (parameter) operands[count++] = {parameter.dtype(), {}};
  Elementwise plan(loop, std::span(operands).first(count),
                   {site.output_dtype(0), site.output_shape(0)});
  return [plan = std::move(plan), parameter = std::move(parameter)](Call& call) {
    const auto operand = [&](int i) {
      return i < call.num_inputs() ? call.input(i).bytes() : parameter.bytes();
    };
    plan.Run({call.input(0).bytes(), operand(1), operand(2)}, call.output(0).bytes());
  };
}

}  // namespace

DType StorageType(DType type) {
  switch (type) {
    case DType::kQInt8:
      return DType::kInt8;
    case DType::kQUInt8:
      return DType::kUInt8;
    case DType::kQInt16:
      return DType::kInt16;
    case DType::kQUInt16:
      return DType::kUInt16;
    case DType::kQInt32:
      return DType::kInt32;
    default:
      return type;
  }
}

compute::Loop Formula::For(DType type) const {
  if (simd && type == DType::kFloat) return compute::LoopOf(*simd);
  const compute::Loop::Function function = find(StorageType(type));
  if (function == nullptr) detail::ThrowNoKernel(type);
  return {function, cycles};
}

Kernel PrepareLoop(const Site& site, compute::Loop loop, std::initializer_list<Shape> shapes) {
  return PrepareKernel(site, loop, shapes, {});
}

Op DefineElementwise(std::string definition, void (*rule)(Inference&), const Formula& formula,
                     const char* parameter) {
  return Define(std::move(definition))
      .Elementwise()
      .Shape(rule)
      .ComputesInFloat()
      .Prepare([formula, parameter](const Site& site) {
        const compute::Loop loop = formula.For(site.dtype(0));
        if (parameter == nullptr) return PrepareKernel(site, loop, {}, {});
        const Tensor value = Tensor::Scalar(site.attrs().GetFloat(parameter));
        return PrepareKernel(site, loop, {}, CastTo(site.dtype(0), value));
      });
}

Op DefineUnary(std::string_view name, std::string_view types, const Formula& formula) {
  return DefineElementwise(fmt::format("{}(x: T) -> (y: T) where T: {{{}}}", name, types),
                           SameShape, formula);
}

Op DefineBinary(std::string_view name, std::string_view types, const Formula& formula) {
  return DefineElementwise(fmt::format("{}(x: T, y: T) -> (z: T) where T: {{{}}}", name, types),
                           BroadcastShape, formula);
}

void CommonShape(Inference& c) {
  Shape shape = c.partial_shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) {
    Require(Compatible(shape, c.partial_shape(i)),
            "the inputs must have one shape, but input {} is {} and those before it are {}", i,
            c.partial_shape(i), shape);
    shape = Merge(shape, c.partial_shape(i));
  }
  c.SetShape(0, shape);
}

}  // namespace ab
