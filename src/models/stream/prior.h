// A mixture's priors: on the number and shares of its components, and on what they have in common.
#pragma once

#include "models/stream/sketch.h"

namespace qb::stream {

constexpr double kImpossible = -1e200;

struct CountPrior {
  std::vector<double> log_weights;  // of a partition into 0, 1, ... components
  double concentration;             // of the Dirichlet prior on their shares

  Index most() const { return static_cast<Index>(log_weights.size()) - 1; }
  double log_weight(Index count) const { return count > most() ? kImpossible : log_weights[count]; }
};

CountPrior open_count(double points, Index most, Index columns);
CountPrior fixed_count(Index count, Index columns);

// What is learnt of the components in general, as logarithms: the typical variance of each column
// within one; the ratio of that to the variance between centres; and how many points the typical
// variances are worth beside a component's own.
using Hyper = Vector;

double log_hyper_prior(const Hyper& hyper);

// A start for a chain whose components have these totals.
Hyper guess_hyper(const Sketch& totals);

}  // namespace qb::stream
