// Gaussian quadrature rules. The weights sum to 1, so a rule takes a mean.
#pragma once

#include <vector>

#include "runtime/runtime.h"

namespace qb {

struct Rule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

// For the uniform distribution on (0, 1).
Rule legendre_rule(Index size);

}  // namespace qb
