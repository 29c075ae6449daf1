// Many small Gaussian problems at once, one to each vector lane.
#pragma once

#include "math/linear.h"

namespace qb {

// Coefficients x ~ N(mean, diag(1 / precision)), under a squared loss times weight / 2.
struct RidgePrior {
  Index dimension;
  const double* mean;
  const double* precision;
  double weight;
};

// Each of the table's `rows` holds the packed cross-products of (regressors, target), and is
// overwritten with the packed second moments of (x, 1). They are the posterior's or, given
// `normals` (dimension standard normals for each row), those of one draw from it. Returns
// the summed log determinants of the posterior precisions, or 0 for a draw.
double solve_ridges(Table& table, Range rows, const RidgePrior& prior, const double* normals,
                    Isa isa);

// The same for Adler's (1981) over-relaxed draw. A row's distance from its posterior mean has the
// given `correlation` with that of its row of `previous`, which leaves the posterior invariant.
void relax_ridges(Table& table, Range rows, const RidgePrior& prior, double* normals,
                  const Table& previous, double correlation, Isa isa);

// Replaces each row's packed symmetric S by map S map'.
void transform_packed(Table& table, const Matrix& map, const Runtime& runtime);

}  // namespace qb
