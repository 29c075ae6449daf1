// Small dense linear algebra. Eigen's decompositions are compiled once, behind these functions.
#pragma once

#include "math/eigen.h"
#include "math/random.h"
#include "math/table.h"

namespace qb {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

inline MatrixView view_of(const Matrix& a) { return {a.data(), a.rows(), a.cols(), 1, a.rows()}; }
Matrix to_matrix(const MatrixView& a);
Matrix unpack(const double* packed, Index order);

inline Eigen::Map<Vector> row_of(Table& a, Index i) { return {a.row(i), a.cols()}; }
inline Eigen::Map<const Vector> row_of(const Table& a, Index i) { return {a.row(i), a.cols()}; }

// Each completes a sum of which other processes may hold a share.
inline void merge(Matrix& a, const Runtime& runtime) { runtime.merge({a.data(), a.size(), false}); }
inline void merge(Vector& a, const Runtime& runtime) { runtime.merge({a.data(), a.size(), false}); }
inline void merge(Table& a, const Runtime& runtime, bool rough = false) {
  runtime.merge({a.row(0), a.rows() * a.stride(), rough});
}

Vector sum_rows(const Table& a, Range rows);
Table side_by_side(const Table& left, const Table& right);

// a b, through the vector kernels, which spares each caller compiling Eigen's product.
Matrix product(const Matrix& a, const Matrix& b);
Matrix product(const Matrix& a, const Matrix& b, const Runtime& runtime);

// a v, a'v and u v'.
Vector times(const Matrix& a, const Vector& v);
Vector transposed_times(const Matrix& a, const Vector& v);
Matrix outer_product(const Vector& u, const Vector& v);

// a'b, merged between the processes that hold their rows.
Matrix cross_product(const Table& a, const Table& b, const Runtime& runtime);

// a b
Table times(const Table& a, const Matrix& b, const Runtime& runtime);

struct Spectrum {
  Vector values;  // largest first
  Matrix vectors;
};
Spectrum symmetric_spectrum(const Matrix& a);

// a^-1 b, for a positive definite a.
Matrix solve_positive(const Matrix& a, const Matrix& b);

double log_determinant(const Matrix& positive);

// Zeros if the matrix is not positive definite.
Vector inverse_diagonal(const Matrix& a);

struct InverseRoot {
  Matrix root;             // root root' is the inverse
  double log_determinant;  // of the root

  bool exists() const { return std::isfinite(log_determinant); }
};

// It exists only if the lower triangle of a is that of a positive definite matrix.
InverseRoot inverse_root(const Matrix& a);

// The same for a matrix that may be large: it uses the threads, and can be interrupted.
InverseRoot inverse_root(const Matrix& a, const Runtime& runtime);

// log(sum(exp(logs))), without overflow.
double log_total(const Vector& logs);

Vector normal_vector(Index size, Stream& stream);

}  // namespace qb
