// Factorisations in the packed forms that LAPACK leaves, which programs from JAX go on to unpack.
#include <limits>
#include <numeric>

#include "ops/linalg/algorithms.h"
#include "ops/linalg/batch.h"

namespace ab::linalg {
namespace {

Op DefineLikeLapack(const std::string& signature, const std::string& attrs = "") {
  return Define(signature + " where T: {floating, complex}" + attrs).ComputesInFloat();
}

void PackedShapes(Inference& c) {
  const BatchShape a(c, 0);
  c.SetShape(0, c.shape(0));
  c.SetShape(1, a.With({a.diagonal()}));
}

// The pivots count from 1. Row i of the product of the factors is row order[i] of the input.
const Op kPivotedLu =
    DefineLikeLapack("_PivotedLu(input: T) -> (lu: T, pivots: int32, order: int32)")
        .Shape([](Inference& c) {
          const BatchShape a(c, 0);
          PackedShapes(c);
          c.SetShape(2, a.With({a.rows}));
        })
        .Kernel(EachItem([]<class S>(const Item<S>& item) {
          Matrix<S> a = item.Read(0);
          const int64_t steps = std::min(a.rows, a.columns);
          int32_t* pivots = item.call().output(1).template data<int32_t>() + item.index() * steps;
          int32_t* order = item.call().output(2).template data<int32_t>() + item.index() * a.rows;
          std::iota(order, order + a.rows, 0);
          const auto size = [](S x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
          for (int64_t k = 0; k < steps; ++k) {
            const int64_t pivot =
                std::ranges::max_element(&a(k, k), &a(0, k) + a.rows, {}, size) - &a(0, k);
            pivots[k] = static_cast<int32_t>(pivot + 1);
            if (a(pivot, k) == S{}) continue;
            std::swap(order[k], order[pivot]);
            for (int64_t j = 0; j < a.columns; ++j) std::swap(a(k, j), a(pivot, j));
            for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k);
            for (int64_t j = k + 1; j < a.columns; ++j) {
              const S factor = a(k, j);
              for (int64_t i = k + 1; i < a.rows; ++i) a(i, j) -= a(i, k) * factor;
            }
          }
          item.Write(0, a);
        }));

template <class S>
double LengthOf(std::span<S> x) {
  double length = 0;
  for (const S each : x) length = std::hypot(length, std::abs(each));
  return length;
}

// A reflector is 1 - tau v v*, where v begins with a 1 that is not stored.
//
// Makes the one whose adjoint takes x to a real number and zeros. Leaves that number and v in x,
// and returns tau.
template <class S>
S MakeReflector(std::span<S> x) {
  const double rest = LengthOf(x.subspan(1));
  if (rest == 0 && std::imag(x[0]) == 0) return 0;
  const double beta = -std::copysign(std::hypot(rest, std::abs(x[0])), std::real(x[0]));
  const S alpha = std::exchange(x[0], beta);
  for (S& each : x.subspan(1)) each /= alpha - beta;
  return (beta - alpha) / beta;
}

// To the last rows of the columns from `first` on.
template <class S>
void Reflect(std::span<const S> v, S tau, Matrix<S>& a, int64_t first) {
  for (int64_t j = first; j < a.columns; ++j) {
    S* x = &a(a.rows - std::ssize(v), j);
    S sum = x[0];
    for (size_t i = 1; i < v.size(); ++i) sum += Conjugate(v[i]) * x[i];
    sum *= tau;
    x[0] -= sum;
    for (size_t i = 1; i < v.size(); ++i) x[i] -= v[i] * sum;
  }
}

template <class S>
std::span<S> ColumnFrom(Matrix<S>& a, int64_t row, int64_t column) {
  return {&a(row, column), static_cast<size_t>(a.rows - row)};
}

const Op kReflectors = DefineLikeLapack("_Reflectors(input: T) -> (packed: T, taus: T)")
                           .Shape(PackedShapes)
                           .Kernel(EachItem([]<class S>(const Item<S>& item) {
                             Matrix<S> a = item.Read(0);
                             Matrix<S> taus(std::min(a.rows, a.columns), 1);
                             for (int64_t k = 0; k < taus.rows; ++k) {
                               taus(k, 0) = MakeReflector(ColumnFrom(a, k, k));
                               Reflect<S>(ColumnFrom(a, k, k), Conjugate(taus(k, 0)), a, k + 1);
                             }
                             item.Write(0, a);
                             item.Write(1, taus);
                           }));

// The columns that `leads` marks, and then always that with the most outside the span of those
// before it. `leads` is a matrix of one column.
template <class S>
void PivotColumns(Matrix<S> a, const Matrix<S>& leads, std::span<int32_t> order) {
  std::iota(order.begin(), order.end(), 0);
  const auto exchange = [&](int64_t j, int64_t k) {
    std::swap(order[j], order[k]);
    for (int64_t i = 0; i < a.rows; ++i) std::swap(a(i, j), a(i, k));
  };
  int64_t fixed = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    if (leads(j, 0) != S{}) exchange(j, fixed++);
  }
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    if (k >= fixed) {
      std::vector<double> lengths;
      for (int64_t j = k; j < a.columns; ++j) lengths.push_back(LengthOf(ColumnFrom(a, k, j)));
      exchange(k, k + (std::ranges::max_element(lengths) - lengths.begin()));
    }
    const S tau = MakeReflector(ColumnFrom(a, k, k));
    Reflect<S>(ColumnFrom(a, k, k), Conjugate(tau), a, k + 1);
  }
}

