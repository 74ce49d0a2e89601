// TensorFlow's ops that mirror XLA's and have bodies or windows, as jax2tf wrote before StableHLO.
#include "compiler/expansion.h"
#include "framework/op.h"
#include "ops/xla/dimensions.h"
#include "stablehlo/convolution.h"
#include "stablehlo/program_body.h"
#include "stablehlo/reductions.h"

namespace ab::stablehlo {
namespace {

struct XlaOp {
  Term Body(std::string_view name) const {
    return BodyOf(builder, {expansion.lower(attrs.GetFunction(name)), {}});
  }
  Terms Part(size_t first, size_t count) const {
    return {x.data() + first, x.data() + first + count};
  }
  Dims Ints(size_t input) const {
    if (!x[input].constant) throw Unimplemented("input {} must be a constant", input);
    return x[input].constant.ToIntegers();
  }

  const Expansion& expansion;
  const Attrs& attrs;
  Builder& builder;
  Terms x;
};

template <Terms (*kRule)(const XlaOp&)>
void ExpandAs(Expansion& expansion) {
  Builder builder;
  builder.set_name(expansion.instance->name);
  expansion.program =
      builder
          .Build(expansion.instance->input_types,
                 [&](Terms x) {
                   for (size_t i = 0; i < x.size(); ++i) {
                     if (expansion.constants[i]) x[i] = builder.Constant(expansion.constants[i]);
                   }
                   return kRule({expansion, expansion.instance->attrs, builder, std::move(x)});
                 })
          .program;
}

Terms ExpandConvolution(const XlaOp& op) {
  const std::string& numbers = op.attrs.GetString("dimension_numbers");
  const auto axes = [&](int first, int spatial, int last, bool is_filter) {
    Dims all = xla::IntegersOfField(numbers, spatial);
    all.insert(is_filter ? all.size() : 0, xla::IntegerOfField(numbers, first));
    all.push_back(xla::IntegerOfField(numbers, last));
    return all;
  };
  const Dims groups = op.Ints(6);
  Require(groups.size() == 1, "'feature_group_count' must be a scalar");
  const Convolution c{axes(7, 11, 8, false),
                      axes(3, 6, 4, true),
                      axes(9, 12, 10, false),
                      op.Ints(2),
                      op.x[3].As(DType::kInt64),
                      op.Ints(4),
                      op.Ints(5),
                      {},
                      groups[0],
                      op.attrs.Has("batch_group_count") ? op.attrs.GetInt("batch_group_count") : 1};
  const DType type = op.expansion.instance->output_types[0];
  return {c.Of(op.x[0].As(type), op.x[1].As(type))};
}

const std::string kConvolutionInputs =
    "window_strides: Tindices, padding: Tindices, lhs_dilation: Tindices, rhs_dilation: Tindices, "
    "feature_group_count: Tindices";
const std::string kNumbersAndPrecision = "dimension_numbers: string; precision_config: string";

const Op kXlaConv =
    Define("XlaConv(lhs: T, rhs: T, " + kConvolutionInputs +
           ") -> (output: T) where T: number; Tindices: index; " + kNumbersAndPrecision)
        .Expand(ExpandAs<ExpandConvolution>);
const Op kXlaConvV2 =
    Define("XlaConvV2(lhs: LhsT, rhs: RhsT, " + kConvolutionInputs +
           ") -> (output: preferred_element_type) where LhsT: number; "
           "RhsT: number; Tindices: index; " +
           kNumbersAndPrecision + "; preferred_element_type: number; batch_group_count: int = 1")
        .Expand(ExpandAs<ExpandConvolution>);

Terms ExpandDot(const XlaOp& op) {
  const DType type = op.attrs.GetType("preferred_element_type");
  return {Emit("XlaDot", {op.x[0].As(type), op.x[1].As(type)},
               {{"dimension_numbers", op.attrs.GetString("dimension_numbers")},
                {"precision_config", std::string()}})};
}

const Op kXlaDotV2 = Define(
                         "XlaDotV2(lhs: LhsT, rhs: RhsT) -> (output: preferred_element_type) where "
                         "LhsT: number; RhsT: number; " +
                         kNumbersAndPrecision + "; preferred_element_type: number")
                         .Expand(ExpandAs<ExpandDot>);

Terms ExpandEinsum(const XlaOp& op) {
  return {Emit("Einsum", op.x, {{"equation", op.attrs.GetString("equation")}})};
}

const Op kXlaEinsum = Define(
                          "XlaEinsum(a: T, b: T) -> (product: T) where equation: string; T: "
                          "{complex64, bfloat16, float}")
                          .Expand(ExpandAs<ExpandEinsum>);

Terms ExpandReduce(const XlaOp& op) {
  const size_t count = op.x.size() / 2;
  return Reduce(op.Body("reducer"), op.Part(0, count), op.Part(count, count),
                Dims(op.attrs.GetInts("dimensions_to_reduce")));
}

Op DefineReduce(const std::string& start) {
  return Define(start + "; dimensions_to_reduce: list(int); reducer: func")
      .Expand(ExpandAs<ExpandReduce>);
}

const Op kXlaReduce =
    DefineReduce("XlaReduce(input: T, init_value: T) -> (output: T) where T: {number, bool}");
const Op kXlaVariadicReduce = DefineReduce(
    "XlaVariadicReduce(input: N*T, init_value: N*T) -> (output: N*T) where N: int >= 1; T: "
    "{number, bool}");
const Op kXlaVariadicReduceV2 = DefineReduce(
    "XlaVariadicReduceV2(inputs: T, init_values: T) -> (outputs: T) where T: list(type) >= 1");

Terms ExpandReduceWindow(const XlaOp& op) {
  return ReduceWindow(op.Body("computation"), {op.x[0]}, {op.x[1]}, op.Part(2, 5));
}

const Op kXlaReduceWindow = Define(
                                "XlaReduceWindow(input: T, init_value: T, window_dimensions: "
                                "Tindices, window_strides: Tindices, base_dilations: Tindices, "
                                "window_dilations: Tindices, padding: Tindices) -> (output: T) "
                                "where T: {number, bool}; Tindices: index; computation: func")
                                .Expand(ExpandAs<ExpandReduceWindow>);

Terms ExpandSelectAndScatter(const XlaOp& op) {
  return {SelectAndScatter(op.Body("select"), op.Body("scatter"), {op.x[0], op.x[4], op.x[5]},
                           op.x[1], op.x[2], op.x[3])};
}

const Op kXlaSelectAndScatter = Define(
                                    "XlaSelectAndScatter(operand: T, window_dimensions: Tindices, "
                                    "window_strides: Tindices, padding: Tindices, source: T, "
                                    "init_value: T) -> (output: T) where T: number; Tindices: "
                                    "index; select: func; scatter: func")
                                    .Expand(ExpandAs<ExpandSelectAndScatter>);

Terms ExpandScatter(const XlaOp& op) {
  return EmitAll("_Scatter", {op.Body("update_computation"), op.x[1], op.x[0], op.x[2]},
                 {{"T", std::vector{op.x[0].dtype}},
                  {"dimension_numbers", op.attrs.GetString("dimension_numbers")}});
}

const Op kXlaScatter =
    Define(
        "XlaScatter(operand: T, scatter_indices: Tindices, updates: T) -> (output: T) where "
        "update_computation: func; "
        "dimension_numbers: string; indices_are_sorted: bool; T: {number, bool}; Tindices: index")
        .Expand(ExpandAs<ExpandScatter>);

Terms ExpandSort(const XlaOp& op) {
  const Dims axis = op.Ints(op.x.size() - 1);
  Require(axis.size() == 1, "'dimension' must be a scalar");
  return EmitAll("_Sort", Joined({op.Body("comparator")}, op.Part(0, op.x.size() - 1)),
                 {{"axis", axis[0]}});
}

const Op kXlaVariadicSort = Define(
                                "XlaVariadicSort(inputs: T, dimension: int32) -> (outputs: T) "
                                "where T: list(type) >= 1; comparator: func; is_stable: bool")
                                .Expand(ExpandAs<ExpandSort>);

}  // namespace
}  // namespace ab::stablehlo
