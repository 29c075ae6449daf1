// The matrix that the vector kernels read and write.
#pragma once

#include "math/simd.h"
#include "runtime/memory.h"
#include "runtime/runtime.h"

namespace qb {

// A read-only matrix in someone else's memory.
struct MatrixView {
  const double* data;
  Index rows;
  Index cols;
  Index row_step;
  Index col_step;

  double operator()(Index i, Index j) const { return data[i * row_step + j * col_step]; }
  MatrixView transposed() const { return {data, cols, rows, col_step, row_step}; }
  MatrixView row_range(Range r) const {
    return {data + r.begin * row_step, r.size(), cols, row_step, col_step};
  }
  MatrixView col_range(Range r) const { return transposed().row_range(r).transposed(); }
};

// Row-major, each row padded with zeros to whole vectors.
class Table {
 public:
  Table() = default;
  Table(Index rows, Index cols) { reshape(rows, cols); }
  explicit Table(const MatrixView& values) : Table(values.rows, values.cols) {
    for (Index i = 0; i < rows_; ++i) {
      for (Index j = 0; j < cols_; ++j) (*this)(i, j) = values(i, j);
    }
  }

  // A new shape holds zeros; the same shape keeps its values.
  void reshape(Index rows, Index cols) {
    if (rows == rows_ && cols == cols_) return;
    reshape_unset(rows, cols);
    std::fill(values_.begin(), values_.end(), 0.0);
  }

  // For tasks that write every row and its padding, and so share the cost of first touching it.
  void reshape_unset(Index rows, Index cols) {
    rows_ = rows;
    cols_ = cols;
    stride_ = (cols + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
    values_.clear();
    values_.resize(rows * stride_ + kMaxLanes);
    std::fill(values_.end() - kMaxLanes, values_.end(), 0.0);
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index stride() const { return stride_; }
  double* row(Index i) { return values_.data() + i * stride_; }
  const double* row(Index i) const { return values_.data() + i * stride_; }
  double& operator()(Index i, Index j) { return row(i)[j]; }
  double operator()(Index i, Index j) const { return row(i)[j]; }
  MatrixView view() const { return {row(0), rows_, cols_, stride_, 1}; }

  Table& operator+=(const Table& other) {
    for (Index k = 0; k < rows_ * stride_; ++k) row(0)[k] += other.row(0)[k];
    return *this;
  }

  Table& operator*=(double factor) {
    for (Index k = 0; k < rows_ * stride_; ++k) row(0)[k] *= factor;
    return *this;
  }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 0;
  Buffer<double> values_;
};

// A symmetric matrix is packed as the rows of its lower triangle: (0,0), (1,0), (1,1), (2,0), ...
constexpr Index packed_size(Index order) { return order * (order + 1) / 2; }
constexpr Index packed_at(Index i, Index j) {
  return i >= j ? packed_size(i) + j : packed_size(j) + i;
}

inline double dot(const double* a, const double* b, Index length) {
  double total = 0;
  for (Index k = 0; k < length; ++k) total += a[k] * b[k];
  return total;
}

}  // namespace qb