const Op kPivotColumns =
    DefineLikeLapack("_PivotColumns(input: T, leads: T) -> (order: int32)")
        .Shape([](Inference& c) {
          const BatchShape a(c, 0);
          Merge(a.With({a.columns, 1}), c.shape(1));
          c.SetShape(0, a.With({a.columns}));
        })
        .Kernel(EachItem([]<class S>(const Item<S>& item) {
          const Matrix<S> a = item.Read(0);
          const std::span<int32_t> all = item.call().output(0).template values<int32_t>();
          PivotColumns(a, item.Read(1), all.subspan(item.index() * a.columns, a.columns));
        }));

// The taus are a matrix of one column.
BatchShape ShapeOfReflectors(const Inference& c) {
  const BatchShape a(c, 0);
  const BatchShape taus(c, 1);
  Require(Compatible(a.batch, taus.batch) && Compatible(taus.columns, 1) &&
              (a.diagonal() == kUnknown || taus.rows <= a.diagonal()),
          "the factors {} do not suit the reflectors {}", c.shape(1), c.shape(0));
  return a;
}

const Op kReflect =
    DefineLikeLapack("_Reflect(packed: T, taus: T, x: T) -> (y: T)", "; adjoint: bool")
        .Shape([](Inference& c) {
          const BatchShape a = ShapeOfReflectors(c);
          c.SetShape(0, Merge(a.With({a.rows, kUnknown}), c.shape(2)));
        })
        .Kernel(EachItem([]<class S>(const Item<S>& item) {
          Matrix<S> a = item.Read(0);
          const Matrix<S> taus = item.Read(1);
          Matrix<S> x = item.Read(2);
          const bool is_adjoint = item.attrs().GetBool("adjoint");
          for (int64_t i = 0; i < taus.rows; ++i) {
            const int64_t k = is_adjoint ? i : taus.rows - 1 - i;
            Reflect<S>(ColumnFrom(a, k, k), is_adjoint ? Conjugate(taus(k, 0)) : taus(k, 0), x, 0);
          }
          item.Write(0, x);
        }));

const Op kProductOfReflectors =
    DefineLikeLapack("_ProductOfReflectors(packed: T, taus: T) -> (q: T)")
        .Shape([](Inference& c) {
          ShapeOfReflectors(c);
          SameShape(c);
        })
        .Kernel(EachItem([]<class S>(const Item<S>& item) {
          Matrix<S> a = item.Read(0);
          const Matrix<S> taus = item.Read(1);
          Matrix<S> q = Matrix<S>::Identity(a.rows, a.columns);
          for (int64_t k = taus.rows - 1; k >= 0; --k)
            Reflect<S>(ColumnFrom(a, k, k), taus(k, 0), q, k);
          item.Write(0, q);
        }));

