// The columns of a sparse model's design, standardised as they are read from R's memory.
#pragma once

#include <vector>

#include "math/linear.h"
#include "math/product.h"

namespace qb::sparse {

class Columns {
 public:
  // `stored` has a row for each column. It is read only if `dense` has no data.
  Columns(const MatrixView& dense, const SparseView& stored)
      : dense_(dense),
        stored_(stored),
        centres_(Vector::Zero(dense.cols)),
        factors_(Vector::Ones(dense.cols)) {}

  Index rows() const { return dense_.rows; }
  Index count() const { return dense_.cols; }

  // A column for the means, and one for the root mean squares about them.
  Matrix moments(const Runtime& runtime) const;

  // A column with a scale of 0 is read as zeros.
  void standardise(const Vector& centres, const Vector& scales);

  void read(Index column, double* out) const;
  Table read(const std::vector<Index>& columns) const;
  double at(Index row, Index column) const;
  Vector times(const std::vector<Index>& columns, const Vector& coefficients) const;

  // out(k, j) is the product of row k of `centred` with columns[j], for each j of `places`, whose
  // number is even.
  void cross(const Table& centred, const std::vector<Index>& columns, Range places, Table& out,
             Isa isa) const;

 private:
  MatrixView dense_;
  SparseView stored_;
  Vector centres_;
  Vector factors_;
};

}  // namespace qb::sparse
