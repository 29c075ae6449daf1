// The two products that a pass over a regression's terms spends its time in. Both take a block of
// the design with a row for each *column*, so that a vector's lanes are terms, and both leave out
// the half of the work that a triangle or a symmetry makes needless.
#pragma once

#include <vector>

#include "math/table.h"

namespace qb::regression {

// A block's terms are padded with zeros to a multiple of this: three of the widest vectors.
constexpr Index kTermsAtOnce = 24;

// A root of the coefficients' covariance, a few columns at a time and without their outer zeros.
class BandedRoot {
 public:
  explicit BandedRoot(const MatrixView& root);

  // The variance of each term's predictor, padding included.
  std::vector<double> variances(const Table& block, Isa isa) const;

 private:
  struct Band {
    Range rows;
    std::vector<double> values;  // row by row
  };

  struct Kernel;

  std::vector<Band> bands_;
};

// Adds some `rows` of the lower triangle of block diag(weights) block' to `out`.
void add_weighted_squares(const Table& block, const double* weights, Range rows, Table& out,
                          Isa isa);

}  // namespace qb::regression
