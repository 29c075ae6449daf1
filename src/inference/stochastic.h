// The loop for stochastic VB: rounds of noisy steps, averaged until the average is precise.
#pragma once

#include "inference/optimise.h"
#include "inference/target.h"

namespace qb {

struct StochasticOptions {
  OptimiseOptions rounds;  // the tolerance is a standard error, in posterior standard deviations
  std::uint64_t seed;
  Index batch_size;
};

struct Approximated {
  Gaussian posterior;
  Optimised run;
};

// `start` has a full covariance, which preconditions the steps. The trace has the objective, as
// estimated from one pair of draws, and the standard error.
Approximated stochastic_vb(const Target& target, const Gaussian& start, const Family& family,
                           const StochasticOptions& options, const Progress& progress);

}  // namespace qb
