// Expectation propagation for a regression whose noise and own parameters are given. Each term has
// a site, a quadratic loss of its predictor that stands in for its own. All move at once.
#pragma once

#include <atomic>

#include "inference/optimise.h"
#include "models/regression/sites.h"

namespace qb::regression {

class Propagation {
 public:
  // The model must outlive it. The first sites are the expected losses under `start`.
  Propagation(const Model& model, const Gaussian& start, Vector nuisance, const Runtime& runtime);

  // The trace has the `objective`, which is minus the log evidence and need not fall, and the
  // `change` that an undamped step would make, in nats for each coefficient.
  // Sweeps that diverge give the one that came closest to a fixed point.
  Propagated fit(const OptimiseOptions& options, const Progress& progress);

 private:
  // The sum of the wanted sites and the prior, as a function of the coefficients.
  struct Wanted {
    double log_evidence;
    Vector gradient;
    Matrix precision;
  };

  Wanted wanted_by(const TermRule& rule) const;
  void begin_sites(Range range, Terms& terms);
  void match_moments(Range range, Terms& terms);
  void want(Index term, const Site& site, Terms& terms, Index place);
  double change(const Wanted& wanted) const;
  bool move(const Wanted& wanted, double step);
  bool move_at_most(const Wanted& wanted, double& step);

  const Model& model_;
  const Runtime& runtime_;
  Vector nuisance_;
  Gaussian q_;
  Matrix precision_;
  double log_root_ = 0;  // the log determinant of q's root
  std::vector<Site> sites_;
  std::vector<Site> wanted_;
  std::atomic<Index> improper_{0};  // the cavities of the last pass that were not distributions
};

}  // namespace qb::regression
