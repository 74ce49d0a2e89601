// The op that holds a StableHLO module.
#include <algorithm>

#include "compiler/expansion.h"
#include "framework/op.h"
#include "stablehlo/bits.h"
#include "stablehlo/translation.h"

namespace ab::stablehlo {
namespace {

constexpr int kNewestConvention = 10;

// Version 8 and those before it stand in for a token with an empty tensor.
bool IsToken(const mlir::Type& type, bool may_be_tensor) {
  return type.kind == mlir::Type::Kind::kToken ||
         (may_be_tensor && type.dtype == DType::kBool && type.shape == Shape{0});
}

// A module for several platforms is first told which one it is on. Any of them will do for us, if
// the CPU is not among them.
Results ArgumentsOfMain(Translation& t, const Attrs& attrs, const Terms& inputs) {
  const std::vector<std::string>& platforms = attrs.GetStrings("platforms");
  Results arguments;
  size_t next = 0;
  for (const auto& [id, type] : t.module.Function("main").arguments) {
    if (arguments.empty() && platforms.size() > 1) {
      const int64_t index =
          (std::ranges::find(platforms, "CPU") - platforms.begin()) % std::ssize(platforms);
      arguments.push_back(Value::Of(t.builder.Int(index).As(TensorType(*type).dtype), type));
    } else if (IsToken(*type, next == 0 && attrs.GetBool("has_token_input_output"))) {
      arguments.push_back(Value::Of(
          type->dtype == DType::kBool ? t.builder.Constant(Tensor(DType::kBool, {0})) : Term(),
          type));
    } else {
      Require(next < inputs.size(), "the module takes more than the {} inputs that it is given",
              inputs.size());
      const Term& input = inputs[next++];
      Require(input.dtype == TensorType(*type).dtype, "input {} is {}, but the module takes {}",
              next - 1, input.dtype, type->dtype);
      t.builder.set_name(fmt::format("input {} of the module", next - 1));
      arguments.push_back(
          Value::Of(Narrowed(Emit("EnsureShape", {input}, {{"shape", type->shape}}), *type), type));
    }
  }
  Require(next == inputs.size(), "the module takes {} inputs, not {}", next, inputs.size());
  return arguments;
}

void ExpandModule(Expansion& expansion) {
  const Attrs& attrs = expansion.instance->attrs;
  if (attrs.GetInt("version") > kNewestConvention || !attrs.GetStrings("dim_args_spec").empty())
    throw Unimplemented(
        "version {} of the op is not supported. Export it with a JAX from 0.4.7 on, and a "
        "calling convention of at most {}.",
        attrs.GetInt("version"), kNewestConvention);
  const mlir::Module module = mlir::ReadModule(attrs.GetString("module"));
  const auto function = [&](int64_t index) {
    const std::vector<FunctionName>& all = attrs.GetFunctions("function_list");
    Require(index >= 0 && index < std::ssize(all), "there is no function {} of TensorFlow's",
            index);
    return expansion.lower(all[index]);
  };
  Translation t{module, expansion.instance, function};
  expansion.program =
      t.builder
          .Build(expansion.instance->input_types,
                 [&](const Terms& inputs) {
                   Terms outputs;
                   for (const Value& result : t.Call("main", ArgumentsOfMain(t, attrs, inputs))) {
                     if (IsToken(*result.type,
                                 outputs.empty() && attrs.GetBool("has_token_input_output")))
                       continue;
                     TensorType(*result.type);
                     outputs.push_back(result.Whole());
                   }
                   return outputs;
                 })
          .program;
}

const Op kXlaCallModule =
    Define(
        "XlaCallModule(args: Tin) -> (output: Tout) where version: int; module: string; Sout: "
        "list(shape) >= 0; "
        "Tout: list(type) >= 0; Tin: list(type) >= 0; dim_args_spec: list(string) = []; platforms: "
        "list(string) = []; "
        "function_list: list(func) = []; has_token_input_output: bool = false; disabled_checks: "
        "list(string) = []")
        .Stateful()
        .Shape([](Inference& c) {
          const std::vector<Shape>& shapes = c.attrs().GetShapes("Sout");
          for (int i = 0; i < std::min<int64_t>(c.num_outputs(), std::ssize(shapes)); ++i)
            c.SetShape(i, shapes[i]);
        })
        .Expand(ExpandModule);

}  // namespace
}  // namespace ab::stablehlo
