// Products of matrices, and of batches of them.
#include <algorithm>

#include "compute/gemm/gemm_kernel.h"
#include "compute/gemm/largest_product.h"
#include "framework/derived.h"
#include "framework/fused_epilogue.h"
#include "framework/op.h"
#include "ops/product/narrow.h"
#include "ops/product/product.h"

namespace ab {
namespace {

enum class Batch : uint8_t { kNone, kEqual, kBroadcast };

// The attribute that says whether an input is transposed. In a batch op it also conjugates.
bool IsTransposed(const Site& site, Batch batch, int input) {
  if (batch == Batch::kNone)
    return site.attrs().GetBool(input == 0 ? "transpose_a" : "transpose_b");
  return site.attrs().GetBool(input == 0 ? "adj_x" : "adj_y");
}

// An input as the product sees it.
struct Factor {
  Factor(const Site& site, Batch kind, int input)
      : shape(kind == Batch::kNone ? site.shape(input, 2) : site.shape_of_rank_at_least(input, 2)),
        transposed(IsTransposed(site, kind, input)),
        batch(shape.Slice(0, shape.rank() - 2)),
        rows(shape[shape.rank() - (transposed ? 1 : 2)]),
        columns(shape[shape.rank() - (transposed ? 2 : 1)]) {}

  std::string Describe() const { return ToString(shape) + (transposed ? " transposed" : ""); }

