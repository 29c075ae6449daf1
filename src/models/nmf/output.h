// Writes the model's state into the arrays that R keeps, each side with the prior as one last row.
// Every learnt column of V is scaled to sum to 1, and its loadings carry its size.
#pragma once

#include "models/factors.h"
#include "models/nmf/model.h"

namespace qb::nmf {

struct Output {
  FactorArrays<double> factors;
  double* scales;  // for each draw, the prior's scale of each component's loadings
};

// Component l of the output is component order[l] of the model.
void write(const Model& model, const std::vector<Index>& order, const Take& take, Index slot,
           const Output& out);

}  // namespace qb::nmf
