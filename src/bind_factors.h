// The R form of a matrix model's posterior: lists `rows` and `cols`, each with the matrices
// `factors`, `offsets` and `covariance`. These have a column for each row of the side, and are
// NULL where they do not apply.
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

Factors borrow_factors(const Rcpp::List& posterior);
// The matrices `u` and `v` of a list.
std::array<Table, 2> factor_tables(const Rcpp::List& factors, Index rows, Index cols);

FactorOutput allocate_factors(const FactorShape& shape);

}  // namespace qb::bind
