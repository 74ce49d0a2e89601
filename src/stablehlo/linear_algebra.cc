// Factorisations, and the calls into LAPACK that JAX writes for CPUs. Since JAX 0.4.32 those end in
// "_ffi" and have attributes. Before, they had their options and sizes as their first operands.
#include <numeric>

#include "stablehlo/translation.h"

namespace ab::stablehlo {
namespace {

Term Swapped(const Term& matrices, int rank) {
  Require(rank >= 2, "it takes matrices");
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rank - 2], order[rank - 1]);
  return matrices.Transposed(order);
}

Term Conjugated(const Term& x) { return kComplex.contains(x.dtype) ? Emit("Conj", {x}) : x; }
Term Adjoint(const Term& matrices, int rank) { return Conjugated(Swapped(matrices, rank)); }
Term AsComplex(const Term& x) {
  return kComplex.contains(x.dtype)
             ? x
             : x.As(x.dtype == DType::kDouble ? DType::kComplex128 : DType::kComplex64);
}
Term Diagonal(const Term& x, int offset) {
  return Emit("MatrixDiagPartV3", {x, x.builder->Constant(Tensor::Scalar(offset)), x.Scalar(0)});
}

// That triangle and the diagonal from `x`, and the rest from `rest`.
Term WithTriangleOf(const Term& x, bool is_lower, const Term& rest) {
  Builder& b = *x.builder;
  const Term band = Emit("MatrixBandPart", {Emit("OnesLike", {x}), b.Int(is_lower ? -1 : 0),
                                            b.Int(is_lower ? 0 : -1)});
  return Select(Emit("Equal", {band, x.Scalar(0)}), rest, x);
}

Term Cholesky(const Term& a, int rank, bool is_lower) {
  return is_lower ? Emit("Cholesky", {a}) : Adjoint(Emit("Cholesky", {Adjoint(a, rank)}), rank);
}

struct TriangularSystem {
  bool is_left;
  bool is_lower;
  bool has_ones;
  bool transposes;
  bool conjugates;

  Term Solve(Term a, const Term& b, int rank) const {
    if (has_ones) a = Emit("MatrixSetDiag", {a, Emit("OnesLike", {Diagonal(a, 0)})});
    if (conjugates) a = Conjugated(a);
    // x a = b is a' x' = b'.
    const bool swaps = transposes == is_left;
    const Term x = Emit("MatrixTriangularSolve",
                        {swaps ? Swapped(a, rank) : a, is_left ? b : Swapped(b, rank)},
                        {{"lower", is_lower != swaps}});
    return is_left ? x : Swapped(x, rank);
  }
};

struct LapackCall {
  // An old call has its first matrix as operand `first`.
  LapackCall(const Operation& call, int first)
      : op(call),
        is_old(!op.Text("call_target_name").ends_with("_ffi")),
        first_matrix(is_old ? first : 0),
        rank(op.rank(first_matrix)) {
    Require(rank >= 1, "it takes no scalar");
  }

  Term x(int index = 0) const { return op.x(first_matrix + index); }

  int64_t Option(std::string_view name, int operand) const {
    if (!is_old) return op.Int(fmt::format("mhlo.backend_config/{}", name));
    Require(static_cast<bool>(op.x(operand).constant), "its operand {} must be a constant",
            operand);
    return op.x(operand).constant.ToInteger();
  }
  // For an option that is a letter now and was a flag.
  bool Is(std::string_view name, char letter, int operand) const {
    return Option(name, operand) == (is_old ? 1 : letter);
  }

  // Zero for each matrix. Where a factorisation fails, ours gives NaNs.
  Term Success(int axes = 2) const {
    Builder& b = op.builder();
    return Emit("Fill", {Emit("Slice", {x().shape(), b.Ints({0}), b.Ints({rank - axes})}),
                         b.Int(0).As(DType::kInt32)});
  }

  // None stands for a work space, as do the results after these.
  Terms Gives(Terms results) const {
    results.resize(op.num_results());
    for (int i = 0; Term & result : results) {
      const mlir::Type& type = op.result(i++);
      result = result
                   ? result.As(type.dtype)
                   : op.builder().Constant(Tensor(type.dtype, Shape(Dims(type.shape.size(), 0))));
    }
    return results;
  }

  const Operation& op;
  const bool is_old;
  const int first_matrix;
  const int rank;
};

// The other triangle stays as it was.
Terms Potrf(const LapackCall& call) {
  const bool is_lower = call.Is("uplo", 'L', 0);
  const Term factor = Cholesky(call.x(), call.rank, is_lower);
  const Term diagonal = Diagonal(factor, 0);
  return call.Gives(
      {WithTriangleOf(factor, is_lower, call.x()),
       Emit("Any", {Emit("NotEqual", {diagonal, diagonal}), call.op.builder().Int(-1)})});
}

