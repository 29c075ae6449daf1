// Learning a kernel from some values, by Fisher's scoring of each given its neighbours.
#pragma once

#include "models/ordered/neighbours.h"

namespace qb::ordered {

// Each parameter is normal. The weights share one more shift, whose prior is flat, unless one of
// them is `fixed`.
struct KernelPrior {
  Vector mean;
  Vector sd;  // 0 fixes a parameter
};

// Some columns of values at the same sites, which are independent given the kernel.
struct KernelData {
  const Sheets& sheets;
  MatrixView values;
  const double* levels;  // each site's multiple of its innovation's variance, or null
  double weight;         // of each column
  // A variance that each sheet's values share beside the kernel's. A large one sets their mean
  // aside, as restricted likelihood does; else values that have lost their mean seem to come back
  // to it.
  double shared;
};

inline double large_variance(const Kernel& kernel) {
  return 30 * (kernel({0, 0}) + kernel.nugget());
}

struct ScoringRules {
  Index sites;  // at most so many are scored
  Index neighbours;
  int steps = 0;
  // Whether to end at the weights' posterior means. Only a kernel of few values then changes.
  bool averages = false;
};

Kernel learnt_kernel(const Kernel& start, const KernelPrior& prior, const KernelData& data,
                     const ScoringRules& rules, const Runtime& runtime);

}  // namespace qb::ordered
