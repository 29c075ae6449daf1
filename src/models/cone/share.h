// The prior of one component's share of a row: exactly 0, or else exponential.
#pragma once

#include "math/linear.h"

namespace qb::cone {

struct SharePrior {
  double log_mean;  // of a share that is not 0
  double zero_log_odds;

  double zero_chance() const { return 1 / (1 + std::exp(-zero_log_odds)); }
};

// Shares that are each seen through normal noise, and what the prior then makes of them.
class Tilted {
 public:
  Tilted(const Vector& centres, const Vector& variances, const SharePrior& prior, Isa isa);

  double log_evidence() const { return log_evidence_; }

  Vector zero;  // the chance of it
  Vector mean;
  Vector variance;

 private:
  double log_evidence_ = 0;
};

}  // namespace qb::cone
