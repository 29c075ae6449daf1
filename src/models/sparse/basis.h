// The functions from which curves are made, the smoothest first. Term m has a size of about 1 / m,
// which makes rough curves unlikely. Saved fits rely on these definitions.
#pragma once

#include "math/linear.h"

namespace qb::sparse {

// For one variable of an additive model: x, two powers and then cosines, made orthogonal on the
// training values. Beyond those, and beyond their outlier fences, only the first term goes on.
class CurveBasis {
 public:
  CurveBasis(const double* values, Index count, Index terms, Isa isa);

  // Writes a column for each term.
  void evaluate(const double* values, Index count, double* out) const;

 private:
  Table raw_terms(const double* values, Index count) const;

  Isa isa_;
  double low_;
  double high_;
  Vector centres_;
  Table mixing_;
};

constexpr Index kLinkTerms = 10;

// For the link of an index with mean 0 and variance 1. Even terms, counted from 1, are even.
inline void link_terms(double index, double* out) {
  const double squashed = index / std::sqrt(index * index + 4);
  out[0] = index;
  out[1] = (std::min(index * index, 16.0) - 1) / std::sqrt(8.0);
  double before = squashed;
  double chebyshev = 2 * squashed * squashed - 1;
  for (Index m = 3; m <= kLinkTerms; ++m) {
    before = std::exchange(chebyshev, 2 * squashed * chebyshev - before);
    out[m - 1] = chebyshev * (std::sqrt(2.0) / static_cast<double>(m));
  }
}

inline double link_value(double index, const double* coefficients) {
  double terms[kLinkTerms];
  link_terms(index, terms);
  return dot(terms, coefficients, kLinkTerms);
}

}  // namespace qb::sparse
