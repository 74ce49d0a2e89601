// Dense factorisations, on Eigen, which no other file has to compile. No matrix may be empty.
#pragma once

#include <optional>

#include "ops/linalg/matrix.h"

namespace ab::linalg {

template <class S>
Matrix<S> Product(const Matrix<S>& a, const Matrix<S>& b);

enum class Triangle : uint8_t { kLower, kUpper };

// The x for which a x = b. Reads only that triangle of `a`.
template <class S>
Matrix<S> SolveTriangular(const Matrix<S>& a, Triangle triangle, const Matrix<S>& b);

// The lower triangle l for which l l* = a, if `a` is positive definite. Reads its lower triangle.
template <class S>
std::optional<Matrix<S>> Cholesky(const Matrix<S>& a);

// Row i of l u is row order[i] of the matrix.
template <class S>
struct Lu {
  Matrix<S> packed;  // u, and below it l without its diagonal of ones.
  std::vector<int64_t> order;
  int sign;  // Of that permutation.
};

template <class S>
Lu<S> FactorLu(const Matrix<S>& a);

template <class S>
struct Qr {
  Matrix<S> q;
  Matrix<S> r;
};

// Unless `full`, q has no more columns than `a`.
template <class S>
Qr<S> FactorQr(const Matrix<S>& a, bool full);

// The matrix is u diag(values) v*.
template <class S>
struct Svd {
  Matrix<S> values;  // A column of reals, falling.
  Matrix<S> u;
  Matrix<S> v;
};

// Of a square matrix of finite numbers. Without `vectors`, u and v are empty.
template <class S>
Svd<S> SquareSvd(const Matrix<S>& a, bool vectors);

template <class S>
struct Eigensystem {
  Matrix<S> values;   // A column of reals, rising.
  Matrix<S> vectors;  // Empty unless asked for.
};

// Reads the lower triangle of `a`. Nothing if the iteration does not converge.
template <class S>
std::optional<Eigensystem<S>> SelfAdjointEigensystem(const Matrix<S>& a, bool vectors);

// The matrix is u t u*, with u unitary and t upper triangular.
struct Schur {
  Matrix<Complex128> u;
  Matrix<Complex128> t;
};

// Nothing if the iteration does not converge.
std::optional<Schur> FactorSchur(const Matrix<Complex128>& a);

// The same in real numbers, where t has a block of 2 by 2 for each pair of complex eigenvalues.
struct RealSchur {
  Matrix<double> u;
  Matrix<double> t;
};

std::optional<RealSchur> FactorRealSchur(const Matrix<double>& a);

}  // namespace ab::linalg
