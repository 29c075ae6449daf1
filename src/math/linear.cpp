#include "math/linear.h"

#include "math/eigen_solvers.h"
#include "math/product.h"

namespace qb {

Matrix to_matrix(const MatrixView& a) {
  return Matrix::NullaryExpr(a.rows, a.cols, [&](Index i, Index j) { return a(i, j); });
}

Matrix unpack(const double* packed, Index order) {
  return Matrix::NullaryExpr(order, order,
                             [&](Index i, Index j) { return packed[packed_at(i, j)]; });
}

Vector sum_rows(const Table& a, Range rows) {
  Vector total = Vector::Zero(a.cols());
  for (Index i = rows.begin; i < rows.end; ++i) total += row_of(a, i);
  return total;
}

Table side_by_side(const Table& left, const Table& right) {
  Table both(left.rows(), left.cols() + right.cols());
  for (Index i = 0; i < both.rows(); ++i) {
    std::copy_n(right.row(i), right.cols(), std::copy_n(left.row(i), left.cols(), both.row(i)));
  }
  return both;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Table out(a.rows(), b.cols());
  multiply_add(view_of(a), Table(view_of(b)), out, Isa::portable);
  return to_matrix(out.view());
}

Matrix product(const Matrix& a, const Matrix& b, const Runtime& runtime) {
  return to_matrix(times(Table(view_of(a)), b, runtime).view());
}

Vector times(const Matrix& a, const Vector& v) { return a * v; }

Vector transposed_times(const Matrix& a, const Vector& v) { return a.transpose() * v; }

Matrix outer_product(const Vector& u, const Vector& v) {
  return Matrix::NullaryExpr(u.size(), v.size(), [&](Index i, Index j) { return u[i] * v[j]; });
}

Matrix cross_product(const Table& a, const Table& b, const Runtime& runtime) {
  Table out;
  multiply(a.view().transposed(), b, out, runtime);
  merge(out, runtime);
  return to_matrix(out.view());
}

Table times(const Table& a, const Matrix& b, const Runtime& runtime) {
  Table out;
  multiply(a.view(), Table(view_of(b)), out, runtime);
  return out;
}

Spectrum symmetric_spectrum(const Matrix& a) {
  if (a.size() == 0) return {};
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(a);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Matrix solve_positive(const Matrix& a, const Matrix& b) {
  if (a.size() == 0) return b;
  return a.ldlt().solve(b);
}

double log_determinant(const Matrix& positive) {
  return positive.ldlt().vectorD().array().log().sum();
}

// The inverse of the Cholesky factor is built a row at a time, each from the rows before it.
Vector inverse_diagonal(const Matrix& a) {
  const Eigen::LLT<Matrix> cholesky(a);
  Vector diagonal = Vector::Zero(a.rows());
  if (cholesky.info() != Eigen::Success) return diagonal;
  const Matrix& factor = cholesky.matrixLLT();
  Matrix rows = Matrix::Identity(a.rows(), a.rows());
  for (Index k = 0; k < a.rows(); ++k) {
    for (Index l = 0; l < k; ++l) rows.col(k).head(l + 1) -= factor(k, l) * rows.col(l).head(l + 1);
    rows.col(k) /= factor(k, k);
    diagonal += rows.col(k).cwiseAbs2();
  }
  return diagonal;
}

InverseRoot inverse_root(const Matrix& a) {
  const Eigen::LLT<Matrix> cholesky(a);
  const double log_det = -cholesky.matrixLLT().diagonal().array().log().sum();
  if (cholesky.info() != Eigen::Success || !std::isfinite(log_det)) return {{}, std::nan("")};
  return InverseRoot{cholesky.matrixU().solve(Matrix::Identity(a.rows(), a.rows())), log_det};
}

// By halves: the leading block's root, and then that of its Schur complement.
InverseRoot inverse_root(const Matrix& a, const Runtime& runtime) {
  if (a.rows() <= 256) return inverse_root(a);
  const Index head = a.rows() / 2;
  const Index tail = a.rows() - head;
  InverseRoot first = inverse_root(a.topLeftCorner(head, head), runtime);
  if (!first.exists()) return first;
  const Matrix link = product(a.bottomLeftCorner(tail, head), first.root, runtime).transpose();
  InverseRoot second = inverse_root(
      a.bottomRightCorner(tail, tail) - product(link.transpose(), link, runtime), runtime);
  if (!second.exists()) return second;
  Matrix root = Matrix::Zero(a.rows(), a.rows());
  root.topLeftCorner(head, head) = first.root;
  root.topRightCorner(head, tail) =
      -product(first.root, product(link, second.root, runtime), runtime);
  root.bottomRightCorner(tail, tail) = second.root;
  return {std::move(root), first.log_determinant + second.log_determinant};
}

double log_total(const Vector& logs) {
  const double most = logs.maxCoeff();
  double total = 0;
  for (Index k = 0; k < logs.size(); ++k) total += std::exp(logs[k] - most);
  return most + std::log(total);
}

Vector normal_vector(Index size, Stream& stream) {
  Vector normals(size);
  std::generate_n(normals.data(), size, [&] { return stream.normal(); });
  return normals;
}

}  // namespace qb
