// Slice sampling in one dimension, by stepping out and shrinking (Neal 2003).
#pragma once

#include "math/random.h"

namespace qb {

// A move from `x` that leaves the density invariant. `width`, a guess at the density's spread,
// must not depend on x.
template <class LogDensity>
double slice_sample(const LogDensity& log_density, double x, double width, Stream& stream) {
  constexpr int kSteps = 32;
  const double level = log_density(x) + std::log(stream.uniform());
  double left = x - width * stream.uniform();
  double right = left + width;
  int left_steps = static_cast<int>(kSteps * stream.uniform());
  int right_steps = kSteps - 1 - left_steps;
  while (left_steps-- > 0 && log_density(left) > level) left -= width;
  while (right_steps-- > 0 && log_density(right) > level) right += width;
  // A slice narrower than rounding, or a density of NaN, leaves x where it is.
  for (int tries = 0; tries < 200; ++tries) {
    const double proposal = left + (right - left) * stream.uniform();
    if (log_density(proposal) > level) return proposal;
    (proposal < x ? left : right) = proposal;
  }
  return x;
}

}  // namespace qb
