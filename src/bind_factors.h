// The R form of a matrix model's posterior: two `modes`, the rows and the columns, each with the
// matrices `factors`, `offsets` and `covariance`. These have a column for each row of the side, and
// are NULL where they do not apply.
#pragma once

#include <optional>

#include "bind.h"
#include "models/recommend.h"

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

// From two lists of cells, and the `places` that their lines have among so many, or 0.
Exclusions exclusions(const std::array<Index, 2>& sizes, const Rcpp::List& lists,
                      const Rcpp::List& places);

}  // namespace qb::bind
