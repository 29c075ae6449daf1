#include "models/table/holes.h"

namespace qb::table {

void Holes::find(const double* row, Index width) {
  places_.clear();
  for (Index j = 0; j < width; ++j) {
    if (std::isnan(row[j])) places_.push_back(j);
  }
}

double Holes::factorise(const Matrix& precision) {
  double log_determinant = 0;
  double pivots = 1;
  for (Index a = 0; a < count(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      double rest = precision(places_[b], places_[a]);
      for (Index k = 0; k < b; ++k) rest -= factor(a, k) * factor(b, k);
      factor(a, b) = b < a ? rest * factor(b, b) : 1 / std::sqrt(std::max(rest, 1e-12));
    }
    pivots *= factor(a, a);
    if (a % 16 == 15) log_determinant -= 2 * std::log(std::exchange(pivots, 1));
  }
  return count() == 0 ? 0 : log_determinant - 2 * std::log(pivots);
}

double Holes::explain(const double* product) {
  double squares = 0;
  for (Index a = 0; a < count(); ++a) {
    double rest = product[places_[a]];
    for (Index k = 0; k < a; ++k) rest -= factor(a, k) * work_[k];
    work_[a] = rest * factor(a, a);
    squares += work_[a] * work_[a];
  }
  return squares;
}

void Holes::step(double* row) {
  for (Index a = count() - 1; a >= 0; --a) {
    work_[a] *= factor(a, a);
    for (Index k = 0; k < a; ++k) work_[k] -= factor(a, k) * work_[a];
    row[places_[a]] -= work_[a];
  }
}

// It overwrites the factor with its inverse, a row at a time.
void Holes::add_covariance(double weight, Table& sums) {
  for (Index a = 0; a < count(); ++a) {
    std::fill_n(work_.begin(), a, 0.0);
    for (Index k = 0; k < a; ++k) {
      for (Index b = 0; b <= k; ++b) work_[b] += factor(a, k) * factor(k, b);
    }
    for (Index b = 0; b < a; ++b) factor(a, b) = -work_[b] * factor(a, a);
  }
  for (Index a = 0; a < count(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      double entry = 0;
      for (Index k = a; k < count(); ++k) entry += factor(k, a) * factor(k, b);
      sums(places_[a], places_[b]) += weight * entry;
      if (b < a) sums(places_[b], places_[a]) += weight * entry;
    }
  }
}

}  // namespace qb::table
