// Stochastic VB exactly as Alquier and Ridgway's theorem has it: projected gradient steps of one
// fixed size on (mean, lower triangular root), whose iterates are averaged.
#pragma once

#include "inference/stochastic.h"

namespace qb {

struct ProjectedOptions {
  Index steps;
  double step_size;
  double radius;  // of the ball that holds the mean and the root together
  double floor;   // of the root's diagonal
  std::uint64_t seed;
};

// Starts at a mean of 0 and a root of `floor` times the identity. The trace has the sampled
// objective, averaged over up to 200 stretches, and the last step of each.
Approximated projected_vb(const Target& target, const ProjectedOptions& options,
                          const Progress& progress);

}  // namespace qb