// Of a Hermitian matrix, this is its tridiagonal form.
const Op kHessenberg = DefineLikeLapack("_Hessenberg(input: T) -> (packed: T, taus: T)")
                           .Shape([](Inference& c) {
                             const BatchShape a = BatchShape::OfSquares(c, 0);
                             c.SetShape(0, c.shape(0));
                             c.SetShape(1, a.With({a.rows > 0 ? a.rows - 1 : a.rows}));
                           })
                           .Kernel(EachItem([]<class S>(const Item<S>& item) {
                             Matrix<S> a = item.Read(0);
                             Matrix<S> taus(std::max<int64_t>(a.rows - 1, 0), 1);
                             for (int64_t k = 0; k < taus.rows; ++k) {
                               const S tau =
                                   Conjugate(taus(k, 0) = MakeReflector(ColumnFrom(a, k + 1, k)));
                               const std::vector<S> v(&a(k + 1, k), &a(0, k) + a.rows);
                               Reflect<S>(v, tau, a, k + 1);
                               a = a.Adjoint();
                               Reflect<S>(v, tau, a, 0);
                               a = a.Adjoint();
                             }
                             item.Write(0, a);
                             item.Write(1, taus);
                           }));

// It reads the lower triangle. As in the others, what does not converge gives NaNs.
const Op kHermitianEigensystem =
    DefineLikeLapack("_HermitianEigensystem(input: T) -> (vectors: T, values: T)")
        .Shape([](Inference& c) {
          BatchShape::OfSquares(c, 0);
          PackedShapes(c);
        })
        .Kernel(EachItem([]<class S>(const Item<S>& item) {
          const auto system = SelfAdjointEigensystem(item.Read(0), true);
          for (int i = 0; i < 2; ++i)
            system ? item.Write(i, i == 0 ? system->vectors : system->values) : item.WriteNans(i);
        }));

// Of length 1, with the largest element real.
void NormalizeColumns(Matrix<Complex128>& vectors) {
  for (int64_t j = 0; j < vectors.columns; ++j) {
    const std::span<Complex128> column = ColumnFrom(vectors, 0, j);
    const double length = LengthOf(column);
    const Complex128 largest =
        std::ranges::max(column, {}, [](Complex128 x) { return std::abs(x); });
    for (Complex128& x : column) x *= std::conj(largest) / (std::abs(largest) * length);
  }
}

Matrix<Complex128> EigenvectorsOfTriangle(const Matrix<Complex128>& t) {
  double least = std::numeric_limits<double>::min();
  for (const Complex128 x : t.values)
    least = std::max(least, std::abs(x) * std::numeric_limits<double>::epsilon());
  auto vectors = Matrix<Complex128>::Identity(t.rows, t.rows);
  for (int64_t j = 0; j < t.rows; ++j) {
    for (int64_t i = j - 1; i >= 0; --i) {
      Complex128 sum = 0;
      for (int64_t k = i + 1; k <= j; ++k) sum += t(i, k) * vectors(k, j);
      const Complex128 gap = t(j, j) - t(i, i);
      vectors(i, j) = sum / (std::abs(gap) < least ? least : gap);
    }
  }
  return vectors;
}

// Multiplies columns k and k + 1 by the unitary matrix whose first column is (c, s).
template <class S>
void RotateColumns(Matrix<S>& a, int64_t k, S c, S s) {
  for (int64_t i = 0; i < a.rows; ++i) {
    const S x = a(i, k);
    const S y = a(i, k + 1);
    a(i, k) = x * c + y * s;
    a(i, k + 1) = y * Conjugate(c) - x * Conjugate(s);
  }
}

// It stays a factorisation of the same matrix.
template <class Factors, class S>
void RotateBlock(Factors& schur, int64_t k, S c, S s) {
  RotateColumns(schur.u, k, c, s);
  RotateColumns(schur.t, k, c, s);
  for (int64_t j = 0; j < schur.t.columns; ++j) {
    const S x = schur.t(k, j);
    const S y = schur.t(k + 1, j);
    schur.t(k, j) = x * Conjugate(c) + y * Conjugate(s);
    schur.t(k + 1, j) = y * c - x * s;
  }
}

// Each block gets the real part of its eigenvalues on its diagonal.
std::optional<RealSchur> StandardSchur(const Matrix<double>& a) {
  std::optional<RealSchur> schur = a.IsFinite() ? FactorRealSchur(a) : std::nullopt;
  for (int64_t k = 0; schur && k + 1 < a.rows; ++k) {
    Matrix<double>& t = schur->t;
    if (t(k + 1, k) == 0) continue;
    const double angle = std::atan2(t(k + 1, k + 1) - t(k, k), t(k, k + 1) + t(k + 1, k)) / 2;
    RotateBlock(*schur, k, std::cos(angle), std::sin(angle));
    t(k + 1, k + 1) = t(k, k);
  }
  return schur;
}

