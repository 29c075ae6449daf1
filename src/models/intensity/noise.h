// Noise whose variance grows with a cell's mean M, as `linear` M + `quadratic` M^2: Poisson (1, 0),
// negative binomial (1, 1 / size) and exponential (0, 1), which is Itakura-Saito.
//
// Each is treated as a Poisson count that has the weight w = M / variance.
#pragma once

#include "inference/archive.h"

namespace qb::intensity {

// A run of cells. Each array may be read and written up to the next whole vector.
struct CellRun {
  Index count;
  const double* values;
  double* geometric;  // g: the product of the factors' geometric means, in place of M
  double* means;      // M; unused for Poisson noise
};

struct Misfit {
  double loss = 0;
  double slope = 0;  // of the loss in `quadratic`
  double curvature = 0;

  Misfit& operator+=(const Misfit& other) {
    loss += other.loss;
    slope += other.slope;
    curvature += other.curvature;
    return *this;
  }
};

struct Noise {
  // Keeps y / g finite in single precision, where no component reaches a cell.
  static constexpr double kLeastMean = 1e-25;

  double linear;
  double quadratic;
  bool learnt;

  // Then every weight is 1, and a zero need not be visited.
  bool is_poisson() const { return quadratic == 0; }
  double variance(double mean) const { return mean * (linear + quadratic * mean); }

  // Overwrites g with w y / g, and M with w. `whitened` takes the root of w.
  void weigh(const CellRun& run, bool whitened, Isa isa) const;

  // Minus the log likelihood, less its terms in y alone, plus w y log(M / g) for the factors'
  // uncertainty. For Poisson noise it leaves out the sum of M.
  Misfit misfit(const CellRun& run, Isa isa) const;

  // A step of Fisher scoring, if the size is learnt.
  void learn(const Misfit& misfit);

  void archive(Archive& archive) { archive("quadratic", quadratic); }
};

}  // namespace qb::intensity