  Shape shape;
  bool transposed;
  Shape batch;
  int64_t rows;
  int64_t columns;
};

MatrixLayout LayoutOf(const Shape& shape, bool transposed, int batch_rank) {
  const Dims strides = shape.Strides();
  MatrixLayout layout{Dims(batch_rank), shape.back(), 1};
  if (transposed) std::swap(layout.row, layout.column);
  for (int i = 0; i < shape.rank() - 2; ++i) {
    if (shape[i] != 1) layout.batch[batch_rank - (shape.rank() - 2) + i] = strides[i];
  }
  return layout;
}

void ProductShape(Inference& c, Batch batch) {
  const Factor a(c, batch, 0);
  const Factor b(c, batch, 1);
  if (!Compatible(a.columns, b.rows)) {
    throw InvalidArgument("cannot multiply {} by {}: {} and {} must be equal", a.Describe(),
                          b.Describe(), a.columns, b.rows);
  }
  Require(batch == Batch::kBroadcast || Compatible(a.batch, b.batch),
          "{} and {} must have the same batch dimensions. BatchMatMulV2 broadcasts them.", a.shape,
          b.shape);
  const Shape both =
      batch == Batch::kBroadcast ? Broadcast(a.batch, b.batch) : Merge(a.batch, b.batch);
  c.SetShape(0, Concat(both, {a.rows, b.columns}));
}

// What an input must go through before it is multiplied, or null.
using Conversion = Tensor (*)(const Tensor&);

template <class T>
Tensor Conjugated(const Tensor& input) {
  Tensor result(input.dtype(), input.shape());
  std::ranges::transform(input.values<T>(), result.data<T>(), [](T x) { return std::conj(x); });
  return result;
}

template <class From, class To>
Tensor Widened(const Tensor& input) {
  Tensor result(kDTypeOf<To>, input.shape());
  std::ranges::copy(input.values<From>(), result.data<To>());
  return result;
}

Conversion ConversionOf(DType from, DType to, bool conjugate) {
  if (from == to) {
    if (!conjugate || !kComplex.contains(from)) return nullptr;
    return Dispatch<Complexes>(from, []<class T> { return &Conjugated<T>; });
  }
  if ((to != DType::kInt32 && to != DType::kFloat) ||
      (from != DType::kInt8 && from != DType::kUInt8)) {
    throw Unimplemented("a product of {} cannot be {}. Cast the input first.", from, to);
  }
  return Dispatch<Types<int8_t, uint8_t>>(from, [&]<class T> {
    return to == DType::kFloat ? &Widened<T, float> : &Widened<T, int32_t>;
  });
}

Kernel PrepareProduct(const Site& site, Batch batch) {
  const Factor a(site, batch, 0);
  const Factor b(site, batch, 1);
  const Shape& out = site.output_shape(0);
  const int rank = out.rank() - 2;
  const DType type = site.output_dtype(0);
  const Conversion convert_a =
      ConversionOf(site.dtype(0), type, a.transposed && batch != Batch::kNone);
  const Conversion convert_b =
      ConversionOf(site.dtype(1), type, b.transposed && batch != Batch::kNone);
  PreparedProduct product(
      {out.Slice(0, rank), a.rows, a.columns, b.columns, LayoutOf(a.shape, a.transposed, rank),
       LayoutOf(b.shape, b.transposed, rank), LayoutOf(out, false, rank)},
      type, convert_b == nullptr ? site.constant(1) : nullptr);
  return [product = std::move(product), convert_a, convert_b](Call& call) {
    const Tensor& x = call.input(0);
    const Tensor& y = call.input(1);
    if (convert_a == nullptr && convert_b == nullptr) return product.Run(x, y, call.output(0));
    product.Run(convert_a ? convert_a(x) : x, convert_b ? convert_b(y) : y, call.output(0));
  };
}

double ProductFlops(const Site& site, int64_t depth) {
  return 2 * static_cast<double>(site.output_shape(0).num_elements()) * static_cast<double>(depth);
}

template <Batch kBatch>
Symbols ProductGradient(const Backward& b) {
  constexpr bool kIsBatch = kBatch != Batch::kNone;
  const char* left = kIsBatch ? "adj_x" : "transpose_a";
  const char* right = kIsBatch ? "adj_y" : "transpose_b";
  const auto product = [&](const Symbol& p, bool flip_p, const Symbol& q, bool flip_q) {
    return Emit(kIsBatch ? "BatchMatMulV2" : "MatMul", {p, q}, {{left, flip_p}, {right, flip_q}});
  };
  const bool flips_x = b.attrs().GetBool(left);
  const bool flips_y = b.attrs().GetBool(right);
  const Symbol x = kIsBatch ? b.x(0) : b.x(0).Conjugate();
  const Symbol y = kIsBatch ? b.x(1) : b.x(1).Conjugate();
  const Symbols both = {
      flips_x ? product(y, flips_y, b.dy(), true) : product(b.dy(), false, y, !flips_y),
      flips_y ? product(b.dy(), true, x, flips_x) : product(x, !flips_x, b.dy(), false)};
  return kIsBatch ? b.Unbroadcast(both) : both;
}

Op DefineProduct(std::string definition, Batch batch) {
  return Define(std::move(definition))
      .Shape([batch](Inference& c) { ProductShape(c, batch); })
      .ComputesInFloat()
      .Prepare([batch](const Site& site) { return PrepareProduct(site, batch); })
      .Gradient(batch == Batch::kNone ? ProductGradient<Batch::kNone>
                                      : ProductGradient<Batch::kBroadcast>)
      .Flops(
          [batch](const Site& site) { return ProductFlops(site, Factor(site, batch, 0).columns); });
}

const Op kMatMul = DefineProduct(
    "MatMul(a: T, b: T) -> (product: T) where transpose_a: bool = false; "
    "transpose_b: bool = false; T: {floating, int32, int64, unsigned, complex}; "
    "grad_a: bool = false; grad_b: bool = false",
    Batch::kNone);

// The hints that an input is sparse change no result.
const Op kSparseMatMul = DefineProduct(
    "SparseMatMul(a: Ta, b: Tb) -> (product: float) where transpose_a: bool = false; "
    "transpose_b: bool = false; a_is_sparse: bool = false; b_is_sparse: bool = false; "
    "Ta: {float, bfloat16} = float; Tb: {float, bfloat16} = float",
    Batch::kNone);

const std::string kAdjoints =
    "adj_x: bool = false; adj_y: bool = false; grad_x: bool = false; grad_y: bool = false";

const Op kBatchMatMul = DefineProduct(
    "BatchMatMul(x: T, y: T) -> (output: T) where T: {floating, int32, int64, complex}; " +
        kAdjoints,
    Batch::kEqual);

const Op kBatchMatMulV2 = DefineProduct(
    "BatchMatMulV2(x: T, y: T) -> (output: T) where "
    "T: {floating, int16, int32, int64, unsigned, complex}; " +
        kAdjoints,
    Batch::kBroadcast);

const Op kBatchMatMulV3 = DefineProduct(
    "BatchMatMulV3(x: Ta, y: Tb) -> (output: Tout) where Ta: {floating, uint8, signed, complex}; "
    "Tb: {floating, uint8, signed, complex}; Tout: {floating, int16, int32, int64, complex}; " +
        kAdjoints,
    Batch::kBroadcast);

void DenseShape(Inference& c) {
  Shape shape = c.shape_of_rank_at_least(0, 1);
  const Factor weights(c, Batch::kNone, 1);
  if (!Compatible(shape.back(), weights.rows)) {
    throw InvalidArgument("cannot multiply {} by {}: {} and {} must be equal", shape,
                          weights.Describe(), shape.back(), weights.rows);
  }
  shape.back() = weights.columns;
  FusedEpilogue(c).Check(c, shape);
  c.SetShape(0, shape);
}

// Only then is a packed matrix no larger than the plain one.
void RequireWholeVectors(int64_t columns) {
  Require(compute::PackedSize(1, columns) == columns, "{} columns cannot be packed", columns);
}

// The weights of a _Dense that `is_packed`.
const Op kPackWeights =
    Define("_Pack(weights: float) -> (packed: float) where transpose: bool")
        .Shape([](Inference& c) {
          const Shape shape = c.shape(0, 2);
          c.SetShape(0, c.attrs().GetBool("transpose") ? Shape{shape[1], shape[0]} : shape);
        })
        .Kernel([](Call& call) {
          const Tensor& weights = call.input(0);
          compute::Matrix<float> matrix{weights.data<float>(), weights.dim(0), weights.dim(1)};
          if (call.attrs().GetBool("transpose")) matrix = matrix.Transposed();
          RequireWholeVectors(matrix.columns);
          compute::PackRows(matrix, 0, matrix.rows, call.output(0).data<float>());
        });

// Null unless that is allowed, and faster.
Kernel PrepareScreened(const Site& site, const Factor& weights, int64_t rows) {
  const Attrs& attrs = site.attrs();
  const Tensor* constant = site.constant(1);
  if (!attrs.GetBool("only_largest") || constant == nullptr || attrs.GetInt("Nscale") != 0 ||
      attrs.GetInt("Nresidual") != 0 || attrs.GetString("activation") != "none" ||
      !compute::ScreeningPays(rows, weights.rows, weights.columns))
    return nullptr;
  const auto matrix = [weights,
                       layout = LayoutOf(weights.shape, weights.transposed, 0)](const Tensor& b) {
    return compute::Matrix<float>{b.data<float>(), weights.rows, weights.columns, layout.row,
                                  layout.column};
  };
  const auto screened =
      Derive<compute::ScreenedWeights>(*constant, fmt::format("transposed: {}", weights.transposed),
                                       [&] { return compute::ScreenedWeights(matrix(*constant)); });
  return [=, epilogue = FusedEpilogue(site)](Call& call) {
    const compute::Matrix<float> b = matrix(call.input(1));
    for (int64_t row = 0; row < rows; ++row) {
      screened->Multiply(call.input(0).data<float>() + row * b.rows, b, epilogue.Of(call).bias,
                         call.output(0).data<float>() + row * b.columns);
    }
  };
}

Kernel PrepareDense(const Site& site) {
  const Shape& input = site.shape(0);
  const Factor weights(site, Batch::kNone, 1);
  const int64_t rows = input.num_elements(0, input.rank() - 1);
  if (site.attrs().GetBool("is_packed")) {
    RequireWholeVectors(weights.columns);
    Require(site.dtype(0) == DType::kFloat && site.output_dtype(0) == DType::kFloat,
            "packed weights multiply only floats");
    return [rows, epilogue = FusedEpilogue(site)](Call& call) {
      const Tensor& b = call.input(1);
      compute::Gemm({call.input(0).data<float>(), rows, b.dim(0)},
                    {{b.data<float>(), b.dim(0), b.dim(1)}, true},
                    {call.output(0).data<float>(), b.dim(1), epilogue.Of(call)});
    };
  }
  if (Kernel narrow =
          PrepareNarrow(site, {{rows}, weights.rows, weights.columns}, weights.transposed))
    return narrow;
  if (Kernel screened = PrepareScreened(site, weights, rows)) return screened;
  PreparedProduct product({.batch = {},
                           .rows = rows,
                           .depth = weights.rows,
                           .columns = weights.columns,
                           .a = {{}, weights.rows},
                           .b = LayoutOf(weights.shape, weights.transposed, 0),
                           .out = {{}, weights.columns}},
                          DType::kFloat, site.constant(1));
  return [product = std::move(product), epilogue = FusedEpilogue(site)](Call& call) {
    product.Run(call.input(0), call.input(1), call.output(0), epilogue.Of(call));
  };
}

// [..., K] by [K, N] gives [..., N]. With `only_largest`, an element that is not the largest of its
// row may be given as any number less than that.
const Op kDense =
    DefineFused("_Dense",
                "transpose_b: bool = false; is_packed: bool = false; only_largest: bool = false")
        .Shape(DenseShape)
        .Prepare(PrepareDense)
        .Flops([](const Site& site) { return ProductFlops(site, site.shape(0).back()); });

}  // namespace
}  // namespace ab
