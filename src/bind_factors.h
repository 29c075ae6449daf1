// The R form of a matrix model's posterior: two `modes`, the rows and the columns, each with the
// matrices `factors`, `offsets` and `covariance`. These have a column for each row of the side, and
// are NULL where they do not apply.
#pragma once

#include <optional>

#include "bind.h"
#include "models/factors.h"

namespace qb::bind {

struct FactorShape {
  std::array<Index, 2> sizes;
  Index rank;
  Index draws;
  bool offsets;
  std::optional<Index> covariance;  // doubles for each row
};

struct FactorOutput {
  Rcpp::List list;
  FactorArrays<double> arrays;
};

Rcpp::List matrix_mode(const Rcpp::List& posterior, int axis);

Factors borrow_factors(const Rcpp::List& posterior);

// The matrices `u` and `v` of the `start` of a model, whose rank is within `ranks`; empty if none.
std::array<Table, 2> start_factors(const Rcpp::List& spec, Index rows, Index cols, Range ranks);

FactorOutput allocate_factors(const FactorShape& shape);

}  // namespace qb::bind
