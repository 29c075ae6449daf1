// Draws of counts. A count is a double, since it may pass any integer type.
#pragma once

#include <algorithm>

#include "math/random.h"
#include "math/simd.h"

namespace qb {

// The middle one of n uniforms is beta, and halves the problem. Few successes are found by
// inversion.
inline double draw_binomial(double trials, double chance, Stream& stream) {
  double successes = 0;
  while (trials * std::min(chance, 1 - chance) > 30) {
    const double below = std::floor(trials / 2);
    const double left = stream.gamma(below + 1);
    const double middle = left / (left + stream.gamma(trials - below));
    const bool passed = middle < chance;
    successes += passed ? below + 1 : 0;
    trials = passed ? trials - below - 1 : below;
    chance = passed ? (chance - middle) / (1 - middle) : chance / middle;
  }
  const double rare = std::min(chance, 1 - chance);
  double mass = std::exp(trials * std::log1p(-rare));
  double count = 0;
  double left = stream.uniform() - mass;
  while (left > 0 && mass > 0 && count < trials) {
    mass *= (trials - count) / (count + 1) * rare / (1 - rare);
    left -= mass;
    ++count;
  }
  return successes + (chance > 0.5 ? trials - count : count);
}

// Adds a multinomial draw to `counts`. The `size` weights are given by their running sums.
inline void add_multinomial(double trials, const double* sums, Index size, Stream& stream,
                            double* counts) {
  // A binomial draw costs about as much as two single trials.
  for (; size > 1 && trials > 2 * static_cast<double>(size); --size) {
    const double taken = draw_binomial(trials, 1 - sums[size - 2] / sums[size - 1], stream);
    counts[size - 1] += taken;
    trials -= taken;
  }
  if (size == 1) {
    counts[0] += trials;
    return;
  }
  for (auto left = static_cast<Index>(trials); left > 0; --left) {
    const double point = stream.uniform() * sums[size - 1];
    ++counts[std::count_if(sums, sums + size - 1, [&](double sum) { return sum < point; })];
  }
}

}  // namespace qb