Terms Trsm(const LapackCall& call) {
  // A scale comes first in the old calls, and after the matrices in some of the newer.
  const int64_t form = call.Option("trans_x", 2);
  const TriangularSystem system{call.Is("side", 'L', 0), call.Is("uplo", 'L', 1),
                                call.Is("diag", 'U', 3), form != (call.is_old ? 0 : 'N'),
                                form == (call.is_old ? 2 : 'C')};
  const Term x = system.Solve(call.x(0), call.x(1), call.rank);
  const bool has_scale = call.is_old || (call.op.num_operands() > 2 && call.x(2).dtype == x.dtype);
  return {has_scale ? x * call.x(call.is_old ? -1 : 2) : x};
}

Terms Syevd(const LapackCall& call) {
  const Term a = call.Is("uplo", 'L', 0) ? call.x() : Adjoint(call.x(), call.rank);
  return call.Gives(Joined(EmitAll("_HermitianEigensystem", {a}), {call.Success()}));
}

Terms Gesdd(const LapackCall& call) {
  const bool has_vectors = call.is_old ? call.Option("", 1) != 0 : call.Option("mode", 0) != 'N';
  const Terms svd = EmitAll(
      "Svd", {call.x()}, {{"compute_uv", has_vectors}, {"full_matrices", call.Is("mode", 'A', 0)}});
  return call.Gives({call.x(), svd[0], has_vectors ? svd[1] : Term(),
                     has_vectors ? Adjoint(svd[2], call.rank) : Term(), call.Success()});
}

Terms Geev(const LapackCall& call) {
  const Terms system = EmitAll("_Eigenvalues", {AsComplex(call.x())}, {{"has_eigenvectors", true}});
  const bool is_real = !kComplex.contains(call.x().dtype);
  Terms results(!call.is_old ? 0 : is_real ? 3 : 2);
  results.push_back(system[1]);
  if (is_real) results.push_back(Emit("Imag", {system[1]}, {{"Tout", call.x().dtype}}));
  return call.Gives(Joined(results, {system[0], system[2], call.Success()}));
}

Terms RealGees(const LapackCall& call) {
  const Terms schur = EmitAll("_RealSchur", {call.x()});
  const Term real = Diagonal(schur[0], 0);
  if (call.is_old)
    return call.Gives({schur[0], real, schur[1], schur[2], call.Success(), call.Success()});
  return call.Gives({schur[0], schur[2], real, schur[1], call.Success(), call.Success()});
}

Terms ComplexGees(const LapackCall& call) {
  const Terms schur = EmitAll("_Eigenvalues", {call.x()}, {{"has_eigenvectors", false}});
  if (call.is_old)
    return call.Gives({schur[0], {}, schur[1], schur[2], call.Success(), call.Success()});
  return call.Gives({schur[0], schur[2], schur[1], call.Success(), call.Success()});
}

// For an upper triangle, LAPACK works from the last row and column to the first.
Terms Sytrd(const LapackCall& call) {
  Builder& b = call.op.builder();
  const bool is_lower = call.Is("uplo", 'L', 1);
  const auto turned = [&](const Term& x, const Dims& axes) {
    return is_lower ? x : Emit("ReverseV2", {x, b.Ints(axes)});
  };
  const Term a = turned(call.x(), {-2, -1});
  const Term real = Diagonal(a, 0).As(call.op.result(1).dtype).As(a.dtype);
  const Terms form =
      EmitAll("_Hessenberg",
              {Emit("MatrixSetDiag", {WithTriangleOf(a, true, Adjoint(a, call.rank)), real})});
  return call.Gives({turned(WithTriangleOf(form[0], true, a), {-2, -1}),
                     turned(Diagonal(form[0], 0), {-1}), turned(Diagonal(form[0], -1), {-1}),
                     turned(form[1], {-1}), call.Success()});
}

Terms Gtsv(const LapackCall& call) {
  const Term diagonals = Emit("Pack", {call.x(2), call.x(1), call.x(0)}, {{"axis", int64_t{-2}}});
  return call.Gives({call.x(0), call.x(1), call.x(2),
                     Emit("TridiagonalSolve", {diagonals, call.x(3)}), call.Success(1)});
}

Term ProductOfReflectors(const Term& a, const Term& taus) {
  return Emit("_ProductOfReflectors", {a, taus.WithAxis(-1)});
}

