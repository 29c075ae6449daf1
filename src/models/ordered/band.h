// A symmetric matrix that is 0 beyond a few diagonals.
#pragma once

#include "math/linear.h"

namespace qb::ordered {

struct Entry {
  Index place;
  double value;
};

class Band {
 public:
  Band() = default;
  Band(Index size, Index width) : lower_(Matrix::Zero(std::min(width, size - 1) + 1, size)) {}

  Index size() const { return lower_.cols(); }
  Index width() const { return lower_.rows() - 1; }
  double trace() const { return lower_.row(0).sum(); }
  double diagonal(Index i) const { return lower_(0, i); }

  // Adds `weight` times a sparse vector's outer product. An entry too far from the first is moved
  // nearer, which keeps the vector's sum.
  void add_outer(std::vector<Entry>& entries, double weight);

  Band& operator*=(double factor) {
    lower_ *= factor;
    return *this;
  }

  // `factor` times this, plus the other. Their sizes agree.
  Band times_plus(double factor, const Band& other) const;

  // The sum of the products of the two's entries.
  double inner(const Band& other) const;

  // Adds `factor` times this times x to `out`. The numbers of both are `step` apart.
  void multiply_add(const double* x, double factor, double* out, Index step) const;

  // Overwrites itself with L and D of L D L'. The functions below are for the result.
  void factorise();
  double log_determinant() const { return lower_.row(0).array().log().sum(); }
  void solve(double* x) const;
  void colour(double* x) const;  // gives standard normals the inverse as their covariance
  Band inverse() const;          // only its entries within the band

 private:
  Index reach(Index j) const { return std::min(width(), size() - 1 - j); }
  void solve_upper(double* x) const;

  Matrix lower_;  // entry (j + k, j) is at (k, j)
};

}  // namespace qb::ordered
