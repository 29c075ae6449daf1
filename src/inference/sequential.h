// Sequential Monte Carlo, which needs no gradient.
//
// It goes from the prior to the posterior through rising temperatures. It then fits an envelope to
// what it found, and goes afresh to the posterior from a mixture of that and any guide's, which
// takes few stages and so gives a far more precise evidence. A pilot chooses every temperature and
// tunes every move, and is thrown away. Given the pilot, the runs are independent and their
// estimates of the evidence unbiased.
#pragma once

#include "inference/envelope.h"
#include "inference/loop.h"
#include "inference/target.h"

namespace qb {

struct SequentialOptions {
  std::uint64_t seed;
  Index runs;
  Index chains;  // that each run resamples at a stage; every state of each is a particle
  Index length;  // of a chain
  Index kept;    // the draws that each run returns
};

// Gives any approximations that are known of the posterior at a share of its temperature.
using Guide = std::function<std::vector<Envelope>(double)>;

struct SequentialResult {
  // A row for each stage from the prior: its `share` of the temperature, the mean `loss` there, and
  // each run's `log_evidence`. The last row's are from the second pass.
  Trace path;
  Vector first_evidence;  // each run's log evidence from the first pass
  Matrix draws;           // a column for each, run after run
  Vector losses;
};

SequentialResult sequential_monte_carlo(const Target& target, const Guide& guide,
                                        const SequentialOptions& options, const Runtime& runtime,
                                        const Progress& progress);

}  // namespace qb