// Of the first eigenvalue of the block at k, if there is one.
double ImaginaryPartAt(const Matrix<double>& t, int64_t k) {
  return std::sqrt(std::abs(t(k, k + 1))) * std::sqrt(std::abs(t(k + 1, k)));
}

template <class To, class From>
Matrix<To> ElementsAs(const Matrix<From>& a) {
  Matrix<To> copy(a.rows, a.columns);
  std::ranges::transform(a.values, copy.values.begin(), [](From x) { return std::real(x); });
  return copy;
}

// A real matrix goes by its real form, so that its eigenvalues are exactly real or conjugate.
std::optional<Schur> TriangularSchur(const Matrix<Complex128>& a) {
  if (std::ranges::any_of(a.values, [](Complex128 x) { return x.imag() != 0; }))
    return a.IsFinite() ? FactorSchur(a) : std::nullopt;
  const std::optional<RealSchur> real = StandardSchur(ElementsAs<double>(a));
  if (!real) return std::nullopt;
  Schur schur{ElementsAs<Complex128>(real->u), ElementsAs<Complex128>(real->t)};
  for (int64_t k = 0; k + 1 < a.rows; ++k) {
    const double below = real->t(k + 1, k);
    if (below == 0) continue;
    const double part = ImaginaryPartAt(real->t, k);
    const double length = std::hypot(part, below);
    RotateBlock(schur, k, Complex128(0, part / length), Complex128(below / length));
    schur.t(k, k) = {real->t(k, k), part};
    schur.t(k + 1, k + 1) = {real->t(k, k), -part};
    schur.t(k + 1, k) = 0;
  }
  return schur;
}

void SchurShapes(Inference& c) {
  BatchShape::OfSquares(c, 0);
  PackedShapes(c);
  c.SetShape(2, c.shape(0));
}

void SchurOfItem(const Item<Complex128>& item) {
  const Matrix<Complex128> a = item.Read(0);
  const std::optional<Schur> schur = TriangularSchur(a);
  for (int i = 0; !schur && i < item.call().num_outputs(); ++i) item.WriteNans(i);
  if (!schur) return;
  Matrix<Complex128> values(a.rows, 1);
  for (int64_t i = 0; i < a.rows; ++i) values(i, 0) = schur->t(i, i);
  item.Write(1, values);
  if (!item.attrs().GetBool("has_eigenvectors")) {
    item.Write(0, schur->t);
    return item.Write(2, schur->u);
  }
  const Matrix<Complex128> right = EigenvectorsOfTriangle(schur->t);
  const Matrix<Complex128> left =
      SolveTriangular(right, Triangle::kUpper, Matrix<Complex128>::Identity(a.rows, a.rows))
          .Adjoint();
  for (const int output : {0, 2}) {
    Matrix<Complex128> vectors = Product(schur->u, output == 0 ? left : right);
    NormalizeColumns(vectors);
    item.Write(output, vectors);
  }
}

// Around the eigenvalues, it gives the left and the right eigenvectors, or the Schur form and its
// vectors.
const Op kEigenvalues =
    Define(
        "_Eigenvalues(input: T) -> (left: T, values: T, right: T) where T: complex; "
        "has_eigenvectors: bool")
        .Shape(SchurShapes)
        .Kernel([](Call& call) {
          ForEachItem<Complex128>(call, [](const Item<Complex128>& item) { SchurOfItem(item); });
        });

void RealSchurOfItem(const Item<double>& item) {
  const std::optional<RealSchur> schur = StandardSchur(item.Read(0));
  for (int i = 0; !schur && i < item.call().num_outputs(); ++i) item.WriteNans(i);
  if (!schur) return;
  Matrix<double> imaginary(schur->t.rows, 1);
  for (int64_t k = 0; k + 1 < imaginary.rows; ++k) {
    if (schur->t(k + 1, k) != 0)
      imaginary(k + 1, 0) = -(imaginary(k, 0) = ImaginaryPartAt(schur->t, k));
  }
  item.Write(0, schur->t);
  item.Write(1, imaginary);
  item.Write(2, schur->u);
}

// A pair of complex eigenvalues is a block of 2 by 2, with their real part on its diagonal.
const Op kRealSchur =
    Define("_RealSchur(input: T) -> (form: T, imaginary: T, vectors: T) where T: {float, double}")
        .Shape(SchurShapes)
        .Kernel([](Call& call) {
          ForEachItem<double>(call, [](const Item<double>& item) { RealSchurOfItem(item); });
        });

}  // namespace
}  // namespace ab::linalg
