// New rows, given a fitted column side.
#pragma once

#include "models/completion/output.h"

namespace qb::completion {

struct Projection {
  Factors parent;  // its column side, on the columns that the cells index
  Vector column_weights;
  Vector prior_weights;   // of the new rows, as in Side
  Table features;         // of the new rows, with a last column of ones
  const double* laws;     // for each draw, as in Output
  const double* weights;  // for each draw, the temperature times the noise precision
  double alpha;
  double noise_shape;  // of the rows' weights, or 0 if the noise is even
  std::uint64_t seed;
};

struct Projected {
  FactorSide<double> rows;
  double* weights;
  ObservationOutput observations;
};

// Writes the rows' moments or, for a parent with draws, a draw for each of those.
void project(const Cells& cells, const Projection& projection, Observations observations,
             const Projected& out, const Runtime& runtime);

}  // namespace qb::completion
