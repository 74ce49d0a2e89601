// One file, because the factorisations share most of the Eigen code that they instantiate.
#include "ops/linalg/factor.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>

namespace ab::linalg {
namespace {

template <class S>
using Dense = Eigen::Matrix<S, Eigen::Dynamic, Eigen::Dynamic>;

// Eigen compiles an algorithm anew for each type of expression, so all are given the same type.
template <class S>
Dense<S> ToEigen(const Matrix<S>& matrix) {
  Dense<S> dense(matrix.rows, matrix.columns);
  std::copy(matrix.values.begin(), matrix.values.end(), dense.data());
  return dense;
}

template <class S>
Matrix<S> FromEigen(const auto& dense) {
  Matrix<S> matrix(dense.rows(), dense.cols());
  std::copy_n(dense.data(), dense.size(), matrix.values.begin());
  return matrix;
}

}  // namespace

template <class S>
Matrix<S> Product(const Matrix<S>& a, const Matrix<S>& b) {
  Dense<S> product(a.rows, b.columns);
  product.noalias() = ToEigen(a) * ToEigen(b);
  return FromEigen<S>(product);
}

template <class S>
Matrix<S> SolveTriangular(const Matrix<S>& a, Triangle triangle, const Matrix<S>& b) {
  const Dense<S> matrix = ToEigen(a);
  Dense<S> x = ToEigen(b);
  if (triangle == Triangle::kLower) {
    matrix.template triangularView<Eigen::Lower>().solveInPlace(x);
  } else {
    matrix.template triangularView<Eigen::Upper>().solveInPlace(x);
  }
  return FromEigen<S>(x);
}

template <class S>
std::optional<Matrix<S>> Cholesky(const Matrix<S>& a) {
  const Eigen::LLT<Dense<S>> llt(ToEigen(a));
  if (llt.info() != Eigen::Success) return std::nullopt;
  Matrix<S> lower = FromEigen<S>(llt.matrixLLT());
  for (int64_t j = 0; j < lower.columns; ++j) std::fill_n(&lower(0, j), j, S{});
  return lower;
}

template <class S>
Lu<S> FactorLu(const Matrix<S>& a) {
  const Eigen::PartialPivLU<Dense<S>> lu(ToEigen(a));
  std::vector<int64_t> order(a.rows);
  for (int64_t i = 0; i < a.rows; ++i) order[lu.permutationP().indices()[i]] = i;
  return {FromEigen<S>(lu.matrixLU()), std::move(order),
          static_cast<int>(lu.permutationP().determinant())};
}

template <class S>
Qr<S> FactorQr(const Matrix<S>& a, bool full) {
  const Eigen::HouseholderQR<Dense<S>> qr(ToEigen(a));
  const int64_t rank = std::min(a.rows, a.columns);
  Matrix<S> r(full ? a.rows : rank, a.columns);
  for (int64_t j = 0; j < a.columns; ++j) {
    std::copy_n(&qr.matrixQR()(0, j), std::min(j + 1, rank), &r(0, j));
  }
  Dense<S> q = Dense<S>::Identity(a.rows, r.rows);
  qr.householderQ().applyThisOnTheLeft(q);
  return {FromEigen<S>(q), std::move(r)};
}

template <class S>
Svd<S> SquareSvd(const Matrix<S>& a, bool vectors) {
  const Eigen::JacobiSVD<Dense<S>, Eigen::NoQRPreconditioner> svd(
      ToEigen(a), vectors ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0);
  if (!vectors) return {FromEigen<S>(svd.singularValues()), {}, {}};
  return {FromEigen<S>(svd.singularValues()), FromEigen<S>(svd.matrixU()),
          FromEigen<S>(svd.matrixV())};
}

template <class S>
std::optional<Eigensystem<S>> SelfAdjointEigensystem(const Matrix<S>& a, bool vectors) {
  const Eigen::SelfAdjointEigenSolver<Dense<S>> solver(
      ToEigen(a), vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return std::nullopt;
  return Eigensystem<S>{FromEigen<S>(solver.eigenvalues()),
                        vectors ? FromEigen<S>(solver.eigenvectors()) : Matrix<S>()};
}

std::optional<Schur> FactorSchur(const Matrix<Complex128>& a) {
  const Eigen::ComplexSchur<Dense<Complex128>> schur(ToEigen(a));
  if (schur.info() != Eigen::Success) return std::nullopt;
  return Schur{FromEigen<Complex128>(schur.matrixU()), FromEigen<Complex128>(schur.matrixT())};
}

std::optional<RealSchur> FactorRealSchur(const Matrix<double>& a) {
  const Eigen::RealSchur<Dense<double>> schur(ToEigen(a));
  if (schur.info() != Eigen::Success) return std::nullopt;
  return RealSchur{FromEigen<double>(schur.matrixU()), FromEigen<double>(schur.matrixT())};
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define AB_INSTANTIATE(S)                                                           \
  template Matrix<S> Product(const Matrix<S>&, const Matrix<S>&);                   \
  template Matrix<S> SolveTriangular(const Matrix<S>&, Triangle, const Matrix<S>&); \
  template std::optional<Matrix<S>> Cholesky(const Matrix<S>&);                     \
  template Lu<S> FactorLu(const Matrix<S>&);                                        \
  template Qr<S> FactorQr(const Matrix<S>&, bool);                                  \
  template Svd<S> SquareSvd(const Matrix<S>&, bool);                                \
  template std::optional<Eigensystem<S>> SelfAdjointEigensystem(const Matrix<S>&, bool);
// NOLINTEND(bugprone-macro-parentheses)
AB_INSTANTIATE(double)
AB_INSTANTIATE(Complex128)
#undef AB_INSTANTIATE

}  // namespace ab::linalg