Terms Geqp3(const LapackCall& call) {
  const Term order = Emit("_PivotColumns", {call.x(), call.x(1).As(call.x().dtype).WithAxis(-1)});
  Builder& b = call.op.builder();
  const Terms qr = EmitAll("_Reflectors", {Emit("GatherV2", {call.x(), order, b.Int(call.rank - 1)},
                                                {{"batch_dims", int64_t{call.rank - 2}}})});
  return call.Gives({qr[0], order + order.Scalar(1), qr[1]});
}

// c q is (q* c*)*.
Terms Ormqr(const LapackCall& call) {
  const bool is_left = call.Option("left", 0) != 0;
  const auto turned = [&](const Term& x) { return is_left ? x : Adjoint(x, call.rank); };
  return {turned(Emit("_Reflect", {call.x(0), call.x(1).WithAxis(-1), turned(call.x(2))},
                      {{"adjoint", (call.Option("transpose", 0) != 0) == is_left}}))};
}

Rule Factoring(const char* op, int first) {
  return Moving([=](const Operation& operation) {
    const LapackCall call(operation, first);
    const Terms factors = EmitAll(op, {call.x()});
    return call.Gives({factors[0], factors[1], call.Success()});
  });
}

}  // namespace

void AddLinearAlgebraRules(Rules& rules) {
  using Op = const Operation&;
  rules["cholesky"] =
      Computing([](Op op) -> Terms { return {Cholesky(op.x(), op.rank(), op.Int("lower") != 0)}; });
  rules["triangular_solve"] = Computing([](Op op) -> Terms {
    enum : uint8_t { kPlain = 1, kAdjoint = 3 };
    const TriangularSystem system{op.Int("left_side") != 0, op.Int("lower") != 0,
                                  op.Int("unit_diagonal") != 0, op.Int("transpose_a") != kPlain,
                                  op.Int("transpose_a") == kAdjoint};
    return {system.Solve(op.x(0), op.x(1), op.rank())};
  });
  rules["@Qr"] = Moving([](Op op) { return EmitAll("_Reflectors", {op.x()}); });
  rules["@Eigh"] = Moving([](Op op) -> Terms {
    const bool is_lower = op.Text("backend_config").starts_with('1');
    const Terms system =
        EmitAll("_HermitianEigensystem", {is_lower ? op.x() : Adjoint(op.x(), op.rank())});
    return {system[0], system[1].As(op.result(1).dtype)};
  });
  rules["@LuDecomposition"] = Moving([](Op op) -> Terms {
    const Terms lu = EmitAll("_PivotedLu", {op.x()});
    return {lu[0], lu[1] - lu[1].Scalar(1), lu[2]};
  });
  rules["@ProductOfElementaryHouseholderReflectors"] =
      Moving([](Op op) -> Terms { return {ProductOfReflectors(op.x(), op.x(1))}; });

  const auto lapack = [](Terms (*rule)(const LapackCall&), int first) {
    return Moving([=](Op op) { return rule({op, first}); });
  };
  const Rule orgqr = lapack(
      [](const LapackCall& call) {
        return call.Gives({ProductOfReflectors(call.x(), call.x(1)), call.Success()});
      },
      5);
  const auto add = [&](std::string_view types, std::string_view routine, const Rule& rule) {
    for (const char type : types) {
      rules[fmt::format("@lapack_{}{}_ffi", type, routine)] = rule;
      rules[fmt::format("@{}_{}{}", routine == "trsm" ? "blas" : "lapack", type, routine)] = rule;
    }
  };
  add("sdcz", "potrf", lapack(Potrf, 3));
  add("sdcz", "trsm", lapack(Trsm, 8));
  add("sdcz", "getrf", Factoring("_PivotedLu", 3));
  add("sdcz", "geqrf", Factoring("_Reflectors", 4));
  add("sdcz", "gehrd", Factoring("_Hessenberg", 6));
  add("sd", "orgqr", orgqr);
  add("cz", "ungqr", orgqr);
  add("sd", "syevd", lapack(Syevd, 3));
  add("cz", "heevd", lapack(Syevd, 3));
  add("sd", "sytrd", lapack(Sytrd, 5));
  add("cz", "hetrd", lapack(Sytrd, 5));
  add("sdcz", "gesdd", lapack(Gesdd, 6));
  add("sdcz", "gesvd", lapack(Gesdd, 6));
  add("sdcz", "geev", lapack(Geev, 4));
  add("sd", "gees", lapack(RealGees, 4));
  add("cz", "gees", lapack(ComplexGees, 4));
  add("sdcz", "geqp3", lapack(Geqp3, 0));
  add("sd", "ormqr", lapack(Ormqr, 0));
  add("cz", "unmqr", lapack(Ormqr, 0));
  add("sdcz", "gtsv", lapack(Gtsv, 0));
}

}  // namespace ab::stablehlo
