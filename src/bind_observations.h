// A completion's cells, likelihood and sittings, from R and back.
#pragma once

#include "bind.h"
#include "models/completion/output.h"

namespace qb::bind {

CellSource cell_source(const Rcpp::List& data);

std::optional<completion::Response> response(const Rcpp::List& model, const CellSource& cells);
std::optional<completion::SittingTree> sitting_tree(const Rcpp::List& model,
                                                    const Rcpp::List& data);

// The arrays that R keeps, and the core's view of them.
struct KeptObservations {
  Rcpp::List list;
  completion::ObservationOutput output;

  double* add(const char* name, Index rows, Index cols) {
    Rcpp::NumericMatrix values = zeros(rows, cols);
    list[name] = values;
    return values.begin();
  }
};

KeptObservations allocate_response(const std::optional<completion::Response>& response,
                                   Index draws);
KeptObservations allocate_observations(const completion::Observations& observations, Index draws);

}  // namespace qb::bind
