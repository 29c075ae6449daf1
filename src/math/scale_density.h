// The conditional of a positive scale s, as a density of t = log s with one peak:
// exp(power t - a s - b s^2 - c / s - d / s^2), for t in [lowest, highest].
#pragma once

#include "math/random.h"

namespace qb {

struct ScaleMoments {
  double inverse;         // E 1 / s
  double inverse_square;  // E 1 / s^2
  double log;             // E log s
  double log_mass;        // of the density as it is written
};

struct ScaleDensity {
  double power = 0;
  double linear = 0;
  double square = 0;
  double inverse = 0;
  double inverse_square = 0;
  // Scales are near 1 on standardised data. The floor stops one that would collapse to 0.
  double lowest = -60;
  double highest = 60;

  double log_at(double t) const;
  double mode() const;
  ScaleMoments moments() const;

  // A move from t that leaves the density invariant.
  double move(double t, Stream& stream) const;
};

}  // namespace qb
