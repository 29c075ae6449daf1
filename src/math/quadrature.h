// Quadrature rules. The weights sum to 1, so a rule takes a mean.
#pragma once

#include <vector>

#include "runtime/runtime.h"

namespace qb {

struct Rule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

// For the uniform distribution on (0, 1). The largest node comes first.
Rule legendre_rule(Index size);

// For a standard normal z and a function of sd z that varies on a scale of 1, such as the logistic.
// The wider the normal, the more nodes; their number is a multiple of kMaxLanes.
const Rule& normal_rule(double sd);

}  // namespace qb
