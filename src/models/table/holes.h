// The holes of one row of a table, under a normal law with the precision Q.
#pragma once

#include "math/linear.h"
#include "math/product.h"

namespace qb::table {

// A row has few holes, so these are plain loops. The factor is L, with L L' = Q at the holes.
class Holes {
 public:
  explicit Holes(Index width) : factor_(width * width), work_(width) { places_.reserve(width); }

  // The holes are the row's NaNs.
  void find(const double* row, Index width);

  const std::vector<Index>& places() const { return places_; }
  Index count() const { return static_cast<Index>(places_.size()); }

  // Returns the log determinant of Q at the holes.
  double factorise(const Matrix& precision);

  // Given Q times a row's deviations, how much of their squared length the holes can take away. It
  // leaves L^-1 times that product's entries at the holes in whitened().
  double explain(const double* product);
  double* whitened() { return work_.data(); }

  // Takes L'^-1 whitened() from the row's holes. Straight after explain(), that is the step to
  // their conditional mean.
  void step(double* row);

  // Adds the holes' conditional covariance, times `weight`, to their entries of `sums`.
  void add_covariance(double weight, Table& sums);

 private:
  double& factor(Index a, Index b) { return factor_[a * count() + b]; }

  std::vector<Index> places_;
  std::vector<double> factor_;  // with the reciprocal of each entry of the diagonal
  std::vector<double> work_;
};

}  // namespace qb::table
